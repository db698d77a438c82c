"""Reading a position out of a heat map."""

import torch
from torch import Tensor
from torch.nn import functional


def motion_prior(heat: Tensor, weight: float, sigma: float) -> Tensor:
    """As `heat`: 1 in the middle, falling to 1 - `weight`. `sigma` is a share of the side."""
    places = (torch.arange(len(heat), device=heat.device) + 0.5) / len(heat) - 0.5
    bell = torch.exp(-places.square() / (2 * sigma**2))
    return 1 - weight + weight * torch.outer(bell, bell)


def find_peak(heat: Tensor, prior: Tensor) -> tuple[Tensor, Tensor]:
    """(2): x, y in cells from the map's corner, and (1): the heat there, of the best cell.

    Along each axis, it is the top of the parabola through that cell and its neighbours.
    """
    best = (heat.clamp(min=0) * prior).flatten().argmax(0, keepdim=True)
    # NaN is no curve, so a cell on the edge stays as it is.
    padded = functional.pad(heat, (1, 1, 1, 1), value=torch.nan)
    around = functional.unfold(padded[None], 3).index_select(1, best).view(3, 3)
    before, here, after = torch.stack([around[1], around[:, 1]], 1)  # each (2): across, down
    slope, curvature = (after - before) / 2, before - 2 * here + after
    offset = (-slope / curvature).clamp(-0.5, 0.5)
    rise = slope * offset + curvature * offset.square() / 2
    offset, rise = (it.masked_fill(~(curvature < 0), 0) for it in (offset, rise))
    cell = torch.cat([best % len(heat), best // len(heat)])
    return cell + 0.5 + offset, here[:1] + rise.sum()

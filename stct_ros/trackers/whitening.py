"""Reducing a backbone's channels to the few that vary around one target."""

import torch
from torch import Tensor

EPSILON = 1e-6
QUIET_CELL = 0.3  # keeps normalisation from turning empty cells into noise


class Whitening:
    """Principal components fitted to the first frame, then scaled to unit size in each cell."""

    def __init__(self, maps: Tensor, channels: int, power: float) -> None:
        """maps: (N, C, H, W). `power` 0 keeps each component's variance; 1 makes all equal."""
        cells = maps.transpose(0, 1).flatten(1)
        self._mean = cells.mean(1, keepdim=True)
        centred = cells - self._mean
        # On the CPU: a GPU's solver is slow to load, and would give the axes other signs.
        variances, axes = torch.linalg.eigh((centred @ centred.T / centred.shape[1]).cpu())
        variances, axes = variances[-channels:], axes[:, -channels:]
        variances = variances.clamp(min=0) + EPSILON * (1 + variances[-1])
        gains = variances ** (-power / 2)
        self._projection = (axes * gains / (variances * gains**2).mean().sqrt()).T.to(maps.device)

    def __call__(self, maps: Tensor) -> Tensor:
        """(C, H, W) -> (channels, H, W), with values of about unit size."""
        reduced: Tensor = self._projection @ (maps.flatten(1) - self._mean)
        reduced = reduced * (reduced.square().mean(0) + QUIET_CELL).rsqrt()
        return reduced.view(-1, *maps.shape[1:])

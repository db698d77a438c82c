"""Sequential importance resampling over position, scale and aspect."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from stct_ros.trackers.boxes import MIN_SIDE, Box
from stct_ros.trackers.cnn_pf.parameters import CnnPfParameters
from stct_ros.trackers.cnn_pf.views import as_batch, overlaps, resized, sides
from stct_ros.trackers.contract import DEFAULT_FRAME_SECONDS
from stct_ros.trackers.steps import device_step

MAX_NOISE_FRAMES = 4  # the noise of a longer gap would throw most particles out of the window
SCATTER_SCALE, SCATTER_ASPECT = 0.16, 0.1  # spreads of size and shape, for a target long unseen
HEAVIEST = 64  # particles among which the mode is sought
SAME_PLACE = 0.5  # overlap


class ParticleFilter:
    """Draws its noise on the CPU, so that a seed means the same on any device."""

    def __init__(self, box: Box, frame: tuple[int, int], seed: int, device: torch.device) -> None:
        self.device, self._random = device, torch.Generator().manual_seed(seed)
        self._frame = torch.tensor(frame, dtype=torch.float32, device=device)
        self.restart(box)

    def restart(self, box: Box) -> None:
        self.boxes = as_batch(box).to(self.device)  # (N, 4)
        self.weights = torch.ones(1, device=self.device)  # (N,), adding up to 1

    def predict(self, shift: complex, seconds: float, field: Box, rules: CnnPfParameters) -> None:
        """Resample, and move: a Gaussian step on top of `shift`, or a leap anywhere in `field`."""
        gain = math.sqrt(min(seconds / DEFAULT_FRAME_SECONDS, MAX_NOISE_FRAMES))
        spreads = [rules.position_noise] * 2 + [rules.scale_noise, rules.aspect_noise]
        motion = [*(gain * it for it in spreads), shift.real, shift.imag, *field]
        self._advance(rules.particles, motion, rules.scout_share)

    def scatter(self, box: Box, field: Box, count: int) -> None:
        """Start again with boxes of about this size, all over `field`."""
        self.restart(box)
        self._advance(count, [0, 0, SCATTER_SCALE, SCATTER_ASPECT, 0, 0, *field], scout_share=1.0)

    def _advance(self, count: int, motion: list[float], scout_share: float) -> None:
        marks = (torch.arange(count) + torch.rand(1, generator=self._random)) / count
        draws = (
            marks[torch.randperm(count, generator=self._random)],  # so any slice is a fair sample
            torch.randn(count, 4, generator=self._random),
            torch.rand(count, 2, generator=self._random),
        )
        steps = torch.tensor(motion, dtype=torch.float32)
        self.boxes = self._moved(self.boxes, self.weights, draws, steps, scout_share)

    @device_step
    def _moved(
        self,
        boxes: Tensor,
        weights: Tensor,
        draws: tuple[Tensor, Tensor, Tensor],
        motion: Tensor,
        scout_share: float,
    ) -> Tensor:
        """The new boxes are equally likely, until their scores give them weights."""
        marks, noise, leaps = draws
        spreads, shift, corner, extent = torch.split(motion, [4, 2, 2, 2])
        boxes, steps = resampled(boxes, weights, marks), spreads * noise
        centres = boxes[:, :2] + shift + sides(boxes) * steps[:, :2]
        sizes = resized(boxes[:, 2:], steps[:, 2], steps[:, 3])

        strayed = ((centres < corner) | (centres > corner + extent)).any(1)
        scouts = torch.arange(len(boxes), device=boxes.device) < scout_share * len(boxes)
        centres = torch.where((scouts | strayed)[:, None], corner + extent * leaps, centres)
        return torch.cat([centres, sizes.clamp(min=MIN_SIDE).minimum(self._frame)], 1)


def resampled(boxes: Tensor, weights: Tensor, marks: Tensor) -> Tensor:
    """With N evenly spaced `marks`, a box is copied N times its weight, rounded up or down."""
    drawn = torch.searchsorted(weights.cumsum(0), marks)
    return boxes.index_select(0, drawn.clamp(max=len(boxes) - 1))


def mode(boxes: Tensor, weights: Tensor) -> Tensor:
    """(1, 4): the weighted mean of the heaviest cluster, and never a place between two."""
    weights, heaviest = weights.topk(min(HEAVIEST, len(weights)))
    boxes = boxes.index_select(0, heaviest)
    clusters = (overlaps(boxes[:, None], boxes) > SAME_PLACE) * weights  # (K, K)
    cluster = clusters.index_select(0, clusters.sum(1).argmax()[None])
    return cluster @ boxes / cluster.sum()

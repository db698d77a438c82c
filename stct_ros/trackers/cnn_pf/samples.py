"""What the network is fine-tuned on: the first frame, recent frames, and its own false alarms."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from stct_ros.trackers.cnn_pf.patches import PATCH, Planes, cut, joined
from stct_ros.trackers.cnn_pf.views import overlaps, resized
from stct_ros.trackers.steps import constant, device_step

VIEW_PATCHES = 3  # a side of each view, which has the target in its middle
RECENT_VIEWS, KEPT_ALARMS = 8, 256
FIRST_DRAWN, RECENT_DRAWN, ALARMS_DRAWN, STRANGERS = 2, 3, 8, 4  # in a batch, with the newest view
# Of the boxes near the target in each view: spreads of place in its sizes, and of size in e-folds.
PLACE_SPREADS, SIZE_SPREADS = (0.03, 0.06, 0.12, 0.2, 0.3), (0.03, 0.1, 0.2, 0.2, 0.2)
FAR_BOXES = 2
HALF_LABEL_OVERLAP, LABEL_SLOPE = 0.62, 9.0
MIRRORED_SHARE, MOVED_SHARE = 0.25, 0.7
CONTRAST_SPREAD, SATURATION_SPREAD, TINT_SPREAD = 0.2, 0.25, 0.06
OUTLINE_POWER, OUTLINE_SIZE, OUTLINE_BLUR = 2.5, 0.9, 0.25  # a rounded box stands for the target
FALSE_ALARM_OVERLAP, FALSE_ALARM_LOG_ODDS = 0.25, -4.0
VIEWS = FIRST_DRAWN + RECENT_DRAWN + 1
NEAR_BOXES = len(PLACE_SPREADS)
PATCHES = VIEWS * (NEAR_BOXES + FAR_BOXES)


class Chance(NamedTuple):
    """The random numbers of one batch. Those that end in _noise are normal; the others, even."""

    near_noise: Tensor
    light_noise: Tensor
    far: Tensor
    mirrored: Tensor
    moved: Tensor
    shifts: Tensor
    strangers: Tensor
    signs: Tensor


NOISE_SHAPES = ((VIEWS, NEAR_BOXES, 4), (PATCHES + 1 + STRANGERS + ALARMS_DRAWN, 4, 1, 1))
EVEN_SHAPES = (
    *((VIEWS, FAR_BOXES, 2), (VIEWS, NEAR_BOXES + FAR_BOXES), (VIEWS, 1, 1, 1)),
    *((2, 2), (STRANGERS,), (STRANGERS, 3, 1, 1)),
)


class Samples:
    """Draws on the CPU, so that a seed means the same on any device."""

    def __init__(self, first: list[Planes], size: tuple[float, float], seed: int) -> None:
        """`first` are views of the first frame. `size` is the target's, in patches."""
        self._random, self.device = torch.Generator().manual_seed(seed), first[0].grey.device
        self._size = torch.tensor(size).to(self.device)
        self._first, self.newest = first, first[0]
        self.recent: deque[Planes] = deque(maxlen=RECENT_VIEWS)
        self.alarms: deque[Planes] = deque(maxlen=KEPT_ALARMS)
        self._outlines = Planes(*(self._outline(it.shape[-1]) for it in first[0]))

    def add_alarms(self, patches: Planes, log_odds: Tensor, overlap: Tensor, most: int) -> None:
        """Keep the patches off the target that scored best. The (N,) tensors are on the CPU."""
        scores, best = log_odds.masked_fill(overlap > FALSE_ALARM_OVERLAP, -torch.inf).topk(most)
        for index in best[scores > FALSE_ALARM_LOG_ODDS].tolist():
            self.alarms.append(Planes(*(it[index : index + 1].clone() for it in patches)))

    def batch(self) -> tuple[Planes, Tensor]:
        """Patches, and (N,) labels that rise with a box's overlap, so the best fit scores best."""
        views = joined(
            *self._drawn(self._first, FIRST_DRAWN),
            *self._drawn(self.recent or self._first, RECENT_DRAWN),
            self.newest,
            *self._drawn([self.newest, *self.recent, self._first[0]], 1),
        )
        alarms = (joined(*self._drawn(self.alarms, ALARMS_DRAWN)),) if self.alarms else ()
        noise = torch.randn(sum(map(math.prod, NOISE_SHAPES)), generator=self._random)
        even = torch.rand(sum(map(math.prod, EVEN_SHAPES)), generator=self._random)
        return self._assembled(views, alarms, torch.cat([noise, even]))

    @device_step
    def _assembled(
        self, drawn: Planes, alarms: tuple[Planes, ...], numbers: Tensor
    ) -> tuple[Planes, Tensor]:
        """The last of the `drawn` views gives one patch, with the target painted out."""
        shapes = NOISE_SHAPES + EVEN_SHAPES
        parts = torch.split(numbers, [math.prod(it) for it in shapes])
        chance = Chance(*(it.view(shape) for it, shape in zip(parts, shapes, strict=True)))
        views, last = (Planes(*(it[part] for it in drawn)) for part in np.s_[:-1, -1:])

        boxes, overlap = self._boxes(chance)
        # Some with the target on another background, or the network would follow that.
        kept = (chance.moved > MOVED_SHARE).float()
        moved = self._pasted(views, _elsewhere(views, chance.shifts[0]), kept)
        patches = cut(moved, boxes * 2 / VIEW_PATCHES)
        negatives = joined(
            middles(self._pasted(_elsewhere(last, chance.shifts[1]), last)),
            _strangers(patches, chance),
            *alarms,
        )
        labels = torch.sigmoid(LABEL_SLOPE * (overlap.flatten() - HALF_LABEL_OVERLAP))
        labels = functional.pad(labels, (0, len(negatives.grey)))
        return _relit(joined(patches, negatives), chance.light_noise), labels

    def _boxes(self, chance: Chance) -> tuple[Tensor, Tensor]:
        """(VIEWS, K, 4) patches, in patches from a view's middle, and their (VIEWS, K) overlaps."""
        spreads = constant((PLACE_SPREADS,) * 2 + (SIZE_SPREADS,) * 2, self.device)
        steps = chance.near_noise * spreads.T
        near, far = steps[..., :2] * self._size, (chance.far - 0.5) * (VIEW_PATCHES - 1)
        sizes = resized(torch.ones_like(near), steps[..., 2], steps[..., 3])
        centres, sizes = torch.cat([near, far], 1), torch.cat([sizes, torch.ones_like(far)], 1)
        target = functional.pad(self._size, (2, 0))
        overlap = overlaps(torch.cat([centres, sizes * self._size], -1), target)
        sizes[..., 0].mul_(1 - 2 * (chance.mirrored < MIRRORED_SHARE))
        return torch.cat([centres, sizes], -1), overlap

    def _pasted(self, inside: Planes, outside: Planes, least: Tensor | float = 0.0) -> Planes:
        layers = zip(outside, inside, self._outlines, strict=True)
        return Planes(
            *(back.lerp(front, (mask + least).clamp(max=1)) for back, front, mask in layers)
        )

    def _outline(self, pixels: int) -> Tensor:
        """(pixels, pixels): 1 on the target in a view, and 0 around it."""
        steps = torch.arange(pixels, device=self.device)
        places = ((2 * steps + 1) / pixels - 1).abs() * VIEW_PATCHES
        x, y = (places / self._size[:, None]) ** OUTLINE_POWER
        radius: Tensor = (x + y[:, None]) ** (1 / OUTLINE_POWER)
        return ((OUTLINE_SIZE - radius) / OUTLINE_BLUR + 0.5).clamp(0, 1)

    def _drawn(self, kept: Sequence[Planes], count: int) -> list[Planes]:
        shares = torch.rand(count, generator=self._random).tolist()
        return [kept[int(it * len(kept))] for it in shares]


def middles(views: Planes) -> Planes:
    """The target's own patch in each view."""
    box = constant((0, 0, 2 / VIEW_PATCHES, 2 / VIEW_PATCHES), views.grey.device)
    return cut(views, box.expand(len(views.grey), 1, 4))


def _elsewhere(views: Planes, shares: Tensor) -> Planes:
    """Other views, turned over and rolled until their targets are off the middle."""
    least, size = round(0.6 * PATCH / 2), views.colour.shape[-1]
    shifts = least + (shares[:, None] * (size - 2 * least + 1)).long()

    def turned(planes: Tensor) -> Tensor:
        length = planes.shape[-1]
        steps = torch.arange(length, device=planes.device)
        rows, columns = (length // size * shifts - 1 - steps) % length
        return planes.roll(1, 0).index_select(2, rows).index_select(3, columns)

    return Planes(*map(turned, views))


def _strangers(patches: Planes, chance: Chance) -> Planes:
    """Things that are not in this scene: patches on their sides, in opposite colours."""
    chosen, signs = (chance.strangers * PATCHES).long() % PATCHES, (chance.signs - 0.5).sign()
    grey, colour = (it.index_select(0, chosen).mT for it in patches)
    return Planes(grey * signs[:, :1], colour * signs[:, 1:])


def _relit(patches: Planes, noise: Tensor) -> Planes:
    contrast, saturation, tint = torch.split(noise[: len(patches.grey)], [1, 1, 2], 1)
    return Planes(
        patches.grey * (CONTRAST_SPREAD * contrast).exp(),
        patches.colour * (SATURATION_SPREAD * saturation).exp() + TINT_SPREAD * tint,
    )

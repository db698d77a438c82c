"""A check on the softmax that fine-tuning cannot bend."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from stct_ros.trackers.boxes import Floats
from stct_ros.trackers.cnn_pf.network import Features
from stct_ros.trackers.cnn_pf.patches import Planes, cut
from stct_ros.trackers.cnn_pf.samples import VIEW_PATCHES

RECENT_LOOKS = 30
SETTLING = 3  # the newest remembered frames, which have no say in what is scenery
CHANGED, LEAST_SCENERY = 0.65, 0.45  # cosines
SCENERY_GRID = 15
# Cosines that give a likeness of 0 and of 1. A target that was followed here may have changed
# much. One that turns up after a break must prove itself.
FOLLOWED, TURNED_UP = (0.2, 0.47), (0.3, 0.6)


class Gallery:
    """How the target has looked to the pretrained network.

    The softmax only knows the target from this scene, and may say anything about another.
    """

    def __init__(self, pretrained: Features, first: Planes) -> None:
        self._pretrained = pretrained
        first_looks = looks(pretrained, first)
        self._firsts = len(first_looks)
        # (K, UNITS), the newest last. Copies of the first fill it, so that its shape is constant.
        self.known = torch.cat([first_looks, first_looks[:1].expand(RECENT_LOOKS, -1)])

    def add(self, look: Tensor) -> None:
        self.known = torch.cat([self.known[: self._firsts], self.known[self._firsts + 1 :], look])

    def is_scenery(self, look: Tensor, cosines: Floats, views: Sequence[Planes]) -> bool:
        """Whether it is more like the target's surroundings of a moment ago than like the target.

        `cosines` are its own with the known looks, and `views` those of the recent ones. In the
        newest, a wall that the target is slipping behind would vouch for itself.
        """
        target = float(cosines[:-SETTLING].max())
        if len(views) <= SETTLING or target > CHANGED:
            return False
        return float(self._best_around(views[-SETTLING - 1], look)) > max(target, LEAST_SCENERY)

    def _best_around(self, view: Planes, look: Tensor) -> Tensor:
        size = 2 / VIEW_PATCHES
        steps = torch.linspace(-size, size, SCENERY_GRID, device=look.device)
        boxes = functional.pad(torch.cartesian_prod(steps, steps), (0, 2), value=size)
        return (looks(self._pretrained, cut(view, boxes[None])) @ look.T).max()


@torch.no_grad()
def looks(pretrained: Features, patches: Planes) -> Tensor:
    """(N, UNITS), each of length 1."""
    return functional.normalize(pretrained(patches))


def likeness(cosines: Floats, *, followed: bool) -> float:
    """1 if a look resembles a known one at all well, falling to 0 if it is like none of them."""
    return float(np.interp(cosines.max(), FOLLOWED if followed else TURNED_UP, (0, 1)))

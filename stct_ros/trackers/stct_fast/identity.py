"""Whether a candidate is this very target, and not only the kind of thing that it is.

The matcher learned to forgive changes of pose and light, so it forgives strangers too. A plain
comparison with how the target has really looked does not.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import torch

from stct_ros.trackers.boxes import Box, Floats
from stct_ros.trackers.contract import Image
from stct_ros.trackers.stct_fast.colours import BINS, histograms

# Of the grid's rows, and of its columns. The edges of a box are mostly background.
GRID_WEIGHTS = np.array([[0.6, 1, 1, 0.6], [0.5, 1, 1, 0.5]], np.float32)[..., None]
SAMPLES = (np.arange(8, dtype=np.float32) + 0.5) / 8  # along a side of the box: two in each part
GALLERY_SIZE = 24
PROVISIONAL = 3  # the newest signatures, which a loss takes back
SIZE_STEP, SIZE_GAIN = 1.2, 0.6
CHANGED = 0.55  # a cosine so low that no other size is worth trying
UNCHANGED = (0.65, 0.85)  # cosines with the first pattern, between which trust in it rises to 1


class Signature(NamedTuple):
    """Two vectors of length 1, or two stacks of them."""

    pattern: Floats  # the backbone's features on a 4x4 grid over the box
    colours: Floats  # roots of the box's histograms

    @classmethod
    def of(cls, image: Image, box: Box, features: Floats, region: Box) -> Signature:
        """`features` (C, N, N) cover `region` of `image`."""
        return cls(pattern(box, features, region), _unit(np.sqrt(histograms(image, box))))

    def likeness(self, other: Signature) -> float:
        """0..1. The best pattern and the best colours of a stack may be of different moments."""
        pairs = zip(self, other, strict=True)
        return math.sqrt(math.prod(max(float(product(own, it).max()), 0) for own, it in pairs))


class Gallery:
    """The first frame's signatures, many recent ones and a few old ones.

    No list is changed in place, so a shallow copy keeps this moment's.
    """

    def __init__(self, first: list[Signature], seed: int) -> None:
        self._first = first
        self._kept: list[Signature] = []
        self._provisional: list[Signature] = []
        self._random = np.random.default_rng(seed)
        self.latest = first[0]  # of the last TRACKING frame, so that gradual change passes
        self._stack()

    def histogram(self) -> Floats:
        """(BINS,): the target's usual colours."""
        counts = np.square(self.stacked.colours).reshape(-1, BINS).sum(0)
        return np.asarray(counts / counts.sum())

    def add(self, signature: Signature) -> None:
        newest = [*self._provisional, signature]
        kept = self._kept + newest[:-PROVISIONAL]
        if len(kept) > GALLERY_SIZE:
            kept.pop(self._random.integers(len(kept)))
        self._kept, self._provisional = kept, newest[-PROVISIONAL:]
        self._stack()

    def forget_newest(self) -> None:
        """The last frames before a target is lost often show what hid it."""
        self.latest, self._provisional = self._first[0], []
        self._stack()

    def _stack(self) -> None:
        columns = zip(*self._first, *self._kept, *self._provisional, strict=True)
        self.stacked = Signature(*map(np.array, columns))


def size_correction(
    first: Signature, now: Signature, box: Box, features: Floats, region: Box
) -> float:
    """The factor by which `box`, signed `now`, must grow to show the first frame's pattern best.

    The matcher's box creeps towards the most object-like thing in it. While the target still
    looks as it did, the user's own box can be recovered.
    """
    same = float(first.pattern @ now.pattern)
    if same < CHANGED:
        return 1.0
    smaller, larger = (
        float(first.pattern @ pattern(box.scaled(SIZE_STEP**it), features, region))
        for it in (-1, 1)
    )
    # The top of a parabola through the three, but at most one step away.
    steps = (larger - smaller) / max(2 * (2 * same - smaller - larger), abs(larger - smaller), 1e-6)
    trust = np.interp(max(smaller, same, larger), UNCHANGED, (0, 1))
    return math.pow(SIZE_STEP, steps * trust * SIZE_GAIN)


def pattern(box: Box, features: Floats, region: Box) -> Floats:
    """The first half of a `Signature`."""
    cells = features.shape[1]
    x, y, width, height = box.in_cells(region, cells)
    start, length = np.array([[y - 0.5, x - 0.5], [height, width]], np.float32)[..., None]
    places = np.minimum(np.maximum(start + length * SAMPLES, 0), cells - 1)
    taps = np.maximum(1 - np.abs(places[..., None] - np.arange(cells, dtype=np.float32)), 0)
    rows, columns = (taps[:, ::2] + taps[:, 1::2]) * GRID_WEIGHTS  # each (4, cells)
    weights = (rows[:, None, :, None] * columns[:, None]).reshape(-1, cells**2)
    return _unit(product(features.reshape(len(features), -1), weights.T))


def product(left: Floats, right: Floats) -> Floats:
    """`left @ right` in torch. NumPy's would start threads of its own, whatever the user set."""
    return (torch.from_numpy(left) @ torch.from_numpy(right)).numpy()


def _unit(values: Floats) -> Floats:
    return np.asarray(values.ravel() / (math.sqrt(np.vdot(values, values)) + 1e-9), np.float32)

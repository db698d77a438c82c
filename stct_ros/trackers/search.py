"""Where a tracker that has lost its target looks next, one region at a time."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from stct_ros.trackers.boxes import Box

SCALES = (1.0, 1.8, 1 / 1.8)
SCALE_COST = 2.5  # another scale is as unlikely as a place this many steps away, for each e-fold
RING_ENDS = (10, 60)  # counts of places, likeliest first


def search_centres(
    last: Box, step: tuple[float, float], frame: tuple[int, int]
) -> Iterator[tuple[float, float]]:
    """Endlessly alternate between the last place and a sweep of the frame, nearest first.

    `step` is the greatest distance (x, y) between neighbours; `frame` is (width, height).
    """
    grid = _grid(step, frame)
    for x, y in itertools.cycle(grid[_distances(grid, last).argsort(kind="stable")].tolist()):
        yield last.centre
        yield x, y


def search_boxes(last: Box, step: float, frame: tuple[int, int]) -> Iterator[Box]:
    """Endlessly cover the frame at each of SCALES; `step` is the spacing at the scale of `last`.

    The near, the middling and the far places take turns. So the few near ones, where a hidden
    target is likeliest to come out, are seen again and again while the far ones are swept.
    """
    grids = [_grid((step * it, step * it), frame) for it in SCALES]
    centres, scales = np.concatenate(grids), np.repeat(SCALES, [len(it) for it in grids])
    costs = _distances(centres, last) / step + SCALE_COST * np.abs(np.log(scales))
    rings = [it for it in np.split(costs.argsort(kind="stable"), RING_ENDS) if len(it)]
    for turn in itertools.count():
        for ring in rings:
            index = ring[turn % len(ring)]
            yield last.scaled(scales[index].item()).moved_to(centres[index].tolist())


def _grid(step: tuple[float, float], frame: tuple[int, int]) -> NDArray[np.float64]:
    """(N, 2): evenly spread points x, y."""
    axes = []
    for length, spacing in zip(frame, step, strict=True):
        count = math.ceil(length / spacing)
        axes.append((np.arange(count) + 0.5) * length / count)
    return np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, 2)


def _distances(points: NDArray[np.float64], box: Box) -> NDArray[np.float64]:
    return np.asarray(np.linalg.norm(points - box.centre, axis=1))

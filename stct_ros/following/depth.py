"""The depth of the target, among the holes, background and occluders that share its box."""

from typing import NamedTuple

import numpy as np

from stct_ros.following.lens import Doubles
from stct_ros.following.measurement import NoRangeError
from stct_ros.media.encodings import Depth
from stct_ros.trackers import Box

GRID, CANDIDATES = 32, 48
INSIDE = (np.arange(GRID) + 0.5) / GRID  # as shares of the box
BEFORE = np.linspace(-0.35, -0.15, 4)  # clear of the box, which is never exact
CENTRAL = np.outer(*[np.exp(-0.5 * ((INSIDE - 0.5) / 0.25) ** 2)] * 2).ravel()
CENTRAL /= CENTRAL.sum()
NOISE, BULK, THICKEST = 0.02, 0.4, 0.15  # of a layer's half thickness, as shares of its depth
LEAST_SHARE = 0.08  # of the box, by which a target stands out
FLUSH_SHARE, FLUSH_HOLES = 0.25, 0.1


class TooCloseError(NoRangeError):
    """The box holds -Inf, which REP 117 defines as nearer than the sensor can measure."""


class Reading(NamedTuple):
    metres: float  # along the optical axis
    deviation: float


def target_depth(depth: Depth, box: Box, angle: float) -> Reading | None:
    """`box` is in the depth's pixels, and its shorter side spans `angle` radians.

    The target is the layer that fills more of the box than of the strips left, right and above.
    Background and occluders go on into those; below is the floor, at the target's own depth.
    Raises TooCloseError.
    """
    inside = _sampled(depth, box, INSIDE, INSIDE)
    if np.isneginf(inside).mean() >= LEAST_SHARE:
        raise TooCloseError("the target is inside the depth sensor's minimum range")
    left, right = (_sampled(depth, box, it, INSIDE) for it in (BEFORE, 1 - BEFORE))
    above, seen = _sampled(depth, box, INSIDE, BEFORE), np.isfinite(inside)
    if seen.mean() < LEAST_SHARE:
        return None
    layers = np.sort(inside[seen])[np.linspace(0, seen.sum() - 1, CANDIDATES).astype(int), None]
    reach = layers * min(NOISE + BULK * angle, THICKEST)
    members, *outside = (abs(it - layers) <= reach for it in (inside, left, right, above))
    contrast = members.mean(1) - np.max([it.mean(1) for it in outside], 0)
    central = members @ CENTRAL  # (CANDIDATES,)
    if contrast.max() >= LEAST_SHARE:
        best = (contrast * central).argmax()
    else:
        # Nothing stands out: the target is flush with its surroundings, or it is the hole.
        flush = central >= FLUSH_SHARE * (seen @ CENTRAL)
        holes_beside = np.isnan(np.stack([left, right])).mean()
        if not flush.any() or ~seen @ CENTRAL > holes_beside + FLUSH_HOLES:
            return None
        nearest = layers[flush.argmax()]
        best = (central * (abs(layers - nearest) <= reach)[:, 0]).argmax()
    values = inside[members[best]]
    metres = float(np.median(values))
    return Reading(metres, float(np.hypot(values.std(), NOISE * metres)))


def _sampled(depth: Depth, box: Box, across: Doubles, down: Doubles) -> Doubles:
    """Metres at a grid of points, flat; NaN in a hole or outside the image, -Inf if too close."""
    height, width = depth.values.shape
    columns = np.floor(box.x + across * box.width).astype(int)
    rows = np.floor(box.y + down * box.height).astype(int)[:, None]
    with np.errstate(invalid="ignore"):  # a signalling NaN
        values = depth.values[rows.clip(0, height - 1), columns.clip(0, width - 1)].astype(float)
    good = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
    good = good & ((values > 0) | np.isneginf(values)) & (values < depth.saturated)
    return np.asarray(np.where(good, values * depth.metres, np.nan).ravel())

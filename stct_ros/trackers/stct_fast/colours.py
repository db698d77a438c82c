"""Colour histograms: to tell look-alikes apart, and to say where in a frame to search first."""

import math
from collections import deque
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from stct_ros.trackers.boxes import Box, Floats
from stct_ros.trackers.contract import Image
from stct_ros.trackers.crops import crop

BANDS, BAND_ROWS, MARGIN = 3, 6, 4  # a patch is the box's bands, and a margin around them
INNER = BANDS * BAND_ROWS
PATCH = INNER + 2 * MARGIN
BACKGROUND_WEIGHT = 2.0
LIGHTNESS_COUNT, CHROMA_COUNT = 6, 10  # lightness is coarse, since light changes more than hue
BINS = LIGHTNESS_COUNT * CHROMA_COUNT**2

THUMBNAIL_TARGET_SIDE = 6
THUMBNAIL_PIXELS = 480 * 270
CORE = 0.7  # of the target's box; the rest is mostly background
RARE = 1e-3  # share of a frame; rarer colours would make much of a few stray pixels
RECENT_VISITS = 15
VISIT_REACH = 1.2  # target sides


def _pixel_weights() -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    """Of each pixel that counts: its part (a band, or the margin), its index, and its weight."""
    weights = np.zeros((BANDS + 1, PATCH, PATCH))
    middle = np.outer(np.hanning(INNER + 8)[4:-4], np.hanning(INNER + 4)[2:-2])
    for row in range(INNER):
        weights[row // BAND_ROWS, MARGIN + row, MARGIN:-MARGIN] = middle[row]
    weights[BANDS] = np.pad(np.zeros((INNER + 2, INNER + 2)), MARGIN - 1, constant_values=1)
    flat = weights.reshape(BANDS + 1, -1)
    parts, pixels = flat.nonzero()
    return parts, pixels, np.asarray((flat / flat.sum(1, keepdims=True))[parts, pixels], np.float32)


PARTS, PIXELS, PIXEL_WEIGHTS = _pixel_weights()
# For each 8-bit level of Lab, its place among the bins. They are narrow near grey, where most real
# colours are.
_CHROMA = 1.7 * np.arcsinh((np.arange(256) - 128) / 10) + 4.5
_COUNTS = np.array([LIGHTNESS_COUNT, CHROMA_COUNT, CHROMA_COUNT])
_PLACES = np.dstack([(np.arange(256) - 20) / 43, _CHROMA, _CHROMA]).clip(0, _COUNTS - 1)
_LOWER = np.minimum(np.floor(_PLACES), _COUNTS - 2)
_STRIDES = np.array([CHROMA_COUNT**2, CHROMA_COUNT, 1])
# A bin's index is the sum of a table's three channels.
NEAREST_TABLE, LOWER_TABLE = ((it * _STRIDES).astype(np.uint16) for it in (_PLACES.round(), _LOWER))
UPPER_SHARES = (_PLACES - _LOWER).astype(np.float32)
CORNERS = np.array(list(np.ndindex(2, 2, 2))) @ _STRIDES  # from the lower bin to all eight


def histograms(image: Image, box: Box) -> Floats:
    """(BANDS + 1, BINS): of each band from the top down, and of the whole box.

    Colours count less if they are also common just outside the box (Comaniciu et al., 2003).
    """
    patch = crop(image, box.scaled(PATCH / INNER), PATCH)
    lab = _lab(patch).reshape(-1, 1, 3).take(PIXELS, 0)
    upper = cv2.LUT(lab, UPPER_SHARES)[:, 0].T
    lightness, a, b = np.stack([1 - upper, upper], 1)  # each (2, pixels)
    weights = (lightness * PIXEL_WEIGHTS)[:, None, None] * (a[:, None] * b)
    bins = (_bins(lab, LOWER_TABLE)[:, 0] + PARTS * BINS) + CORNERS[:, None]
    counts = np.bincount(bins.ravel(), weights.ravel(), (BANDS + 1) * BINS).astype(np.float32)
    bands, margin = counts[:-BINS].reshape(BANDS, BINS), counts[-BINS:]
    own = bands**2 / (bands + BACKGROUND_WEIGHT * margin + 1e-9)
    return np.concatenate([own, own.sum(0, keepdims=True)])


class ColourSearch:
    """Back-projection (Swain and Ballard, 1991). A sweep needs 1,000 views for a tiny target."""

    def __init__(self, histogram: Floats, last: Box) -> None:
        self._histogram, self._last = histogram, last
        self._visited: deque[tuple[int, int]] = deque(maxlen=RECENT_VISITS)

    def next_box(self, image: Image) -> Box:
        """Where the target's colours stand out most, of the places not given lately."""
        height, width = image.shape[:2]
        scale = min(
            THUMBNAIL_TARGET_SIDE / self._last.side, math.sqrt(THUMBNAIL_PIXELS / width / height)
        )
        columns, rows = (max(round(it * scale), 1) for it in (width, height))
        odds = self._odds(cv2.resize(image, (columns, rows)))
        window = [round(CORE * it * scale) | 1 for it in self._last[2:]]
        contrast = cv2.blur(odds, window) - cv2.blur(odds, [3 * it for it in window])
        reach = round(VISIT_REACH * self._last.side * scale)
        for x, y in self._visited:
            contrast[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1] = -np.inf
        y, x = divmod(int(contrast.argmax()), columns)
        self._visited.append((x, y))
        return self._last.moved_to(((x + 0.5) * width / columns, (y + 0.5) * height / rows))

    def _odds(self, thumbnail: NDArray[Any]) -> Floats:
        """For each pixel: how much commoner its colour is on the target than in the frame."""
        bins = _bins(_lab(thumbnail), NEAREST_TABLE)
        everywhere = np.bincount(bins.ravel(), minlength=BINS) / bins.size
        odds = np.sqrt(self._histogram / (everywhere + self._histogram / 100 + RARE))
        return np.asarray(odds.astype(np.float32).take(bins))


def _bins(lab: NDArray[Any], table: NDArray[Any]) -> NDArray[Any]:
    return cv2.transform(cv2.LUT(lab, table), np.ones((1, 3)))


def _lab(pixels: NDArray[Any]) -> NDArray[Any]:
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2Lab)

"""The places in a view where the target may be."""

from typing import NamedTuple

import cv2
import numpy as np

from stct_ros.trackers.boxes import Box
from stct_ros.trackers.stct_fast.backbone import CELLS
from stct_ros.trackers.stct_fast.networks import View

MAX_PEAKS = 4
MIN_HEIGHT = 0.2
VETO_FLOOR = 0.05  # so that neither network alone can rule a place out
NEIGHBOURS = np.ones((3, 3), np.uint8)


class Peak(NamedTuple):
    box: Box
    strength: float  # 0..1: a geometric mean, since an impostor seldom fools both networks


def find_peaks(view: View, heat_weight: float, least: int) -> list[Peak]:
    """Of the matcher's scores blended with the heat. The `least` highest always count."""
    blend = view.score + heat_weight * (view.heat - view.score)
    peaks = np.flatnonzero(blend >= cv2.dilate(blend, NEIGHBOURS))
    peaks = peaks[np.argsort(-blend.flat[peaks], kind="stable")[:MAX_PEAKS]]
    return [
        _peak(view, heat_weight, *divmod(int(peak), CELLS))
        for rank, peak in enumerate(peaks)
        if rank < least or blend.flat[peak] > MIN_HEIGHT
    ]


def _peak(view: View, heat_weight: float, row: int, column: int) -> Peak:
    """Neighbouring cells vote on the box, so that it does not jump as the peak changes cell."""
    rows, columns = (slice(max(it - 1, 0), it + 2) for it in (row, column))
    scores = view.score[rows, columns]
    votes = ((scores.astype(float) * view.overlap[rows, columns] ** 2) ** 2 + 1e-30).ravel()
    corners = view.boxes[:, rows, columns].reshape(4, -1) @ votes / votes.sum()
    left, top, right, bottom = (corners * view.region.width / CELLS).tolist()
    box = Box(view.region.x + left, view.region.y + top, right - left, bottom - top)
    match, warmth = (float(it.max()) + VETO_FLOOR for it in (scores, view.heat[rows, columns]))
    return Peak(box, match ** (1 - heat_weight) * warmth**heat_weight / (1 + VETO_FLOOR))

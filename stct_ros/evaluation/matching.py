"""Assigns stamped rows to frames, and checks that the rows belong to the recording."""

import math

import numpy as np
from numpy.typing import NDArray

from stct_ros.evaluation.stamped import Stamped

Stamps = NDArray[np.float64]
Indices = NDArray[np.int_]

MAX_STAMP_ERROR_SECONDS = 0.05
MAX_STAMP_ERROR_PERIODS = 0.49
MAX_UNMATCHED_FRACTION = 0.5


def match_rows(rows: Stamped, frame_stamps: Stamps) -> Indices:
    """Return the index of each frame's row, or -1. No row is assigned twice.

    A row and a frame match if their stamps are each other's nearest, within half a frame period.
    Rows and frames that repeat a stamp are paired in order. Raises ValueError if none matches.
    """
    unique_frame_stamps, unique_row_stamps = np.unique(frame_stamps), np.unique(rows.stamps)
    gaps = np.diff(unique_frame_stamps)
    period = float(np.median(gaps)) if gaps.size else math.inf
    tolerance = min(MAX_STAMP_ERROR_SECONDS, MAX_STAMP_ERROR_PERIODS * period)
    nearest_stamps = _find_nearest(unique_row_stamps, frame_stamps)
    order = rows.stamps.argsort(kind="stable")
    sorted_stamps = rows.stamps[order]
    positions = np.searchsorted(sorted_stamps, nearest_stamps) + _count_earlier_equals(frame_stamps)
    is_matched = (
        (np.abs(nearest_stamps - frame_stamps) <= tolerance)
        & (_find_nearest(unique_frame_stamps, nearest_stamps) == frame_stamps)
        & (positions < np.searchsorted(sorted_stamps, nearest_stamps, side="right"))
    )
    if not is_matched.any():
        has_repeats = 2 * len(unique_row_stamps) <= len(rows.stamps)
        raise ValueError(
            f"no stamp in {rows.name} ({_format_range(rows.stamps)}) is that of a "
            f"frame ({_format_range(frame_stamps)})"
            + ("; were the stamps rounded when it was saved?" if has_repeats else "")
        )
    return np.where(is_matched, order[positions.clip(max=len(order) - 1)], -1)


def validate_unique_boxes(rows: Stamped, row_indices: Indices) -> None:
    """Raise ValueError if a stamp has different boxes, unless each has its own frame."""
    order = rows.stamps.argsort(kind="stable")
    stamps, boxes = rows.stamps[order], np.nan_to_num(rows.boxes[order])
    is_assigned = np.isin(order, row_indices)
    is_conflict = (np.diff(stamps) == 0) & np.diff(boxes, axis=0).any(axis=1) & ~is_assigned[1:]
    is_conflict &= np.isin(stamps[1:], stamps[is_assigned])
    if is_conflict.any():
        stamp = stamps[is_conflict.argmax()]
        raise ValueError(
            f"{rows.name} has two different boxes for the stamp {stamp:.6f}; "
            "were the stamps rounded when it was saved, or does it hold several targets?"
        )


def count_unmatched_stamps(
    rows: Stamped, row_indices: Indices, frame_stamps: Stamps, extent: tuple[float, float]
) -> int:
    """Return how many stamps of `rows` match no frame. Raise ValueError if most do not.

    `extent` is the range of stamps of the whole recording, of which `frame_stamps` may be a part.
    Rows of the recording outside that part are presumed to match.
    """
    stamps = np.unique(rows.stamps)
    is_matched = np.isin(stamps, rows.stamps[row_indices[row_indices >= 0]])
    # The ends are taken by position, since an outlier would extend the minimum or maximum.
    is_selected = is_matched | ((frame_stamps[0] <= stamps) & (stamps <= frame_stamps[-1]))
    is_excluded = ~is_selected & _is_within_extent(stamps, extent)
    is_unmatched = ~is_matched & ~is_excluded
    for is_counted in (is_unmatched[is_selected], is_unmatched):
        if is_counted.mean() > MAX_UNMATCHED_FRACTION:
            raise ValueError(
                f"{is_counted.sum()} of {is_counted.size} stamps in {rows.name} "
                f"({_format_range(stamps)}) match no frame ({_format_range(frame_stamps)}). "
                "Stamps are in seconds, not frame numbers; check --fps for a directory of images, "
                "and remove the rows of frames that are not in this recording"
            )
    return int(is_unmatched.sum())


def validate_extent(rows: Stamped, row_indices: Indices, extent: tuple[float, float]) -> None:
    """Raise ValueError if most rows are unassigned and outside the recording's `extent`."""
    is_outside = ~_is_within_extent(rows.stamps, extent)
    is_outside[row_indices[row_indices >= 0]] = False
    if is_outside.mean() > MAX_UNMATCHED_FRACTION:
        raise ValueError(
            f"{is_outside.sum()} of {is_outside.size} stamps in {rows.name} "
            f"({_format_range(rows.stamps)}) match no frame, as they are outside the recording "
            f"({extent[0]:.6f} to {extent[1]:.6f})"
        )


def _is_within_extent(stamps: Stamps, extent: tuple[float, float]) -> NDArray[np.bool_]:
    first, last = extent
    return (first - MAX_STAMP_ERROR_SECONDS <= stamps) & (stamps <= last + MAX_STAMP_ERROR_SECONDS)


def _find_nearest(sorted_values: Stamps, queries: Stamps) -> Stamps:
    midpoints = sorted_values[:-1] + np.diff(sorted_values) / 2
    return sorted_values[np.searchsorted(midpoints, queries)]


def _count_earlier_equals(values: Stamps) -> Indices:
    order = values.argsort(kind="stable")
    counts = np.empty(len(values), int)
    counts[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return counts


def _format_range(stamps: Stamps) -> str:
    return f"{stamps.min():.6f} to {stamps.max():.6f}"

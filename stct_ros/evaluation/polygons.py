"""Distinguishes the corners of rotated boxes from other rows of eight numbers."""

import numpy as np
from numpy.typing import NDArray

MOT_COLUMN_COUNTS = (6, 7, 8, 9, 10)
MOT_ADVICE = (
    "MOT rows (frame,id,x,y,w,h,...) describe several targets and are not read; "
    "extract the boxes of one id"
)
# Deviations from a rectangle, as fractions of its diagonal.
ROUNDING_TOLERANCE = 0.03
ANNOTATION_TOLERANCE = 0.25


def validate_corners(rows: NDArray[np.float64]) -> None:
    """Raise ValueError unless `rows`, of shape (count, 8), are mostly corners of rectangles."""
    corners = rows.reshape(-1, 4, 2)
    is_present = (np.ptp(corners, axis=1) > 0).all(axis=1)  # False for NaN
    rows, deviations = rows[is_present], compute_rectangle_deviations(corners[is_present])
    if (deviations <= ROUNDING_TOLERANCE).all():
        return
    if _has_mot_columns(rows):
        raise ValueError(f"has 8 numbers that are not the corners of a box. {MOT_ADVICE}")
    if np.mean(deviations <= ANNOTATION_TOLERANCE) <= 0.5:
        raise ValueError(
            "has 8 numbers that are not the corners x1,y1,...,x4,y4 of a rotated box, in order "
            f"around it. {MOT_ADVICE}"
        )


def compute_rectangle_deviations(corners: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return 0 for a rectangle, whose diagonals have the same midpoint and the same length.

    `corners` has the shape (count, 4, 2). A polygon that is not strictly convex gives infinity.
    """
    diagonals = np.linalg.norm(corners[:, :2] - corners[:, 2:], axis=2)
    midpoints = (corners[:, :2] + corners[:, 2:]) / 2
    midpoint_distances = np.linalg.norm(midpoints[:, 0] - midpoints[:, 1], axis=1)
    errors = np.maximum(2 * midpoint_distances, np.ptp(diagonals, axis=1))
    edges = np.roll(corners, -1, axis=1) - corners
    next_edges = np.roll(edges, -1, axis=1)
    turns = edges[..., 0] * next_edges[..., 1] - edges[..., 1] * next_edges[..., 0]
    is_convex = (turns > 0).all(axis=1) | (turns < 0).all(axis=1)
    return np.divide(errors, diagonals.max(axis=1), np.full(len(corners), np.inf), where=is_convex)


def _has_mot_columns(rows: NDArray[np.float64]) -> bool:
    """Return whether two integer columns precede a box, with a confidence or a frame counter."""
    frames, identifiers, confidences = rows[:, 0], rows[:, 1], rows[:, 6]
    has_frame_counter = (
        len(rows) > 2
        and (np.diff(frames) == 1).all()
        and np.ptp(identifiers) == 0
        and not (np.diff(confidences) == 1).all()  # a polygon that moves one pixel per frame
    )
    return bool(
        (rows[:, :2] % 1 == 0).all() and (has_frame_counter or (np.abs(confidences) <= 1).all())
    )

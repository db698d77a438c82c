"""Overlaps and distances of boxes and of VOT's rotated boxes."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stct_ros.trackers import Box

Boxes = NDArray[np.float64]  # (frames, 4): x, y, width, height, 0-based; NaN where there is none
Polygon = list[tuple[float, float]]


def overlaps(boxes: Boxes, truth: Boxes) -> NDArray[np.float64]:
    """Intersection over union in each frame; 0 where either is missing."""
    near = np.maximum(boxes[:, :2], truth[:, :2])
    far = np.minimum(boxes[:, :2] + boxes[:, 2:], truth[:, :2] + truth[:, 2:])
    shared = (far - near).clip(0).prod(1)
    union = boxes[:, 2:].clip(0).prod(1) + truth[:, 2:].prod(1) - shared
    overlap = np.zeros(len(boxes))
    np.divide(shared, union, out=overlap, where=union > 0)
    return overlap.clip(0, 1)


def centre_errors(boxes: Boxes, truth: Boxes) -> NDArray[np.float64]:
    difference = boxes - truth
    return np.asarray(np.linalg.norm(difference[:, :2] + difference[:, 2:] / 2, axis=1))


def corners_of(box: ArrayLike) -> NDArray[np.float64]:
    x, y, width, height = np.asarray(box, np.float64)
    return np.array([[x, y], [x + width, y], [x + width, y + height], [x, y + height]])


def upright(corners: NDArray[np.float64]) -> Box:
    low, high = corners.min(0), corners.max(0)
    return Box(*low.tolist(), *(high - low).tolist())


def polygon_overlap(box: Box, corners: NDArray[np.float64], size: tuple[int, int]) -> float:
    """Intersection over union, of the parts inside an image of (width, height)."""
    box, polygon = box.clipped(*size), _clipped(corners.tolist(), Box(0, 0, *size))
    shared = _area(_clipped(polygon, box))
    union = box.width * box.height + _area(polygon) - shared
    return min(shared / union, 1.0) if shared > 1e-9 else 0.0


def _clipped(polygon: Polygon, box: Box) -> Polygon:
    """Sutherland and Hodgman's method: cut off what lies beyond each side in turn."""
    sides = (0, box.x, 1), (0, box.x + box.width, -1), (1, box.y, 1), (1, box.y + box.height, -1)
    for axis, edge, inward in sides:
        kept = []
        for a, b in zip(polygon, polygon[1:] + polygon[:1], strict=True):
            depth_a, depth_b = inward * (a[axis] - edge), inward * (b[axis] - edge)
            if depth_a >= 0:
                kept.append(a)
            if (depth_a >= 0) != (depth_b >= 0):
                share = depth_a / (depth_a - depth_b)
                kept.append((a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1])))
        polygon = kept
    return polygon


def _area(polygon: Polygon) -> float:
    edges = zip(polygon, polygon[1:] + polygon[:1], strict=True)
    return abs(sum((a[0] - b[0]) * (a[1] + b[1]) for a, b in edges)) / 2

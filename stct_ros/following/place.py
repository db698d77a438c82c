"""Where a box's target is, in the camera's optical frame."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from stct_ros.following.depth import target_depth
from stct_ros.following.health import InputError, InputState
from stct_ros.following.lens import Doubles, Lens
from stct_ros.following.measurement import (
    HEIGHT_RELATIVE_DEVIATION,
    NoRangeError,
    measure_range_from_height,
)
from stct_ros.media.encodings import Depth
from stct_ros.trackers import Box

CENTRE_ERROR = 0.1  # a standard deviation, as a fraction of the box
MIN_DEPTH_METERS, MAX_TARGET_SIZE_METERS = 0.03, 25.0  # beyond these, the depth's unit is wrong
EDGE = 0.01  # of the image's height; a box that is nearer to the edge may be cut off
SAME_SHAPE = 0.01
LEAST_FORWARD = 0.05  # of a ray, for a depth along z to mean anything


@dataclass(frozen=True, eq=False)
class Position:
    point: Doubles  # (3,), metres
    covariance: Doubles  # (3, 3)

    @property
    def orientation(self) -> tuple[float, float, float, float]:
        """x, y, z, w. The target's own is unknown; this has x away from the camera, and z up."""
        half = math.atan2(-self.point[0], self.point[2]) / 2
        plus, minus = (math.cos(half) + math.sin(half)) / 2, (math.cos(half) - math.sin(half)) / 2
        return minus, -plus, plus, minus


class Outline:
    """The rays of a box. Raises ValueError if the lens model gives none."""

    def __init__(self, lens: Lens, box: Box, size: tuple[int, int]) -> None:
        self._box, self._size = box.clipped(*size), size
        (left, top, width, height), (x, y) = self._box, self._box.centre
        if width * height == 0:
            raise ValueError("the box is outside the image")
        right, bottom, margin = left + width, top + height, EDGE * size[1]
        rays = lens.rays([(x, y), (left, y), (right, y), (x, top), (x, bottom)])
        self.bearing: Doubles = rays[0]
        self._spans = np.linalg.norm(rays[1::2] - rays[2::2], axis=1)  # about radians; across, down
        # (4, 3), clockwise from the top left: where the planes that touch the edges' midpoints
        # meet. A wide lens's model may be invalid in the image's own corners.
        midpoints = np.array([(x, top), (right, y), (x, bottom), (left, y)])
        steps = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])  # one pixel along each edge
        normals = np.cross(rays[[3, 2, 4, 1]], lens.rays(midpoints + steps))
        corners = np.cross(np.roll(normals, 1, axis=0), normals)
        self.corner_rays: Doubles = corners / np.linalg.norm(corners, axis=1, keepdims=True)
        gaps = (top, size[0] - right, size[1] - bottom, left)
        self.clipped_edges = tuple(bool(gap < margin) for gap in gaps)

    def by_depth(self, depth: Depth) -> Position:
        """Raises NoRangeError for this frame, or InputError if the depth cannot be right."""
        (height, width), size = depth.values.shape, self._size
        if abs(width * size[1] / (height * size[0]) - 1) > SAME_SHAPE:
            cause = f"the depth is {width}x{height}, not aligned to a {size[0]}x{size[1]} image"
            raise InputError(InputState.IMPLAUSIBLE, cause)
        box = Box(*np.multiply(self._box, [width / size[0], height / size[1]] * 2))
        reading, forward = target_depth(depth, box, self._spans.min()), self.bearing[2]
        if reading is None or forward < LEAST_FORWARD:
            raise NoRangeError("the depth does not show the target")
        target_size = reading.metres * self._spans.min()
        if reading.metres < MIN_DEPTH_METERS or target_size > MAX_TARGET_SIZE_METERS:
            raise InputError(
                InputState.IMPLAUSIBLE,
                f"a depth of {reading.metres:.4g} m makes the target {target_size:.3g} m across; "
                "16UC1 must be in millimeters, and 32FC1 in meters",
            )
        return self._at(reading.metres / forward, reading.deviation / forward)

    def by_height(self, target_height: float, level_from_optical: Doubles) -> Position:
        """Return the position of a vertical target. Raises NoRangeError with the cause."""
        slant_range = measure_range_from_height(
            target_height,
            level_from_optical @ self.bearing,
            self.corner_rays @ level_from_optical.T,
            self.clipped_edges,
        ).slant_range
        return self._at(slant_range, HEIGHT_RELATIVE_DEVIATION * slant_range)

    def _at(self, distance: float, deviation: float) -> Position:
        ray = self.bearing
        across = np.array([math.cos(turn := math.atan2(ray[0], ray[2])), 0, -math.sin(turn)])
        axes = np.array([across, np.cross(ray, across), ray])
        deviations = np.array([*(CENTRE_ERROR * distance * self._spans), deviation])
        return Position(distance * ray, axes.T @ np.diag(deviations**2) @ axes)

"""Joins the tracker's three messages about a frame into one observation. It needs no ROS."""

import math
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from stct_ros.following.lens import Doubles
from stct_ros.following.measurement import (
    NoRangeError,
    RangeMeasurement,
    RangeSource,
    TargetObservation,
    measure_range_from_height,
)
from stct_ros.media.frames import nanoseconds, seconds_of

MAX_PENDING_FRAMES = 16


class FrameMessages(NamedTuple):
    status: Any
    bearing: Any
    detection: Any


class MessageSynchronizer:
    def __init__(self) -> None:
        self._pending: dict[int, dict[str, Any]] = {}  # by stamp, and by field of FrameMessages

    def add_message(self, field_name: str, message: Any) -> FrameMessages | None:
        """Return the frame's messages if `message` completes them."""
        stamp = nanoseconds(message.header.stamp)
        messages = self._pending.setdefault(stamp, {})
        messages[field_name] = message
        if len(messages) == len(FrameMessages._fields):
            return FrameMessages(**self._pending.pop(stamp))
        if len(self._pending) > MAX_PENDING_FRAMES:
            del self._pending[next(iter(self._pending))]
        return None


def create_observation(messages: FrameMessages, level_from_optical: Doubles) -> TargetObservation:
    """Raises ValueError if a value is zero or not finite."""
    status, bearing, detection = messages
    direction = level_from_optical @ _to_array(bearing.vector)
    size = (detection.bbox.size_x, detection.bbox.size_y)
    TargetObservation(0.0, direction, size)  # validates them before they are used
    corner_rays = np.reshape(status.corner_rays, (4, 3)) @ level_from_optical.T
    if corner_rays.any():  # a size in radians does not change with the position in the image
        edge_lengths = np.linalg.norm(corner_rays - np.roll(corner_rays, -1, axis=0), axis=1)
        size = (float(edge_lengths[::2].mean()), float(edge_lengths[1::2].mean()))
    top, right, bottom, left = clipped_edges = tuple(map(bool, status.clipped_edges))

    measurement = None
    if status.range_source == RangeSource.TARGET_HEIGHT.value:
        # Not the tracker's pose, which is wrong if only the follower was given the camera's angle.
        with suppress(NoRangeError):
            measurement = measure_range_from_height(
                status.target_height, direction, corner_rays, clipped_edges
            )
    elif detection.results:
        measurement = _convert_pose(detection.results[0].pose, direction)
    return TargetObservation(
        seconds_of(bearing),
        direction,
        size,
        measurement,
        (left or right, top or bottom),
        too_close=status.range_source == RangeSource.TOO_CLOSE.value,
    )


def _convert_pose(pose: Any, direction: Doubles) -> RangeMeasurement | None:
    """Return the range of a `PoseWithCovariance`, or None for the all-zero pose."""
    point = _to_array(pose.pose.position)
    if not (slant_range := math.hypot(*point)):
        return None
    if not math.isfinite(slant_range):
        raise ValueError("the pose is not finite")
    ray = point / slant_range
    variance = float(ray @ np.reshape(pose.covariance, (6, 6))[:3, :3] @ ray)
    deviation = math.sqrt(max(variance, 0.0))
    return RangeMeasurement.from_slant_range(slant_range, deviation, direction, RangeSource.DEPTH)


def _to_array(vector: Any) -> Doubles:
    return np.array([vector.x, vector.y, vector.z])

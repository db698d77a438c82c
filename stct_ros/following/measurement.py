"""What the follower knows of the target in one frame, in the robot's level frame."""

import math
from dataclasses import dataclass
from enum import Enum

import numpy as np

from stct_ros.following.lens import Doubles

HEIGHT_RELATIVE_DEVIATION = 0.15  # of a range from the target's height
# From a steeper angle, the box shows the target's thickness more than its height.
MAX_HEIGHT_ELEVATION = math.radians(60)


class RangeSource(Enum):
    NONE = ""
    DEPTH = "depth"
    TARGET_HEIGHT = "target_height"
    BOX_SIZE = "box_size"
    TOO_CLOSE = "too_close"  # no range: the target is inside the depth sensor's minimum


class NoRangeError(ValueError):
    """This frame gives no range, although the inputs are healthy."""


@dataclass(frozen=True)
class RangeMeasurement:
    """A range in meters, split along the level frame's axes."""

    distance: float  # level, from the camera to the target
    height: float  # of the camera over the target's center
    deviation: float  # the standard deviation of `distance`
    source: RangeSource

    @classmethod
    def from_slant_range(
        cls, slant_range: float, deviation: float, direction: Doubles, source: RangeSource
    ) -> "RangeMeasurement":
        """Return the measurement of a range and its deviation along `direction`, shape (3,)."""
        x, y, z = (direction / np.linalg.norm(direction)).tolist()
        cosine = math.hypot(x, y)
        return cls(slant_range * cosine, -slant_range * z, deviation * cosine, source)

    @property
    def slant_range(self) -> float:
        return math.hypot(self.distance, self.height)

    def scale_range(self, factor: float, source: RangeSource) -> "RangeMeasurement":
        """Return a measurement at `factor` times the range, in the same direction."""
        return RangeMeasurement(
            factor * self.distance, factor * self.height, factor * self.deviation, source
        )


@dataclass(frozen=True, eq=False)
class TargetObservation:
    """Raises ValueError if a length is zero or not finite."""

    stamp: float  # seconds on the follower's ROS clock
    direction: Doubles  # (3,)
    size: tuple[float, float]  # the box's width and height, in one unit for each target
    range: RangeMeasurement | None = None
    clipped: tuple[bool, bool] = (False, False)  # the image border cuts the width, the height
    too_close: bool = False

    def __post_init__(self) -> None:
        lengths = [*self.size, math.hypot(*self.direction)]
        if self.range is not None:
            lengths += [self.range.slant_range, 1 + self.range.deviation]
        if not all(0 < length < math.inf for length in lengths):
            raise ValueError("the bearing, the range or the box is zero or not finite")


def measure_range_from_height(
    target_height: float, direction: Doubles, corner_rays: Doubles, clipped_edges: tuple[bool, ...]
) -> RangeMeasurement:
    """Return the range at which a vertical target of `target_height` meters spans its box.

    `direction` (3,) and `corner_rays` (4, 3) are in the level frame, so the result holds at any
    pitch and roll. Edge i joins corners i and i + 1. Raises NoRangeError with the cause.
    """
    level_length = math.hypot(direction[0], direction[1])
    elevation = math.atan2(direction[2], level_length)
    if abs(elevation) > MAX_HEIGHT_ELEVATION:
        raise NoRangeError(
            f"target_height gives no range at an elevation of {math.degrees(elevation):.0f} "
            f"degrees; the limit is {math.degrees(MAX_HEIGHT_ELEVATION):.0f}"
        )
    # Each edge spans a plane through the camera. The most level opposite pair bounds the height.
    normals = np.cross(corner_rays, np.roll(corner_rays, -1, axis=0))  # (4, 3)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-12)
    first_edge = int(np.abs(normals[1::2, 2]).sum() > np.abs(normals[::2, 2]).sum())
    if any(clipped_edges[first_edge::2]):  # a truncated target seems further away
        raise NoRangeError("the target's height is cut off by the image border")
    normals = normals[first_edge::2]
    if not normals[0, 2] * normals[1, 2] < 0:
        raise NoRangeError("the box does not bound a vertical target")
    slopes = normals[:, :2] @ direction[:2] / (level_length * normals[:, 2])  # (2,), m per m
    slant_range = target_height / float(np.ptp(slopes)) / math.cos(elevation)
    deviation = HEIGHT_RELATIVE_DEVIATION * slant_range
    return RangeMeasurement.from_slant_range(
        slant_range, deviation, direction, RangeSource.TARGET_HEIGHT
    )

"""Conversion of a `vision_msgs/Detection2D` to a box, for both rclpy and rosbags messages."""

import math
from typing import Any

from stct_ros.trackers import Box


def parse_detection_box(detection: Any) -> Box:
    """Return the axis-aligned box that encloses `detection.bbox`, rotated by its `theta`.

    The box is not validated. A `theta` that is not finite gives a size of NaN.
    """
    bbox = detection.bbox
    # In ROS 1, and before vision_msgs 4, `center` holds x and y directly.
    center = getattr(bbox.center, "position", bbox.center)
    theta = bbox.center.theta if math.isfinite(bbox.center.theta) else math.nan
    cosine, sine = abs(math.cos(theta)), abs(math.sin(theta))
    width = cosine * bbox.size_x + sine * bbox.size_y
    height = sine * bbox.size_x + cosine * bbox.size_y
    return Box.around((center.x, center.y), width, height)

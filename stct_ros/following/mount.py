"""From the optical frame to the robot's level one: x ahead, y left, z up."""

import math

import cv2
import numpy as np

from stct_ros.following.lens import Doubles

FROM_OPTICAL = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])
UNIT_SLACK = 0.1


def turned(roll: float, pitch: float, yaw: float) -> Doubles:
    """A rotation (3, 3) by ROS's angles, in radians: positive pitch looks down, and yaw left."""
    x, y, z = (cv2.Rodrigues(it)[0] for it in np.diag([float(roll), pitch, yaw]))
    return np.asarray(z @ y @ x, float)


def from_quaternion(x: float, y: float, z: float, w: float) -> Doubles:
    if not abs(math.hypot(x, y, z, w) - 1) < UNIT_SLACK:
        raise ValueError(f"{x:g}, {y:g}, {z:g}, {w:g} is not a unit quaternion")
    sine = math.hypot(x, y, z)
    axis = np.array([x, y, z]) / (sine or 1.0)
    return np.asarray(cv2.Rodrigues(2 * math.atan2(sine, w) * axis)[0], float)


def without_heading(rotation: Doubles) -> Doubles:
    """Only the tilt of a body, as its IMU gives it."""
    return np.asarray(turned(0, 0, -math.atan2(rotation[1, 0], rotation[0, 0])) @ rotation)

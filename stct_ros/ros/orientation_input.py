"""The subscriptions that feed a `CameraOrientation`: the IMU or the gimbal, and `/tf_static`."""

from typing import Any

import numpy as np
from geometry_msgs.msg import QuaternionStamped
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Imu
from tf2_msgs.msg import TFMessage

from stct_ros.following.health import InputHealth
from stct_ros.following.orientation import CameraOrientation, Mounting
from stct_ros.media.frames import NANOSECONDS
from stct_ros.ros.inlet import TopicInput

MESSAGE_TYPES = {"gimbal": QuaternionStamped, "imu": Imu}
STATIC_TRANSFORM_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class OrientationInput:
    """`camera_motion` is a key of MESSAGE_TYPES, and the topic's name. Call `refresh` regularly."""

    def __init__(self, node: Node, camera_motion: str, orientation: CameraOrientation) -> None:
        self._node, self._orientation = node, orientation
        message_type = MESSAGE_TYPES[camera_motion]
        self._input = TopicInput(node, camera_motion, camera_motion, message_type, self._on_message)
        self._static_subscription = None
        if message_type is Imu:
            self._static_subscription = node.create_subscription(
                TFMessage, "/tf_static", orientation.add_static_transforms, STATIC_TRANSFORM_QOS
            )

    def refresh(self) -> None:
        self._input.refresh()

    def close(self) -> None:
        self._input.close()
        if self._static_subscription is not None:
            self._node.destroy_subscription(self._static_subscription)

    def get_health(self, mounting: Mounting, timeout: float) -> InputHealth:
        now = self._node.get_clock().now().nanoseconds / NANOSECONDS
        error = self._orientation.find_error(mounting, now, timeout)
        return self._input.get_health(timeout).with_error(error)

    def _on_message(self, message: Any) -> None:
        self._orientation.add_message(message)
        # A gimbal's angle may rightly stay constant as the robot moves.
        if isinstance(message, Imu):
            vectors = (message.orientation, message.angular_velocity, message.linear_acceleration)
            values = np.array([(vector.x, vector.y, vector.z) for vector in vectors])
            self._input.monitor.record_content(values, requires_noise=True)

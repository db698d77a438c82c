"""The simulated robot's drivers: a depth camera, an IMU, and the link to its base."""

import array
import os
import time

from geometry_msgs.msg import Quaternion
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Imu
from sensor_msgs.msg import Image as ImageMessage
from std_msgs.msg import Header

from stct_ros.demo.record import Truth
from stct_ros.demo.scenery import SIZE
from stct_ros.demo.world import FOCAL, World
from stct_ros.following.control import STOP
from stct_ros.ros.messages import raw_image
from stct_ros.ros.simulated_base import read_commands
from stct_ros.trackers import Image

DEPTH = 5


class Drivers:
    """The world keeps up with the wall clock, so every delay in the nodes has its real effect."""

    def __init__(self, node: Node, world: World, base_pipe: int, *, depth: bool) -> None:
        """`base_pipe` is the descriptor of the `SimulatedBase` process's standard output."""
        self.commands: list[tuple[float, bool]] = []  # when each came, and whether it moves
        self._node, self._world = node, world
        self._colour = node.create_publisher(ImageMessage, "image", DEPTH)
        self._depth = node.create_publisher(ImageMessage, "depth", DEPTH) if depth else None
        self._info = node.create_publisher(CameraInfo, "camera_info", DEPTH)
        self._imu = node.create_publisher(Imu, "imu", DEPTH)
        self._base_pipe = base_pipe
        os.set_blocking(base_pipe, False)
        self._advanced = time.monotonic()

    def film(self, seconds: float) -> tuple[Header, Image, Truth]:
        self.advance()
        header = Header(stamp=self._node.get_clock().now().to_msg(), frame_id="camera")
        image, depth, truth = self._world.film(seconds)
        (width, height), (w, x, y, z) = SIZE, self._world.attitude.tolist()
        matrix = [FOCAL, 0.0, (width - 1) / 2, 0.0, FOCAL, (height - 1) / 2, 0.0, 0.0, 1.0]
        self._info.publish(CameraInfo(header=header, width=width, height=height, k=matrix))
        body = Header(stamp=header.stamp, frame_id="base_link")
        self._imu.publish(Imu(header=body, orientation=Quaternion(x=x, y=y, z=z, w=w)))
        self._colour.publish(raw_image(image, header))
        if self._depth is not None:
            message = ImageMessage(header=header, width=width, height=height, encoding="16UC1")
            message.step, message.data = 2 * width, array.array("B", depth.tobytes())
            self._depth.publish(message)
        return header, image, truth

    def advance(self) -> None:
        """Simulate up to now, with each command applied from the time at which the base got it."""
        for arrival_time, command in read_commands(self._base_pipe):
            self._advance_to(arrival_time)
            self._world.command = command
            self.commands.append((arrival_time, command != STOP))
        self._advance_to(time.monotonic())

    def _advance_to(self, end_time: float) -> None:
        self._advanced += self._world.advance(end_time - self._advanced)

"""The simulated robot's base: a node in its own process that timestamps each `cmd_vel`.

Like a real base's driver, it is not held up by rendering or by sending images.
"""

import os
import struct
import sys
import time
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.node import Node

from stct_ros.following.control import Command

QUEUE_DEPTH = 5
IDLE_PERIOD_SECONDS = 0.2
RECORD = struct.Struct("4d")  # time.monotonic(), forward, turn, climb
MAX_RECORDS_PER_READ = 4096


class SimulatedBase(Node):
    """Writes one RECORD to its standard output for each command."""

    def __init__(self) -> None:
        super().__init__("base")
        message_type = TwistStamped if self.declare_parameter("stamped", False).value else Twist
        self.create_subscription(message_type, "cmd_vel", self._on_command, QUEUE_DEPTH)
        self.create_timer(IDLE_PERIOD_SECONDS, lambda: None)  # lets the signal handlers run

    def _on_command(self, message: Any) -> None:
        twist = getattr(message, "twist", message)
        record = RECORD.pack(time.monotonic(), twist.linear.x, twist.angular.z, twist.linear.z)
        os.write(sys.stdout.fileno(), record)


def read_commands(descriptor: int) -> list[tuple[float, Command]]:
    """Return the arrival times and commands that wait in the base's non-blocking pipe."""
    try:
        records = os.read(descriptor, MAX_RECORDS_PER_READ * RECORD.size)
    except BlockingIOError:
        return []
    return [(arrival, Command(*speeds)) for arrival, *speeds in RECORD.iter_unpack(records)]

"""The demos' nodes, each in its own process."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import rclpy
from rclpy.signals import SignalHandlerOptions

from stct_ros.trackers.parameters import Value

Process = subprocess.Popen[bytes]


@contextmanager
def private_ros() -> Iterator[str]:
    """Gives a namespace. A demo must neither hear nor move a robot on the same network."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ.setdefault("ROS_DOMAIN_ID", "77")
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield f"/stct_demo_{os.getpid()}"
    finally:
        rclpy.shutdown()


@contextmanager
def node_process(
    entry: str,
    namespace: str,
    parameters: Mapping[str, Value],
    log_level: str = "error",
    *,
    stdout: int | None = None,
) -> Iterator[Process]:
    """`entry` is a function of `stct_ros.ros.main`. `stdout` is as for `subprocess.Popen`."""
    command = [sys.executable, "-c", f"from stct_ros.ros import main; main.{entry}()"]
    command += ["--ros-args", "--log-level", log_level, "-r", f"__ns:={namespace}"]
    for name, value in parameters.items():
        command += ["-p", f"{name}:={_yaml(value)}"]
    with subprocess.Popen(command, stdout=stdout) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)


def _yaml(value: Value) -> str:
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value)

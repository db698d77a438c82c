"""The launch files under the real `ros2 launch`, where it is installed."""

import shutil
import socket
import subprocess

import pytest

pytest.importorskip("launch_ros", reason="needs ros2 launch")
pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="needs ros2 launch")


@pytest.mark.parametrize(
    ("file_name", "argument", "failed_node"),
    [
        ("tracker.launch.py", "tracker:=unknown", "tracker_node"),
        ("follow.launch.py", "tracker:=unknown", "tracker_node"),
        ("follow.launch.py", "distance:=0.5", "follower_node"),
        ("follow.launch.py", "port:={port}", "operator_node"),
    ],
)
def test_failed_node_ends_the_launch_with_a_failure(file_name, argument, failed_node):
    with socket.create_server(("127.0.0.1", 0)) as server:
        arguments = ["tracker:=csrt", "port:=0", argument.format(port=server.getsockname()[1])]
        command = ["ros2", "launch", "stct_ros", file_name, *arguments]
        result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert result.returncode == 1
    assert f"{failed_node}-" in result.stdout.partition("Caught exception")[2].splitlines()[0]

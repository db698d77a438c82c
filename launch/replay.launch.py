"""Play a bag's camera into the live node, which starts on a box.

It also takes the arguments of tracker.launch.py, such as `tracker` and `params_file`.
"""

import json
import tempfile
from pathlib import Path

from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    IncludeLaunchDescription,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
    TimerAction,
)
from launch.event_handlers import OnProcessExit, OnProcessIO, OnShutdown
from launch.launch_description_sources import PythonLaunchDescriptionSource

from stct_ros.media.replay import plan_replay
from stct_ros.ros.launch_actions import shut_down_on_exit

ARGUMENTS = {
    "bag": (None, "A rosbag2 folder or file."),
    "box": (None, "The target, X,Y,W,H in pixels."),
    "stamp": ("0", "The stamp of the box's frame, as `stct frame` prints it. 0 is the first."),
    "image": ("", "The image topic, if the bag has several."),
    "rate": ("1.0", "Times real time."),
}
RESUME = ["ros2", "service", "call", "/rosbag2_player/resume", "rosbag2_interfaces/srv/Resume"]
LINGER_SECONDS = 2.0  # for the last frames' detections


def replay(context):
    given = context.launch_configurations
    bag = Path(given["bag"]).expanduser()
    plan = plan_replay(bag, given["box"], float(given["stamp"]), given["image"] or None)

    # A camera that was recorded as best effort would be played so, and could lose the box's frame.
    scratch = tempfile.TemporaryDirectory()
    qos = Path(scratch.name, "qos.yaml")
    reliable = {"reliability": "reliable", "history": "keep_last", "depth": 10}
    qos.write_text(json.dumps({plan.topic: reliable}))
    options = {
        "--topics": plan.topic,  # a recorded /cmd_vel must not drive a robot again
        "--clock": 100,
        "--rate": given["rate"],
        "--start-offset": f"{plan.offset:.6f}",
        "--qos-profile-overrides-path": qos,
    }
    words = [str(it) for pair in options.items() for it in pair] + ["--start-paused"]
    player = ExecuteProcess(cmd=["ros2", "bag", "play", str(bag), *words], output="screen")
    resume = ExecuteProcess(cmd=RESUME, output="log")
    waiting = [resume]

    def resume_once_connected(event):
        """Loading the tracker and finding the player can each take seconds. The node logs both."""
        connected = f"reading {plan.topic}, reliable".encode() in event.text
        return waiting.pop() if waiting and connected else None

    def on_exit(event, context):
        if event.action is resume and event.returncode == 0:
            return None
        if event.action is player and event.returncode == 0:
            return TimerAction(period=LINGER_SECONDS, actions=[Shutdown(reason="the bag is over")])
        return shut_down_on_exit(event, context) if event.action in (resume, player) else None

    arguments = {
        "image": plan.topic,
        "initial_box": given["box"],
        "initial_stamp": f"{plan.stamp:.9f}",
        "use_sim_time": "true",
        "autostart": "true",
    }
    node = PythonLaunchDescriptionSource(str(Path(__file__).with_name("tracker.launch.py")))
    listener = resume_once_connected
    return [
        RegisterEventHandler(OnProcessIO(on_stdout=listener, on_stderr=listener)),
        RegisterEventHandler(OnProcessExit(on_exit=on_exit)),
        RegisterEventHandler(OnShutdown(on_shutdown=lambda *_: scratch.cleanup())),
        IncludeLaunchDescription(node, launch_arguments=arguments.items()),
        player,
    ]


def generate_launch_description():
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=replay)])

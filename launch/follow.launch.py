"""Start the tracker, the follower and the operator page. The follower starts disabled.

It also takes the arguments of tracker.launch.py, such as `image`, `depth` and `params_file`.
"""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from stct_ros.ros.launch_actions import shut_down_on_exit

TOPICS = {"cmd_vel": "The base's velocity topic."}
# tracker.launch.py declares these.
SHARED_TOPICS = ("image", "imu", "gimbal")
CAMERA = {"camera_pitch": (float, ""), "camera_motion": (str, "")}
# Left empty, these keep the parameter file's value, or else the node's default.
FOLLOWER = {
    "vehicle": (str, "ground (the default) or drone."),
    "stamped": (bool, "Publish TwistStamped, not Twist."),
    "distance": (float, "Metres to keep."),
    "min_range": (float, "Metres inside which it never drives forward."),
    "max_speed": (float, "Forward, in m/s."),
    "follow_by_size": (bool, "Without a range in meters, drive by the box's size."),
}
OPERATOR = {
    "address": (str, "Of the page. Any but loopback needs STCT_OPERATOR_TOKEN."),
    "port": (int, "Of the page; 8080 by default."),
}


def nodes(context):
    given = context.launch_configurations
    if given["page"].lower() not in ("true", "false"):
        raise ValueError(f"page must be true or false, not {given['page']!r}")
    remappings = [(it, given[it]) for it in (*SHARED_TOPICS, *TOPICS)]
    remappings += [
        (f"tracker/{it}", f"{given['node_name']}/{it}")
        for it in ("status", "bearing", "detection", "pose", "set_target", "clear_target")
    ]

    def node(executable, own):
        parameters = [Path(given["params_file"]).expanduser()] if given["params_file"] else []
        parameters += [
            {name: ParameterValue(LaunchConfiguration(name), value_type=kind)}
            for name, (kind, _) in {**own, "use_sim_time": (bool, "")}.items()
            if given[name]
        ]
        return Node(
            package="stct_ros",
            executable=executable,
            namespace=given["namespace"],
            parameters=parameters,
            remappings=remappings,
            output="screen",
            on_exit=shut_down_on_exit,
        )

    page = [node("operator_node", OPERATOR)] if given["page"].lower() == "true" else []
    return [node("follower_node", FOLLOWER | CAMERA), *page]


def generate_launch_description():
    arguments = {name: (name, text) for name, text in TOPICS.items()}
    arguments |= {name: ("", text) for name, (_, text) in (FOLLOWER | OPERATOR).items()}
    arguments["page"] = ("true", "Serve the operator page.")
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in arguments.items()
    ]
    tracker = PythonLaunchDescriptionSource(str(Path(__file__).with_name("tracker.launch.py")))
    return LaunchDescription(
        [*declarations, IncludeLaunchDescription(tracker), OpaqueFunction(function=nodes)]
    )

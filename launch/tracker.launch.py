"""Start the tracker node. `--show-args` lists the arguments."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from stct_ros.ros.launch_actions import shut_down_on_exit

ARGUMENTS = {
    "image": ("image", "The camera's image topic, raw or compressed."),
    "camera_info": ("camera_info", "Its calibration. By default, the one beside the image topic."),
    "depth": ("depth", "Depth that is aligned to the image."),
    "target": ("~/target", "A Detection2D topic from which to take targets."),
    "imu": ("imu", "For camera_motion:=imu."),
    "gimbal": ("gimbal", "For camera_motion:=gimbal."),
    "namespace": ("", "The node's namespace."),
    "node_name": ("tracker", "The node's name, and so the prefix of its topics and services."),
    "params_file": ("", "A parameter file like config/tracker.yaml."),
}
TOPICS = ("image", "camera_info", "depth", "target", "imu", "gimbal")
# Left empty, these keep the parameter file's value, or else the node's default.
PARAMETERS = {
    "tracker": (str, "stct_fast (the default), stct, cnn_pf, csrt, nano or vit."),
    "device": (str, "auto, cpu or cuda[:N]."),
    "field_of_view": (float, "Degrees across, for a camera without a calibration."),
    "target_height": (float, "Metres, for a range without depth."),
    "camera_pitch": (float, "Degrees by which the camera looks down."),
    "camera_motion": (str, "none, gimbal or imu."),
    "target_frame": (str, "The name of a TF frame to publish at the target."),
    "use_sim_time": (bool, "Take the time from /clock."),
    "autostart": (bool, "false leaves the transitions to a lifecycle manager."),
    "initial_box": (str, "X,Y,W,H of a target to start on without a service call."),
    "initial_stamp": (float, "The stamp of that box's frame. 0 means the first image."),
}


def tracker_node(context):
    given = context.launch_configurations
    parameters = []
    if given["params_file"]:
        path = Path(given["params_file"]).expanduser()
        if not path.is_file():  # launch_ros would warn, and then run on the defaults
            raise FileNotFoundError(f"params_file {path} does not exist")
        parameters.append(path)
    for name, (kind, _) in PARAMETERS.items():
        if given[name]:
            parameters.append({name: ParameterValue(LaunchConfiguration(name), value_type=kind)})
    return [
        Node(
            package="stct_ros",
            executable="tracker_node",
            name=given["node_name"],
            namespace=given["namespace"],
            parameters=parameters,
            remappings=[(ARGUMENTS[it][0], given[it]) for it in TOPICS],
            output="screen",
            on_exit=shut_down_on_exit,
        )
    ]


def generate_launch_description():
    arguments = ARGUMENTS | {name: ("", text) for name, (_, text) in PARAMETERS.items()}
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in arguments.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=tracker_node)])

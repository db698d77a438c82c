"""The real tracker and follower over DDS, with each input faulty in turn."""

import array
import math
import os
import re
import signal
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped, Quaternion, TransformStamped, Twist, TwistStamped
from rcl_interfaces.srv import DescribeParameters, GetParameters, SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, Imu
from std_msgs.msg import Header
from std_srvs.srv import SetBool
from tf2_msgs.msg import TFMessage

from stct_ros.following import health, reasons
from stct_ros.msg import FollowerStatus, InputHealth, TrackerStatus
from stct_ros.ros import reports
from stct_ros.ros.messages import raw_image
from stct_ros.ros.orientation_input import STATIC_TRANSFORM_QOS

# Generous, so that a busy test machine does not look like a fault.
TIMEOUTS = {"input_timeout": 1.5, "target_timeout": 30}
CAMERA_MATRIX = [160.0, 0.0, 159.5, 0.0, 160.0, 119.5, 0.0, 0.0, 1.0]


class RobotFixture:
    """A noisy depth camera that faces a standing target, 4 m away and a little to the left."""

    def __init__(self, robot):
        self.robot, self.rng = robot, np.random.default_rng(0)
        robot.start_camera()
        robot.stamp_of = lambda _: self.stamp
        self.stamp = robot.node.get_clock().now().to_msg()
        self.publishers, self.modify = {}, lambda messages: None
        self.commands = robot.record(Twist, "cmd_vel")
        self.statuses = robot.record(FollowerStatus, "follower/status")

    @property
    def status(self):
        return self.statuses[-1] if self.statuses else FollowerStatus()

    def start_follower(self, *arguments, **parameters):
        self.process = self.robot.start_node("follower_node", *arguments, **TIMEOUTS | parameters)

    def capture_frame(self, _):
        self.stamp = self.robot.node.get_clock().now().to_msg()
        messages = {
            "image": self.robot.scene.frame(0) ^ self.rng.integers(0, 2, (240, 320, 3), np.uint8),
            "depth": self.rng.normal(4, 0.01, (60, 80)).astype("f4"),
            "camera_info": CameraInfo(width=320, height=240, k=CAMERA_MATRIX),
        }
        self.modify(messages)
        image = messages.pop("image")
        for topic, value in messages.items():
            message = value
            if isinstance(value, np.ndarray):
                message = Image(width=80, height=60, encoding="32FC1", step=320)
                message.data = array.array("B", value.tobytes())
            message.header.stamp = self.stamp
            if topic not in self.publishers:
                self.publishers[topic] = self.robot.node.create_publisher(type(message), topic, 5)
            self.publishers[topic].publish(message)
        return image

    def publish_until(self, condition):
        self.robot.film(condition, self.capture_frame)

    def select_target(self):
        assert self.robot.set_target(self.robot.scene.box(0)).success
        self.publish_until(lambda: self.robot.status.state == "TRACKING")

    def enable(self):
        return self.robot.call(SetBool, "enable", owner="follower", data=True)

    def start_driving(self):
        self.publish_until(lambda: self.enable().success)
        self.commands.clear()
        self.publish_until(lambda: self.commands and self.commands[-1].linear.x > 0.1)

    def get_input_state(self, name):
        return {entry.name: entry.state for entry in self.status.inputs}.get(name)

    def wait_for_fault(self, name, state):
        """Wait until the robot is halted, and the status and /diagnostics name the input."""
        self.publish_until(
            lambda: (
                self.get_input_state(name) == state
                and self.status.reason_code == FollowerStatus.REASON_INPUT_FAULT
                and f"{name} input /robot" in self.status.reason
                and self.commands[-1] == Twist()
            )
        )
        level = self.robot.wait_for_diagnosis(self.status.reason, self.capture_frame)
        assert level != DiagnosticStatus.OK


@pytest.fixture
def fixture(start_robot):
    return RobotFixture(start_robot(tracker="csrt"))


@pytest.fixture
def driving(fixture):
    fixture.start_follower()
    fixture.select_target()
    fixture.start_driving()
    return fixture


def test_message_constants_equal_the_enumerations():
    for message_type, codes in (
        (FollowerStatus, reasons.ReasonCode),
        (TrackerStatus, reports.ReasonCode),
    ):
        names = [name for name in dir(message_type) if name.startswith("REASON_")]
        constants = {name.removeprefix("REASON_"): getattr(message_type, name) for name in names}
        assert constants == {code.name: code.value for code in codes}
    for message_type, states in (
        (FollowerStatus, reasons.FollowerState),
        (InputHealth, health.InputState),
    ):
        assert all(getattr(message_type, state.name) == state.value for state in states)


def test_each_faulty_camera_input_halts_the_robot_until_it_recovers(driving):
    assert (driving.status.range_source, driving.status.state) == ("depth", "DRIVING")
    assert 4 < driving.status.range < 4.3
    assert 0 < driving.status.range_deviation < 0.2
    assert {entry.name: entry.state for entry in driving.status.inputs} == dict.fromkeys(
        ("image", "calibration", "depth", "tracker", "cmd_vel"), "OK"
    )
    image, depth = driving.robot.scene.frame(0), np.full((60, 80), 4, "f4")
    identity = CameraInfo(width=320, height=240, k=np.eye(3).ravel())
    for name, state, modify in (
        ("image", "FROZEN", lambda messages: messages.update(image=image)),
        ("depth", "FROZEN", lambda messages: messages.update(depth=depth)),
        ("depth", "STALE", lambda messages: messages.pop("depth")),
        ("depth", "IMPLAUSIBLE", lambda messages: messages.update(depth=1000 * messages["depth"])),
        ("calibration", "IMPLAUSIBLE", lambda messages: messages.update(camera_info=identity)),
    ):
        driving.modify = modify
        driving.wait_for_fault(name, state)
        driving.modify = lambda messages: None
        driving.start_driving()

    driving.modify = lambda messages: messages["depth"][20:40, 30:50].fill(-np.inf)
    driving.publish_until(lambda: driving.status.reason_code == FollowerStatus.REASON_TOO_CLOSE)
    driving.publish_until(lambda: driving.commands[-1].linear.x == 0)


def test_second_camera_on_the_topic_withdraws_the_target(driving):
    robot = driving.robot
    second_camera = robot.node.create_publisher(Image, "image", 5)
    driving.modify = lambda messages: second_camera.publish(
        raw_image(
            np.roll(messages["image"], 60, 1), Header(stamp=driving.stamp, frame_id="optical")
        )
    )
    driving.wait_for_fault("image", "DUPLICATED")
    assert (robot.status.state, "2 publishers" in robot.status.reason) == ("LOST", True)
    assert robot.status.reason_code == TrackerStatus.REASON_INPUT_FAULT
    assert "2 publishers" in robot.set_target(robot.scene.box(0)).message
    driving.modify = lambda messages: None
    robot.node.destroy_publisher(second_camera)
    driving.publish_until(lambda: driving.get_input_state("image") == "OK")


def test_second_calibration_is_a_fault_only_if_it_differs(driving):
    publisher = driving.robot.node.create_publisher(CameraInfo, "camera_info", 5)
    driving.modify = lambda messages: publisher.publish(messages["camera_info"])
    driving.statuses.clear()
    driving.publish_until(lambda: len(driving.statuses) > 8)
    assert driving.get_input_state("calibration") == "OK"
    other = CameraInfo(width=320, height=240, k=np.multiply(CAMERA_MATRIX, 1.1))
    driving.modify = lambda _: publisher.publish(other)
    driving.wait_for_fault("calibration", "DUPLICATED")


def test_configured_depth_that_is_missing_or_compressed_refuses_enabling(start_robot):
    fixture = RobotFixture(start_robot("-r", "depth:=aligned", tracker="csrt"))
    fixture.start_follower()
    fixture.select_target()
    fixture.publish_until(lambda: "/aligned: it has no publisher" in fixture.enable().message)
    fixture.modify = lambda messages: messages.update(aligned=CompressedImage())
    fixture.publish_until(lambda: "/aligned: its type is sensor_msgs" in fixture.enable().message)
    assert fixture.commands == []


def test_without_a_range_it_only_turns_until_follow_by_size_is_set(fixture):
    fixture.modify = lambda messages: messages.pop("depth")
    fixture.start_follower()
    fixture.select_target()
    fixture.publish_until(lambda: "only turns" in fixture.enable().message)
    fixture.publish_until(lambda: len(fixture.commands) > 10 and fixture.status.enabled)
    assert fixture.status.state == FollowerStatus.TURNING
    assert {command.linear.x for command in fixture.commands} == {0}
    assert fixture.commands[-1].angular.z > 0
    request = [Parameter("follow_by_size", value=True).to_parameter_msg()]
    fixture.robot.call(SetParameters, "set_parameters", "follower", parameters=request)
    fixture.publish_until(lambda: fixture.status.range_source == "box_size")


def test_range_from_height_holds_for_a_pitched_camera(start_robot):
    """One follower is told the pitch with the tracker, as by launch. The other is told alone."""
    for tracker_pitch in (45, 0):
        robot = start_robot(tracker="csrt", target_height=1.2, camera_pitch=tracker_pitch)
        fixture, poses = RobotFixture(robot), robot.record(PoseStamped, "tracker/pose")
        fixture.modify = lambda messages: messages.pop("depth")
        fixture.start_follower(camera_pitch=45)
        fixture.select_target()
        fixture.publish_until(lambda: fixture.status.range and poses)  # noqa: B023
        box = robot.scene.box(0)
        top, bottom = (
            math.tan(math.radians(45) + math.atan((row - 120) / 160))
            for row in (box.y, box.y + box.height)
        )
        assert fixture.status.range_source == "target_height"
        assert fixture.status.range == pytest.approx(1.2 / (bottom - top), rel=0.1)
        if tracker_pitch:
            point = poses[-1].pose.position
            forward = (point.z - point.y) * math.sqrt(0.5)
            assert forward == pytest.approx(1.2 / (bottom - top), rel=0.1)


def test_imu_with_z_down_is_refused_until_its_transform_is_known(fixture):
    upside_down = Quaternion(x=1.0, w=0.0)
    imu = Imu(header=Header(frame_id="imu_link"), orientation=upside_down)
    fixture.modify = lambda messages: messages.update(imu=imu)
    fixture.start_follower(camera_motion="imu")
    fixture.select_target()
    fixture.publish_until(lambda: "does not connect" in fixture.enable().message)
    transform = TransformStamped(header=Header(frame_id="base_link"), child_frame_id="imu_link")
    transform.transform.rotation = upside_down
    publisher = fixture.robot.node.create_publisher(TFMessage, "/tf_static", STATIC_TRANSFORM_QOS)
    publisher.publish(TFMessage(transforms=[transform]))
    fixture.start_driving()
    assert fixture.commands[-1].angular.z > 0
    fixture.modify = lambda messages: None
    fixture.wait_for_fault("imu", "STALE")


def test_base_of_the_other_type_or_none_refuses_enabling(fixture):
    fixture.start_follower("-r", "cmd_vel:=base")
    fixture.select_target()
    fixture.publish_until(lambda: "no base subscribes" in fixture.enable().message)
    fixture.robot.record(TwistStamped, "base")
    fixture.publish_until(lambda: "set stamped to true" in fixture.enable().message)


def test_stop_request_sends_zero_even_while_disabled(fixture):
    fixture.start_follower()
    fixture.publish_until(lambda: fixture.get_input_state("cmd_vel") == "OK")
    assert fixture.commands == []
    fixture.robot.wait(
        lambda: fixture.robot.call(SetBool, "enable", "follower", data=False) and fixture.commands
    )
    assert fixture.commands[0] == Twist()


def test_integer_is_accepted_for_a_float_parameter(driving):
    def call(service_type, name, **fields):
        return driving.robot.call(service_type, name, "follower", **fields)

    for value, is_valid in ((31, False), ("0", False), (True, False), (None, False), (0, True)):
        request = [Parameter("max_speed", value=value).to_parameter_msg()]
        result = call(SetParameters, "set_parameters", parameters=request).results[0]
        assert result.successful is is_valid
    driving.publish_until(
        lambda: driving.commands[-1].linear.x == 0 < driving.commands[-1].angular.z
    )
    (value,) = call(GetParameters, "get_parameters", names=["max_speed"]).values
    (descriptor,) = call(DescribeParameters, "describe_parameters", names=["max_speed"]).descriptors
    assert value.type == descriptor.type == Parameter.Type.DOUBLE.value


def test_suspension_and_quit_send_zero_first(driving):
    driving.process.send_signal(signal.SIGTSTP)
    assert os.WIFSTOPPED(os.waitpid(driving.process.pid, os.WUNTRACED)[1])
    driving.robot.wait(lambda: driving.commands[-1] == Twist())
    driving.process.send_signal(signal.SIGCONT)
    driving.publish_until(lambda: driving.status.reason_code == FollowerStatus.REASON_SIGNAL)
    assert not driving.status.enabled
    driving.start_driving()
    driving.process.send_signal(signal.SIGQUIT)
    assert driving.process.wait(60) == 0
    driving.robot.wait(lambda: driving.commands[-1] == Twist())


def test_follower_uses_no_shared_memory_and_binds_to_loopback(driving):
    def read_shared_memory(process):
        return re.findall(r"/dev/shm/fast\S+", Path(f"/proc/{process.pid}/maps").read_text())

    if not read_shared_memory(driving.robot.process):
        pytest.skip("needs Fast DDS with shared memory")
    assert read_shared_memory(driving.process) == []
    links = {str(path.readlink()) for path in Path(f"/proc/{driving.process.pid}/fd").iterdir()}
    rows = [line.split() for line in Path("/proc/net/udp").read_text().splitlines()[1:]]
    assert {row[1][:8] for row in rows if f"socket:[{row[9]}]" in links} == {"0100007F"}


def test_ignored_parameters_are_named_and_the_limits_are_logged(fixture, tmp_path):
    (path := tmp_path / "limits.yaml").write_text(
        "follower_node:\n  ros__parameters: {max_speed: 0.1}\n"
        "/**:\n  ros__parameters: {speed_limit: 0.1, target_height: 1.7, min_range: 1.5}\n"
    )
    fixture.start_follower("--params-file", str(path))
    fixture.robot.wait(lambda: "matches no running node" in fixture.robot.log.read_text())
    log = fixture.robot.log.read_text()
    assert "sets max_speed for /follower_node" in log
    assert "min_range=1.5, max_speed=0.5" in log
    assert re.findall(r"parameter (\S+) does not exist", log) == ["speed_limit"]

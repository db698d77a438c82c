"""The follower behind a real tracker. test/following has each rule's timing."""

import math
import signal

import pytest

pytest.importorskip("rclpy")

from geometry_msgs.msg import QuaternionStamped, Twist, TwistStamped
from std_srvs.srv import SetBool

from stct_ros.msg import FollowerStatus

# At 48 px high, the target is 4 m away, and a little to the left.
LOCATING = {"tracker": "csrt", "field_of_view": 90, "target_height": 1.2}


class Base:
    def __init__(self, robot, kind=Twist, **parameters):
        self.robot = robot
        # Generous, since a busy test machine must not look like a fault.
        patient = {"input_timeout": 1.5, "target_timeout": 30} | parameters
        self.process = robot.start_node("follower_node", **patient)
        self.commands = robot.record(kind, "cmd_vel")
        self.statuses = robot.record(FollowerStatus, "follower/status")
        robot.wait(lambda: self.statuses and robot.node.count_publishers("cmd_vel"))

    @property
    def last(self):
        return getattr(self.commands[-1], "twist", self.commands[-1]) if self.commands else None

    def enable(self, data=True):
        return self.robot.call(SetBool, "enable", owner="follower", data=data)

    def set_off(self, picture=None):
        self.robot.film(lambda: self.enable().success, picture, still=True)
        self.commands.clear()
        self.robot.film(lambda: self.last and self.last.linear.x > 0.1, picture, still=True)

    def wait_for_zero(self, reason, picture=None):
        def done():
            return self.last == Twist() and reason in self.statuses[-1].reason

        self.robot.film(done, picture) if picture else self.robot.wait(done)

    def assert_silent(self):
        heard = len(self.statuses) + 2
        self.robot.film(lambda: len(self.statuses) > heard, still=True)
        self.commands.clear()
        self.robot.film(lambda: len(self.statuses) > heard + 3, still=True)
        assert (self.commands, self.statuses[-1].enabled) == ([], False)


@pytest.fixture
def robot(start_robot):
    robot = start_robot(**LOCATING)
    robot.start_camera()
    robot.stamp_of = lambda _: robot.node.get_clock().now().to_msg()
    return robot


def point(robot):
    old = robot.status.target_id
    assert robot.set_target(robot.scene.box(0)).success
    robot.film(
        lambda: robot.status.state == "TRACKING" and robot.status.target_id != old, still=True
    )


def test_a_ground_robot_moves_only_when_it_should(robot):
    base = Base(robot)
    assert not base.enable().success
    point(robot)
    base.assert_silent()
    base.set_off()
    assert (base.last.angular.z > 0, base.last.linear.z) == (True, 0)

    base.wait_for_zero("the tracker is", robot.scene.covered)
    point(robot)
    base.wait_for_zero("new target")
    base.assert_silent()

    base.set_off()
    assert base.enable(False).success
    base.wait_for_zero("told to stop")
    base.assert_silent()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        base.set_off()
        base.process.send_signal(number)
        base.wait_for_zero("shutting down")
        assert base.process.wait(60) == 0
        base = Base(robot, target_timeout=3.0 if number == signal.SIGHUP else 30)

    base.set_off()
    robot.process.kill()
    robot.process = base.process  # the one that must now live
    base.wait_for_zero("without the target for 3 s")


def test_a_drone_needs_its_gimbals_angle_and_uses_it(robot):
    drone = {"vehicle": "drone", "stamped": True, "allow_climb": True, "height": 0.5}
    base = Base(robot, TwistStamped, camera_motion="gimbal", **drone)
    gimbal = robot.node.create_publisher(QuaternionStamped, "gimbal", 5)
    point(robot)
    robot.film(lambda: "gimbal input" in base.enable().message, still=True)

    def looking_down_and_right(_):
        angle, half = QuaternionStamped(), math.radians(15)
        angle.header.stamp, turn = robot.stamp_of(0), angle.quaternion
        sin, cos = math.sin(half), math.cos(half)
        turn.x, turn.y, turn.z, turn.w = sin * sin, sin * cos, -sin * cos, cos * cos
        gimbal.publish(angle)
        return robot.scene.frame(0)

    base.set_off(looking_down_and_right)
    assert base.commands[-1].header.frame_id == "base_link"
    assert base.last.angular.z < 0 > base.last.linear.z  # it is 2 m over the target
    base.wait_for_zero("gimbal input", lambda _: robot.scene.frame(0))


def test_a_bad_parameter_stops_it_from_starting(start_robot):
    robot = start_robot(tracker="csrt")
    assert robot.start_node("follower_node", distance=0.5, max_sped=1).wait(60) == 1
    assert "distance (0.5) must be over min_range (1)" in robot.log.read_text()
    assert "max_sped does not exist" in robot.log.read_text()

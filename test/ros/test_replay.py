"""The node's side of replay.launch.py: a player with a /clock, and no service call."""

import pytest
from rosgraph_msgs.msg import Clock

from robot import box_of, stamp_of, step_of
from stct_ros.media.frames import nanoseconds
from stct_ros.trackers import Box

TARGET_STEP = 2000  # later than any frame that is sent while DDS connects


def place(step):
    return Box(100 + 8 * (step - TARGET_STEP), 90, 48, 48)


@pytest.fixture
def player(start_robot):
    robot = start_robot(
        tracker="csrt",
        use_sim_time="true",
        initial_box=place(TARGET_STEP),
        initial_stamp=f"{nanoseconds(stamp_of(TARGET_STEP)) / 1e9:.6f}",
    )
    robot.start_camera()
    assert f"reading {robot.camera.topic_name}, reliable" in robot.log.read_text()  # its cue
    return robot


def play(robot, steps):
    clock = robot.node.create_publisher(Clock, "/clock", 1)
    for step in steps:
        robot.step = step - 1
        clock.publish(Clock(clock=stamp_of(step)))
        robot.show(robot.scene.draw(place(step)))


def test_it_starts_on_the_frame_with_the_stamp(player):
    play(player, range(TARGET_STEP - 3, TARGET_STEP + 10))
    player.wait(lambda: player.detections and step_of(player.detections[-1]) == player.step)
    assert step_of(player.detections[0]) >= TARGET_STEP
    for it in player.detections:  # a start on a neighbouring frame would leave it 8 px off
        assert box_of(it).centre == pytest.approx(place(step_of(it)).centre, abs=3)


def test_it_never_starts_on_another_frame(player):
    play(player, [TARGET_STEP - 1, TARGET_STEP + 1, TARGET_STEP + 2])
    assert player.status.state == "IDLE"
    assert "no image had the stamp 200.000000; the next has 200.050000" in player.status.reason
    assert not player.detections

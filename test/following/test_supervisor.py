"""Each safety rule of the follower, on simulated clocks."""

import math
from itertools import product

import numpy as np
import pytest

from stct_ros.following.control import STOP
from stct_ros.following.health import InputHealth, InputState
from stct_ros.following.measurement import RangeMeasurement, RangeSource, TargetObservation
from stct_ros.following.parameters import FollowerParameters
from stct_ros.following.reasons import FollowerError, FollowerState, Reason, ReasonCode
from stct_ros.following.supervisor import FollowerSupervisor

PERIOD = 0.02
DEPTH, HEIGHT = RangeSource.DEPTH, RangeSource.TARGET_HEIGHT
NOT_VISIBLE = Reason(ReasonCode.TARGET_NOT_VISIBLE, "the tracker is UNCERTAIN")
FAULT_STATES = [state for state in InputState if state.name not in ("OK", "FROZEN")]


def compute_size(distance):
    return 250 / distance, 500 / distance


class FollowerFixture:
    def __init__(self, **values):
        self.commands, self.steady_time, self.ros_time = [], 0.0, 1000.0
        self.supervisor = FollowerSupervisor(
            FollowerParameters(**values),
            self.commands.append,
            lambda: self.steady_time,
            lambda: self.ros_time,
        )
        self.supervisor.set_target_id("1")

    @property
    def code(self):
        return self.supervisor.reason.code

    def observe(self, meters=5.0, size=(50, 100), age=0.05, direction=(1, 0.1, 0), **fields):
        direction, source = np.array(direction, float), fields.pop("source", DEPTH)
        measurement = meters and RangeMeasurement.from_slant_range(meters, 0.0, direction, source)
        self.supervisor.on_observation(
            TargetObservation(self.ros_time - age, direction, size, measurement, **fields)
        )

    def advance_time(self, duration, on_step=lambda: None, clock_rate=1):
        for _ in range(round(duration / PERIOD)):
            self.steady_time += PERIOD
            self.ros_time += clock_rate * PERIOD
            on_step()
            self.supervisor.step()

    def observe_for(self, duration, *arguments, **fields):
        self.advance_time(duration, lambda: self.observe(*arguments, **fields))

    def enable_at(self, *arguments, **fields):
        self.observe_for(0.5, *arguments, **fields)
        self.supervisor.enable()
        return self

    def reach_full_speed(self, page=""):
        self.observe()
        self.supervisor.enable(page)
        self.advance_time(2, lambda: (self.observe(), self.supervisor.on_heartbeat(page)))
        assert self.commands[-1].forward == self.supervisor.parameters.max_speed
        return self

    def approach_target(self, distance, read_depth, duration=15):
        """Drive at a standing target, whose box is true. Return the final true distance."""
        self.enable_at(read_depth(distance), compute_size(distance))
        for _ in range(round(duration / PERIOD)):
            self.observe_for(PERIOD, read_depth(distance), compute_size(distance))
            distance -= self.commands[-1].forward * PERIOD
        return distance

    def set_input(self, name, state=InputState.OK, unchanged_seconds=0.0):
        health = InputHealth(name, f"/{name}", unchanged_seconds=unchanged_seconds)
        self.supervisor.set_inputs([health.with_state(state, "a defect")])

    def assert_stays_disabled(self, code):
        assert (self.commands[-1], self.supervisor.state) == (STOP, FollowerState.OFF)
        assert self.code is code
        self.commands.clear()
        self.advance_time(1, lambda: (self.observe(), self.supervisor.on_heartbeat("page")))
        self.supervisor.reject_target(NOT_VISIBLE)
        self.supervisor.disable(ReasonCode.STOP_REQUESTED, "again")
        assert self.commands == []


@pytest.fixture
def moving():
    return FollowerFixture().reach_full_speed()


def test_follower_starts_disabled_and_sends_nothing():
    follower = FollowerFixture()
    follower.observe_for(1)
    assert (follower.commands, follower.supervisor.enabled) == ([], False)


def test_enabling_is_refused_unless_the_target_is_visible_now():
    follower = FollowerFixture()
    with pytest.raises(FollowerError, match="has not been seen"):
        follower.supervisor.enable()
    follower.observe()
    with pytest.raises(FollowerError, match="the target has changed"):
        follower.supervisor.enable("page", "0")
    follower.advance_time(0.4)
    with pytest.raises(FollowerError, match="fallen silent"):
        follower.supervisor.enable()


def test_loss_gives_zero_at_once_and_following_resumes_after_a_short_one(moving):
    moving.supervisor.reject_target(NOT_VISIBLE, moving.ros_time)
    assert moving.commands[-1] == STOP  # before any step
    moving.observe(age=0.01)  # an earlier frame that arrives late
    moving.advance_time(2.8)
    assert set(moving.commands[-141:]) == {STOP}
    assert moving.supervisor.state is FollowerState.HALTED
    moving.observe_for(PERIOD)
    assert moving.commands[-1].forward == pytest.approx(0.5 * PERIOD)


@pytest.mark.parametrize("clock_rate", [1, 0], ids=["real time", "paused simulation"])
def test_dead_tracker_gives_zero_within_input_timeout(moving, clock_rate):
    moving.advance_time(0.2, clock_rate=clock_rate)
    assert moving.commands[-1] != STOP
    moving.advance_time(0.12, clock_rate=clock_rate)
    assert moving.commands[-1] == STOP


def test_repeated_stamp_is_not_fresh(moving):
    moving.advance_time(0.32, moving.observe, clock_rate=0)
    assert moving.commands[-1] == STOP


@pytest.mark.parametrize(
    ("age", "code"),
    [(0.31, "INPUT_FAULT"), (-0.31, "CLOCK_MISMATCH"), (1000, "CLOCK_MISMATCH")],
)
def test_observation_of_the_wrong_age_gives_zero(moving, age, code):
    moving.observe(age=age)
    assert (moving.commands[-1], moving.code.name) == (STOP, code)


def test_follower_is_disabled_after_target_timeout(moving):
    moving.advance_time(3.02)
    moving.assert_stays_disabled(ReasonCode.TARGET_TIMEOUT)
    moving.advance_time(PERIOD)
    moving.reach_full_speed()


@pytest.mark.parametrize(
    ("clock", "code"), [("steady_time", "TARGET_TIMEOUT"), ("ros_time", "CLOCK_MISMATCH")]
)
def test_gap_on_either_clock_disables_follower(moving, clock, code):
    setattr(moving, clock, getattr(moving, clock) + 4)
    moving.observe()
    moving.assert_stays_disabled(ReasonCode[code])


@pytest.mark.parametrize("target_id", ["2", ""])
def test_changed_target_disables_follower(moving, target_id):
    moving.supervisor.set_target_id(target_id)
    moving.assert_stays_disabled(ReasonCode.TARGET_CHANGED)


def test_only_the_enabling_pages_heartbeat_counts():
    follower = FollowerFixture().reach_full_speed("page")
    follower.advance_time(1.02, lambda: (follower.observe(), follower.supervisor.on_heartbeat("x")))
    follower.assert_stays_disabled(ReasonCode.HEARTBEAT_TIMEOUT)


def test_heartbeat_timeout_is_attributed_to_a_stopped_camera():
    follower = FollowerFixture().reach_full_speed("page")
    follower.advance_time(1.2)
    follower.set_input("image", InputState.STALE)
    follower.advance_time(PERIOD)
    follower.set_input("image")
    assert "image input /image" in follower.supervisor.reason.text
    follower.assert_stays_disabled(ReasonCode.INPUT_FAULT)


@pytest.mark.parametrize(
    "fields", [{"meters": math.nan}, {"size": (0, 9)}, {"meters": None, "direction": (0, 0, 0)}]
)
def test_invalid_observation_is_refused(fields):
    with pytest.raises(ValueError, match="zero or not finite"):
        FollowerFixture().observe(**fields)


@pytest.mark.parametrize("state", FAULT_STATES)
@pytest.mark.parametrize("name", ["cmd_vel", "image", "tracker", "imu", "gimbal", "depth"])
def test_faulty_input_stops_the_robot_and_then_disables_it(moving, name, state):
    moving.set_input(name, state)
    moving.observe_for(PERIOD)
    assert (moving.commands[-1], moving.supervisor.state) == (STOP, FollowerState.HALTED)
    assert f"/{name}" in moving.supervisor.reason.text
    moving.observe_for(3.1)
    with pytest.raises(FollowerError, match=f"/{name}"):
        moving.supervisor.enable()
    moving.set_input(name)
    moving.assert_stays_disabled(ReasonCode.INPUT_FAULT)


@pytest.mark.parametrize(("name", "source"), [("target", DEPTH), ("depth", HEIGHT)])
def test_faulty_input_that_is_not_steered_by_does_not_stop_the_robot(moving, name, source):
    moving.set_input(name, InputState.MISSING)
    moving.observe_for(0.5, source=source)
    assert moving.commands[-1].forward == 0.5


def repeat_content(follower, name, duration):
    start_time = follower.steady_time

    def on_step():
        follower.set_input(name, unchanged_seconds=follower.steady_time - start_time)
        follower.observe()

    follower.advance_time(duration, on_step)


@pytest.mark.parametrize("name", ["image", "depth", "imu"])
def test_frozen_input_stops_a_moving_robot_until_it_changes(moving, name):
    repeat_content(moving, name, 2)
    assert set(moving.commands[-round(1.64 / PERIOD) :]) == {STOP}
    assert [health.state for health in moving.supervisor.inputs] == [InputState.FROZEN]
    moving.set_input(name)
    moving.observe_for(0.1)
    assert moving.commands[-1].forward > 0


def test_still_simulator_can_start_but_a_frozen_camera_moves_it_only_centimeters():
    follower = FollowerFixture()
    follower.set_input("image", InputState.FROZEN, unchanged_seconds=60)
    follower.enable_at().observe_for(0.2)
    assert follower.commands[-1].forward > 0
    follower.observe_for(2)
    assert set(follower.commands[round(0.4 / PERIOD) :]) == {STOP}
    assert sum(command.forward for command in follower.commands) * PERIOD < 0.04


def test_unchanged_image_does_not_halt_a_robot_at_rest():
    follower = FollowerFixture(distance=5)
    follower.set_input("image", InputState.FROZEN, unchanged_seconds=60)
    follower.enable_at(direction=(1, 0, 0)).observe_for(5, direction=(1, 0, 0))
    assert follower.supervisor.state is FollowerState.DRIVING


def test_without_a_range_the_robot_only_turns():
    follower = FollowerFixture(vehicle="drone", allow_reverse=True, allow_climb=True)
    follower.enable_at(None)
    for size in ((45, 90), (40, 80), (60, 120)):
        follower.observe_for(2, None, size, direction=(1, 0.1, -0.2))
    assert {(command.forward, command.climb) for command in follower.commands} == {(0, 0)}
    assert follower.commands[-1].turn > 0
    assert follower.supervisor.state is FollowerState.TURNING
    assert follower.code is ReasonCode.NO_RANGE


def test_follow_by_size_keeps_the_first_size():
    follower = FollowerFixture(allow_reverse=True, follow_by_size=True).enable_at(None)
    for size, sign in (((50, 100), 0), ((20, 100), 0), ((45, 90), 1), ((60, 120), -1)):
        follower.observe_for(3, None, size)
        assert np.sign(follower.commands[-1].forward) == sign
    assert follower.supervisor.range.source is RangeSource.BOX_SIZE


def test_box_size_bridges_only_a_brief_gap_in_the_range(moving):
    moving.observe_for(0.2, None)
    assert moving.commands[-1].forward == 0.5
    moving.observe_for(0.08, None)
    assert (moving.commands[-1].forward, moving.code) == (0, ReasonCode.NO_RANGE)


def test_box_size_guards_min_range_during_that_gap(moving):
    moving.observe_for(PERIOD, None, (300, 600))
    assert moving.commands[-1].forward == 0


def test_too_close_stops_forward_motion_even_with_follow_by_size():
    follower = FollowerFixture(follow_by_size=True).reach_full_speed()
    follower.observe_for(PERIOD, None, too_close=True)
    assert (follower.commands[-1].forward, follower.code) == (0, ReasonCode.TOO_CLOSE)


def test_true_depth_brings_the_robot_to_its_distance():
    follower = FollowerFixture()
    assert follower.approach_target(5, lambda meters: meters) == pytest.approx(2, abs=0.15)
    assert follower.code is ReasonCode.NONE


@pytest.mark.parametrize(
    "read_depth",
    [
        pytest.param(lambda meters: 1000 * meters, id="millimeters"),
        pytest.param(lambda meters: 100 * meters, id="centimeters"),
        pytest.param(lambda meters: 10 * meters, id="tenths of a millimeter"),
        pytest.param(lambda meters: 3.0, id="constant"),
        pytest.param(lambda meters: meters + (meters < 2.9), id="a wall that takes over"),
    ],
)
def test_wrong_depth_does_not_bring_the_robot_inside_min_range(read_depth):
    follower = FollowerFixture()
    assert follower.approach_target(3, read_depth) > 1
    assert follower.code in (ReasonCode.RANGE_CONFLICT, ReasonCode.NO_RANGE)


def test_nearer_range_counts_when_the_box_grows_and_the_depth_does_not(moving):
    moving.observe_for(0.1, 5.0, (150, 300))
    assert moving.code is ReasonCode.RANGE_CONFLICT
    assert moving.supervisor.range.slant_range == pytest.approx(5 / 3)
    moving.observe_for(0.1)
    assert moving.code is ReasonCode.NONE


def test_target_that_was_selected_while_clipped_causes_no_conflict():
    follower = FollowerFixture().enable_at(0.8, (250 / 0.8, 240), clipped=(False, True))
    for distance in np.arange(0.8, 4, 0.02):
        follower.observe_for(PERIOD, distance, compute_size(distance))
    assert (follower.code, follower.commands[-1].forward) == (ReasonCode.NONE, 0.5)


def test_target_that_walks_at_a_driving_robot_causes_no_conflict():
    follower = FollowerFixture().enable_at(9.0, compute_size(9))
    for distance in np.arange(9, 3, -2.5 * PERIOD):
        follower.observe_for(PERIOD, distance, compute_size(distance))
        assert follower.code is ReasonCode.NONE


@pytest.mark.parametrize(
    ("source", "duration", "width_factor"),
    [
        *product([HEIGHT, None], [PERIOD, 0.2], [1, 2 / 3]),
        (HEIGHT, 2, 1),
        (None, 2, 1),
    ],
)
def test_partial_occlusion_does_not_accelerate_the_robot(source, duration, width_factor):
    follower = FollowerFixture(follow_by_size=source is None)
    fields = {"direction": (1, 0, 0), "source": source}
    follower.enable_at(source and 2.0, **fields)
    for progress in (*np.arange(PERIOD, duration, PERIOD) / duration, *[1] * 100):
        size = 50 * (1 + (width_factor - 1) * progress), 100 * (1 - progress / 3)
        follower.observe_for(PERIOD, source and 200 / size[1], size, **fields)
    assert sum(command.forward for command in follower.commands) * PERIOD < 0.01


def test_box_may_shrink_back_after_merging_with_a_nearer_distractor():
    follower = FollowerFixture().enable_at(3.6, (53, 158), source=HEIGHT)
    follower.observe_for(1, 3.2, (85, 184), source=HEIGHT)
    follower.observe_for(0.2, 4.5, (42, 133), source=HEIGHT)
    assert (follower.code, follower.commands[-1].forward > 0) == (ReasonCode.NONE, True)


def test_drone_keeps_its_initial_height_and_level_distance():
    follower = FollowerFixture(vehicle="drone", allow_climb=True, distance=4)
    follower.enable_at(5, direction=(4, 0, -3)).observe_for(1, 5, direction=(4, 0, -3))
    assert follower.commands[-1] == pytest.approx(STOP)
    follower.observe_for(1, 20**0.5, direction=(4, 0, -2))  # the target walks uphill
    assert follower.commands[-1][:3] == pytest.approx((0, 0, 0.5))


def test_box_that_jumps_to_the_background_is_not_followed(moving):
    distractor = (12.0, (21, 42))
    moving.observe_for(PERIOD, *distractor)
    assert (moving.commands[-1], moving.code) == (STOP, ReasonCode.RANGE_JUMP)
    moving.observe_for(1, 6.0, (42, 83))
    assert moving.commands[-1].forward > 0
    moving.commands.clear()
    moving.observe_for(3.1, *distractor)
    assert (set(moving.commands), moving.supervisor.enabled) == ({STOP}, False)
    moving.enable_at(*distractor).observe_for(1, *distractor)  # the operator confirms it
    assert moving.commands[-1].forward > 0


def test_depth_that_jumps_alone_is_skipped_only_briefly(moving):
    resting = FollowerFixture(distance=5.5).enable_at()
    for follower in (resting, moving):
        follower.observe_for(0.2, 30.0)
    assert (resting.commands[-1].forward, moving.commands[-1].forward) == (0, 0.5)
    assert resting.code is ReasonCode.NONE
    moving.observe_for(0.2, 30.0)
    assert moving.commands[-1] == STOP


def test_target_may_have_receded_while_it_was_occluded(moving):
    moving.advance_time(2)
    moving.observe_for(0.2, 10.0, (25, 50))
    assert moving.commands[-1].forward > 0


def test_box_that_shrinks_where_there_is_no_depth_is_not_followed(moving):
    moving.observe_for(3 * PERIOD, 3.0, (30, 80))  # on the occluder
    for height in (65, 50, 40):
        moving.observe_for(3 * PERIOD, None, (0.3 * height, height))
    moving.commands.clear()
    moving.observe_for(3.1, None, (10, 35))
    assert (set(moving.commands), moving.supervisor.enabled) == ({STOP}, False)

"""Matching depth to frames, with the order of arrival in the test's hands."""

import time
from types import SimpleNamespace

import numpy as np
import pytest

from cameras import calibration
from stct_ros.ros import depth_buffer
from stct_ros.ros.frames import CameraFrame, Take
from stct_ros.ros.locator import Locator
from stct_ros.ros.reports import Counts, Report, Target
from stct_ros.ros.settings import NodeParameters
from stct_ros.trackers import Box, Estimate, State

BOX, IMAGE = Box(70, 40, 20, 40), np.zeros((120, 160, 3), np.uint8)
TARGET = Target("1", "", "csrt", BOX)
K = [[100, 0, 79.5], [0, 100, 59.5], [0, 0, 1]]


def header(milliseconds, frame_id="optical"):
    stamp = SimpleNamespace(sec=milliseconds and 50, nanosec=milliseconds * 10**6)
    return SimpleNamespace(stamp=stamp, frame_id=frame_id)


class Bench:
    def __init__(self, **values):
        self.out = []
        rules = NodeParameters(**{"depth_wait": 1.0} | values)
        self.locator = Locator(rules, lambda report, _: self.out.append(report))
        self.locator.add_info(calibration(K, (160, 120), header=header(0)))

    def depth(self, at, metres, frame_id="optical"):
        data = np.full((120, 160), metres, np.float32).tobytes()
        layout = {"width": 160, "height": 120, "step": 640, "encoding": "32FC1", "is_bigendian": 0}
        self.locator.add_depth(SimpleNamespace(header=header(at, frame_id), data=data, **layout))

    def frame(self, at, state=State.TRACKING, target=TARGET, waited=0):
        message = SimpleNamespace(header=header(at))
        frame = CameraFrame(message, at, time.monotonic() - waited, at / 1000, Take())
        self.locator.offer(
            Report(state.name, "", target, Estimate(BOX, 1, state), frame, IMAGE), Counts()
        )

    @property
    def ranges(self):
        return [it.location.position and it.location.position.point[2] for it in self.out]


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    monkeypatch.setattr(depth_buffer, "STOPPED_SECONDS", 60)


def test_each_frame_gets_its_own_depth_whether_that_comes_early_or_late():
    bench = Bench()
    for at, metres in ((100, 1), (133, 2), (166, 3)):
        bench.depth(at, metres)
    for at in (133, 200, 233):
        bench.frame(at)
    assert bench.ranges == [2]
    bench.depth(201, 4)
    bench.depth(232, 5)
    assert bench.ranges == [2, 4, 5]


def test_a_frame_does_not_wait_for_depth_that_is_not_due_or_overdue():
    bench = Bench()
    bench.depth(100, 1)
    bench.depth(300, 2)
    bench.frame(400)  # half way to the next of a slow depth camera
    bench.frame(500, waited=2)
    assert bench.ranges == [None, None]
    assert all(it.location.outline is not None and it.location.fault for it in bench.out)


def test_a_loss_is_never_held_up_and_a_replaced_target_is_never_published():
    bench = Bench()
    bench.depth(100, 1)
    bench.frame(200)
    bench.frame(233, State.UNCERTAIN)
    assert [it.state for it in bench.out] == ["TRACKING", "UNCERTAIN"]
    assert bench.out[1].location.outline is None
    bench.frame(266)
    bench.locator.offer(Report("IDLE", "cleared"), Counts())
    assert [it.state for it in bench.out[2:]] == ["IDLE"]


@pytest.mark.parametrize(
    ("at", "frame_id", "text"), [(100, "depth_optical", "not aligned"), (0, "optical", "are zero")]
)
def test_depth_that_may_show_something_else_gives_no_pose(at, frame_id, text):
    bench = Bench()
    bench.depth(at, 2, frame_id)
    bench.frame(at)
    assert bench.ranges == [None]
    assert text in bench.locator.latest.problem


def test_the_height_stands_in_for_depth_and_the_field_of_view_for_a_calibration():
    bench = Bench(target_height=1.6, field_of_view=90)
    bench.depth(100, np.nan)
    bench.frame(100)
    bench.locator.add_info(calibration(np.zeros(9), (160, 120), header=header(0)))
    bench.frame(100)
    assert bench.ranges == pytest.approx([4, 3.2])
    assert "the pose is from target_height" in bench.locator.latest.problem


@pytest.mark.parametrize(
    "matrix",
    [
        np.eye(3),
        [[100, 0, 0], [0, 100, 0], [0, 0, 1]],
        [[0.6, 0, 0.5], [0, 0.8, 0.5], [0, 0, 1]],
        [[3.6, 0, 80], [0, 3.6, 60], [0, 0, 1]],
        [[400, 0, 320], [0, 400, 240], [0, 0, 1]],
    ],
    ids=["identity", "zero center", "normalized", "millimeters", "another resolution"],
)
@pytest.mark.parametrize("field_of_view", [0, 90])
def test_placeholder_calibration_counts_as_uncalibrated(matrix, field_of_view):
    bench = Bench(field_of_view=field_of_view)
    bench.locator.add_info(calibration(matrix, (160, 120), header=header(0)))
    bench.frame(100)
    if field_of_view:
        assert bench.out[0].location.outline.bearing == pytest.approx([0, 0, 1])
        assert bench.locator.calibration_error is None
    else:
        assert bench.out[0].location.outline is None
        assert "uncalibrated" in str(bench.locator.calibration_error)


def test_depth_far_beyond_the_range_from_height_is_not_used():
    bench = Bench(target_height=1.6)
    bench.depth(100, 40)
    bench.frame(100)
    assert bench.ranges == pytest.approx([4])
    assert bench.locator.latest.fault


def test_too_close_depth_is_not_replaced_by_the_range_from_height():
    bench = Bench(target_height=1.6)
    bench.depth(100, -np.inf)
    bench.frame(100)
    assert (bench.ranges, bench.locator.latest.range_source.name) == ([None], "TOO_CLOSE")


def test_a_moving_region_of_interest_is_taken_from_the_frames_own_camera_info():
    bench = Bench()
    for at, left in ((100, 100), (133, 0)):
        roi = left, 0, 160, 120
        bench.locator.add_info(calibration(K, (640, 480), roi=roi, header=header(at)))
    bench.frame(100)
    assert bench.out[0].location.outline.bearing == pytest.approx([0.5**0.5, 0, 0.5**0.5])

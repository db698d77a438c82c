"""The state machine, parameters and checks that every tracker shares."""

import math
import sys
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest

from stct_ros.trackers import (
    Box,
    Sighting,
    State,
    Tracker,
    TrackerParameters,
    create_tracker,
    parameter,
    tracker_names,
)
from stct_ros.trackers.registry import default_parameters
from stct_ros.trackers.states import StateMachine
from support import Scene

IMAGE, BOX = Scene().frame(0), Scene().box(0)


@dataclass(frozen=True)
class ScriptedParameters(TrackerParameters):
    size: int = parameter(3, "Not live.", (1, 9))


class Scripted(Tracker):
    """Scores what it is told to."""

    parameters_type = ScriptedParameters
    score, jumped = 1.0, False

    def _start(self, image, box):
        self.box = box

    def _look(self, image, state, seconds):
        return Sighting(self.box, self.score, jumped=self.jumped)


@pytest.fixture
def tracker():
    tracker = Scripted(ScriptedParameters(doubt_threshold=0.3, recover_threshold=0.6))
    tracker.init(IMAGE, BOX, stamp=10.0)
    return tracker


def states(tracker, scores, stamps=None):
    letters = ""
    for tracker.score, stamp in zip(scores, stamps or [None] * len(scores), strict=True):
        letters += tracker.update(IMAGE, stamp).state.name[0]
    return letters


def test_brief_doubt_ends_at_the_low_threshold(tracker):
    assert states(tracker, [0.9, 0.29, 0.1, 0.3]) == "TUUT"


def test_long_doubt_is_a_loss_that_only_strong_evidence_ends(tracker):
    stamps = [10.1, 10.5, 10.7, 10.8, 10.9, 11.0]
    assert states(tracker, [0.1, 0.1, 0.1, 0.59, 0.6, 0.4], stamps) == "UULLTT"


def test_weak_evidence_after_the_time_out_is_not_enough(tracker):
    assert states(tracker, [0.1, 0.4], [10.1, 15.0]) == "UL"


def test_hysteresis_keeps_doubt_until_the_confidence_has_really_risen(tracker):
    tracker.tune(tracker.parameters.changed({"hysteresis": 0.1}))
    assert states(tracker, [0.35, 0.29, 0.39, 0.41, 0.3]) == "TUUTT"


@pytest.mark.parametrize(
    ("scores", "jumps", "expected"),
    [
        ([1.0, 1.0], False, "LT"),
        ([0.68] * 5, False, "LLLLT"),
        ([0.7, 0.8, 0.55, 0.8], False, "LLLT"),  # a dip costs only its own depth
        ([0.7, 0.8, 0.0, 0.8, 0.8], False, "LLLLL"),
        ([1.0, 0.0] * 4, False, "L" * 8),
        ([1.0] * 8, True, "L" * 8),
    ],
)
def test_a_return_gathers_evidence_for_one_candidate(tracker, scores, jumps, expected):
    tracker.tune(tracker.parameters.changed({"recover_evidence": 0.015}))
    assert states(tracker, [0, 0], [11, 12]) == "UL"
    tracker.jumped = jumps
    assert states(tracker, scores, [12.1 + it / 10 for it in range(len(scores))]) == expected


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([0.28, 0.35], "UT"),
        ([0.0] * 5 + [0.4] * 5, "U" * 9 + "T"),
        ([0.0] * 5 + [0.9], "U" * 5 + "T"),
    ],
)
def test_the_deeper_the_doubt_the_more_it_takes_to_end_it(tracker, scores, expected):
    tracker.tune(tracker.parameters.changed({"recover_evidence": 0.015}))
    assert states(tracker, scores) == expected


def test_a_jump_is_doubted_even_over_the_threshold(tracker):
    tracker.tune(tracker.parameters.changed({"recover_evidence": 0.015}))
    tracker.jumped = True
    assert states(tracker, [0.4]) == "U"
    tracker.jumped = False
    assert states(tracker, [0.4, 0.9]) == "UT"


@pytest.mark.parametrize("frame_rate", [1, 15, 30, 120])
@pytest.mark.parametrize("recover_evidence", [0, 0.015])
@pytest.mark.parametrize("previous_score", [1.0, 0.29])
def test_jump_is_never_tracking_in_its_own_frame(frame_rate, recover_evidence, previous_score):
    machine = StateMachine()
    parameters = TrackerParameters(0.3, 0.3, doubt_timeout=5, recover_evidence=recover_evidence)
    machine.step(previous_score, 1 / frame_rate, parameters)
    assert machine.step(1.0, 1 / frame_rate, parameters, jumped=True) is State.UNCERTAIN
    states = [machine.step(1.0, 1 / frame_rate, parameters) for _ in range(3)]
    assert states[-1] is State.TRACKING


def test_one_frame_of_a_slow_camera_is_not_enough_evidence(tracker):
    tracker.tune(tracker.parameters.changed({"recover_evidence": 0.015}))
    assert states(tracker, [0, 0, 1, 1, 0, 0, 1], range(20, 90, 10)) == "ULLTULL"


@pytest.mark.parametrize("stamps", [None, [10.0] * 20, list(range(20, 0, -1))])
def test_the_time_out_runs_without_usable_stamps(tracker, stamps):
    letters = states(tracker, [0.0] * 20, stamps)
    assert letters[:15] == "U" * 15
    assert letters[-3:] == "LLL"


@pytest.mark.parametrize(("score", "confidence"), [(math.nan, 0), (math.inf, 0), (-1, 0), (3, 1)])
def test_confidence_is_between_0_and_1(tracker, score, confidence):
    tracker.score = score
    assert tracker.update(IMAGE).confidence == confidence


def test_a_blank_frame_is_never_tracked_whatever_the_score(tracker):
    estimate = tracker.update(np.full_like(IMAGE, (30, 60, 90)))
    assert (estimate.state, estimate.confidence) == (State.UNCERTAIN, 0)


@pytest.mark.parametrize(
    ("image", "reason"),
    [
        (None, "not NoneType"),
        (IMAGE[..., 0], r"not \(240, 320\) uint8"),
        (IMAGE / 255, "float64"),
        (IMAGE[:100], "320x100, but the target was set in one of 320x240"),
    ],
)
def test_a_bad_image_is_refused_and_the_target_kept(tracker, image, reason):
    with pytest.raises(ValueError, match=reason):
        tracker.update(image)
    assert tracker.update(IMAGE).state is State.TRACKING


def test_a_refused_target_keeps_the_old_one(tracker):
    with pytest.raises(ValueError, match="blank"):
        tracker.init(np.zeros((720, 1280, 3), np.uint8), (100, 100, 500, 10))
    assert tracker.update(IMAGE).box == BOX


def test_update_needs_init():
    with pytest.raises(RuntimeError, match="init"):
        Scripted(ScriptedParameters()).update(IMAGE)


def test_tuning_takes_only_live_parameters(tracker):
    tracker.tune(ScriptedParameters(doubt_threshold=0.1, size=5))
    assert (tracker.parameters.doubt_threshold, tracker.parameters.size) == (0.1, 3)


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ({"learners": 0}, "learners must be between 1 and 512, not 0"),
        ({"learners": 2.5}, "whole number"),
        ({"learners": True}, "whole number"),
        ({"masks": 1}, "true or false"),
        ({"eta": math.nan}, "must be a number"),
        ({"scale_layer": "conv9"}, "one of conv3_3, conv4_3"),
        ({"hidden_kernel": 4}, "odd"),
        ({"input_size": 100}, "multiple of 8"),
        ({"doubt_threshold": 0.9}, "must not be under doubt_threshold"),
        ({"lerners": 5}, "did you mean learners"),
        ({"device": "gpu"}, "auto, cpu, cuda or cuda:N"),
        ({"device": "cuda:63"}, "cuda:63 was asked for"),
    ],
)
def test_bad_parameters_are_refused_with_the_reason(values, reason):
    with pytest.raises(ValueError, match=reason):
        create_tracker("stct", **values)


def test_defaults_are_the_papers_where_docs_list_no_departure():
    it = default_parameters("stct")
    assert (it.learners, it.eta, it.epsilon, it.first_iterations) == (100, 0.2, 0.4, 50)
    assert (it.scales, it.min_scale, it.max_scale, it.update_iterations) == (11, 0.82, 1.21, 2)


def test_an_unknown_tracker_lists_the_known():
    with pytest.raises(ValueError, match="there are stct_fast, stct, cnn_pf, csrt, nano, vit"):
        create_tracker("kcf")


def test_another_package_adds_a_tracker(tmp_path, monkeypatch):
    metadata = tmp_path / "plugin-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: plugin\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[stct_ros.trackers]\nmine = plugin:Scripted\n")
    monkeypatch.setitem(sys.modules, "plugin", SimpleNamespace(Scripted=Scripted))
    monkeypatch.syspath_prepend(tmp_path)
    assert "mine" in tracker_names()
    tracker = create_tracker("mine", size=7)
    assert (type(tracker), tracker.parameters.size) == (Scripted, 7)
    assert tracker.init(IMAGE, [1, 2, 30, 40]).box == Box(1, 2, 30, 40)

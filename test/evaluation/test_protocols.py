"""Which frames each protocol shows, which boxes it starts on, and what it makes of the answers."""

import itertools
import math
from types import SimpleNamespace

import numpy as np
import pytest

from scripted import Scripted, loaded, numbered
from stct_ros.evaluation import driving, metrics
from stct_ros.evaluation.driving import run_trial
from stct_ros.evaluation.protocols import plan_trials

STILL = (40, 30, 30, 20)


def sequence_of(folder, count, absent=(), line=None):
    lines = line and ["NaN,NaN,NaN,NaN" if it in absent else line for it in range(count)]
    return loaded(numbered(folder / "a", range(count), absent, lines=lines))["a"]


def still(folder, count, absent=()):
    return sequence_of(folder, count, absent, "41,31,30,20")


def played(trial):
    frames = [(it.read(), it.stamp) for it in trial.shots()]
    assert {image.shape for image, _ in frames} == {(120, 160, 3)}
    periods = np.diff([stamp for _, stamp in frames]) * 30
    return [int(image.max()) for image, _ in frames], periods, trial.truth.boxes[:, 0]


@pytest.mark.parametrize(
    ("protocol", "expected", "period"),
    [
        ("ope", range(12), 1),
        ("middle", range(5, 12), 1),
        ("backwards", range(10, -1, -1), 1),
        ("third", range(0, 12, 3), 3),
    ],
)
def test_frames_stamps_and_truth_stay_together(tmp_path, protocol, expected, period):
    (trial,) = plan_trials(protocol, sequence_of(tmp_path, 12, absent=(6, 7, 11)))
    numbers, periods, xs = played(trial)
    assert numbers == list(expected)
    assert trial.box.x == expected[0]
    assert periods == pytest.approx(period)
    np.testing.assert_equal(xs, [math.nan if it in (6, 7, 11) else it for it in expected])


def test_a_cut_away_shows_another_sequence_and_returns_later(tmp_path):
    other = loaded(numbered(tmp_path / "b", range(200, 240), size=(8, 8)))["b"]
    sequence = sequence_of(tmp_path, 100)
    numbers, periods, xs = played(plan_trials("cutaway", sequence, unrelated=other)[0])
    assert numbers == [*range(30), *range(200, 240), *range(200, 220), *range(50, 80)]
    assert periods == pytest.approx(1)
    np.testing.assert_equal(xs, [*range(30), *[math.nan] * 60, *range(50, 80)])
    assert sequence.truth.visible.all()


def test_a_cut_away_needs_enough_frames(tmp_path):
    sequence = sequence_of(tmp_path, 59)
    with pytest.raises(ValueError, match="needs 60 frames, not 59"):
        plan_trials("cutaway", sequence, unrelated=sequence)


def test_tre_starts_as_otbs_toolkit_does(tmp_path):
    # Of 71 frames, 52 leave 20 or more. In MATLAB: [floor(1:52/19:52), 52].
    expected = [1, 3, 6, 9, 11, 14, 17, 20, 22, 25, 28, 31, 33, 36, 39, 42, 44, 47, 50, 52]
    trials = plan_trials("tre", sequence_of(tmp_path, 71))
    assert [it.span.start + 1 for it in trials] == expected
    assert all(it.box.x == it.span.start for it in trials)
    assert played(trials[-1])[0] == list(range(51, 71))


@pytest.mark.parametrize(("count", "absent", "starts"), [(12, (), [0]), (25, (2, 5), [0, 1, 3, 4])])
def test_tre_starts_only_where_the_target_is_and_never_twice(tmp_path, count, absent, starts):
    trials = plan_trials("tre", sequence_of(tmp_path, count, absent))
    assert [it.span.start for it in trials] == starts


def test_tre_pools_the_frames_of_its_runs(tmp_path):
    trials = plan_trials("tre", still(tmp_path, 21))
    gone = Scripted(lambda frame, start: (0, 0, 5, 5))
    runs = [it.judged(run_trial(it, gone)) for it in trials]
    assert metrics.accuracy(runs)["success"] == 2 / (21 + 20)  # only the given boxes


def test_sre_starts_on_twelve_boxes(tmp_path):
    trials = plan_trials("sre", sequence_of(tmp_path, 3, line="41,31,30,25"))
    shifts = [(37, 30, 30, 25), (43, 30, 30, 25), (40, 27, 30, 25), (40, 33, 30, 25)]
    corners = [(x, y, 33, 27.5) for y in (27.5, 30) for x in (37, 40)]
    scales = [
        (43, 32.5, 24, 20),
        (41.5, 31.25, 27, 22.5),
        (38.5, 28.75, 33, 27.5),
        (37, 27.5, 36, 30),
    ]
    np.testing.assert_allclose([it.box for it in trials], shifts + corners + scales)


def test_sre_undoes_a_scale_but_not_a_shift(tmp_path):
    trials = plan_trials("sre", still(tmp_path, 3))
    overlaps = [it.judged(run_trial(it, Scripted())).overlap for it in trials]
    np.testing.assert_allclose(overlaps[0], [1, 27 / 33, 27 / 33])
    np.testing.assert_allclose(overlaps[4], [1, 1 / 1.21, 1 / 1.21])
    np.testing.assert_allclose(overlaps[8:], 1)


def test_vot_restarts_five_frames_after_a_failure_worked_on_paper(tmp_path):
    def answer(frame, start):
        return {12: (70, 30, 30, 20), 37: (0, 0, 5, 5)}.get(
            frame, (40, 30, 15 + 15 * (frame > 20), 20)
        )

    (trial,), tracker = plan_trials("vot", still(tmp_path, 40)), Scripted(answer)
    track = run_trial(trial, tracker)
    assert tracker.calls == [(0, STILL), (17, STILL)]
    assert (track.failures, track.skipped) == ([12, 37], [13, 14, 15, 16, 38, 39])
    # Frames 10 and 11 count with 1/2, and 27 to 36 with 1.
    expected = {"accuracy": 11 / 12, "failures": 2, "robustness": math.exp(-5)}
    assert metrics.vot_figures([trial.judged(track)]) == pytest.approx(expected)


def test_vot_neither_fails_nor_restarts_while_the_target_is_absent(tmp_path):
    (trial,) = plan_trials("vot", still(tmp_path, 20, absent=(2, 9, 10)))
    track = run_trial(trial, Scripted(lambda frame, box: (0, 0, 5, 5) if frame in (2, 4) else box))
    assert (track.failures, track.starts) == ([4], [0, 11])


def test_a_box_that_is_not_finite_fails_its_trial(tmp_path):
    (trial,) = plan_trials("ope", still(tmp_path, 2))
    with pytest.raises(ValueError, match="box in frame 1 is nan,0,5,5"):
        run_trial(trial, Scripted(lambda *_: (math.nan, 0, 5, 5)))


def test_region_noise_is_bounded_seeded_and_differs_between_repeats(tmp_path):
    sequence = still(tmp_path, 1)

    def start(repeat):
        return run_trial(plan_trials("vot_noise", sequence, repeat)[0], Scripted()).boxes[0]

    boxes = np.array([start(it) for it in range(300)])
    assert start(7) == boxes[7].tolist()
    assert len(np.unique(boxes, axis=0)) == 300
    shifts = np.abs(boxes[:, :2] + boxes[:, 2:] / 2 - (55, 40)) / (30, 20)
    assert shifts.max(0) == pytest.approx(0.098, abs=0.002)
    # A tenth larger, and turned by 0.1 radians, which only widens the upright box.
    largest = 1.1 * np.array([[30, 20], [20, 30]]) @ (math.cos(0.1), math.sin(0.1))
    assert (boxes[:, 2:] <= largest).all()
    assert (boxes[:, 2:].max(0) > (34, 23.5)).all()
    assert (boxes[:, 2:].min(0) / (30, 20)) == pytest.approx(0.92, abs=0.02)


@pytest.mark.parametrize(
    ("periods", "seen", "answer_sources"),
    [
        (0.9, range(1, 9), range(9)),
        (1.0, range(1, 9), range(9)),
        (1.5, [1, 3, 5, 7], [0, 1, 0, 3, 1, 5, 3, 7, 5]),
        (2.5, [1, 4, 7], [0, 1, 0, 0, 4, 1, 1, 7, 4]),
    ],
)
def test_real_time_scores_a_skipped_frame_with_the_last_completed_answer(
    tmp_path, monkeypatch, periods, seen, answer_sources
):
    clock = itertools.count(0, periods / 30)
    monkeypatch.setattr(driving, "time", SimpleNamespace(perf_counter=clock.__next__))
    (trial,) = plan_trials("realtime", sequence_of(tmp_path, 9))
    tracker = Scripted(lambda frame, start: (frame, 0, 5, 5))
    run = trial.judged(run_trial(trial, tracker))
    assert tracker.seen == list(seen)
    assert run.boxes[:, 0].tolist() == list(answer_sources)
    assert metrics.skipped_share([run]) == (8 - len(seen)) / 9
    times = metrics.timing(*metrics.frame_times([run.track]))
    assert times["mean_ms"] == pytest.approx(1000 * periods / 30)

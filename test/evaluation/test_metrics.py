"""The figures, against cases worked on paper."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stct_ros.evaluation import metrics
from stct_ros.evaluation.geometry import corners_of, overlaps, polygon_overlap
from stct_ros.evaluation.tracks import Run, Track, spells
from stct_ros.evaluation.truth import Truth
from stct_ros.trackers import Box

ON, OFF, ABSENT = [0, 0, 10, 10], [50, 50, 10, 10], [math.nan] * 4
BOXES = st.tuples(st.integers(-5, 20), st.integers(-5, 20), st.integers(1, 20), st.integers(1, 20))


def run(boxes, letters, truth, confidences=(), unlabelled=()):
    names = {"T": "TRACKING", "U": "UNCERTAIN", "L": "LOST"}
    truth = Truth.of(truth)
    truth.labelled[list(unlabelled)] = False
    return Run.of(Track(boxes, list(confidences), [names[it] for it in letters]), truth)


@given(BOXES, BOXES)
def test_overlap_counts_pixels(first, second):
    a, b = (
        {(i, j) for i in range(x, x + w) for j in range(y, y + h)} for x, y, w, h in (first, second)
    )
    found = overlaps(np.array([first]), np.array([second]))[0]
    assert found == pytest.approx(len(a & b) / len(a | b))


@given(BOXES, BOXES, st.integers(0, 23), st.booleans())
def test_polygon_overlap_equals_shapelys(box, other, turn, mirrored):
    angle, corners = turn * math.pi / 12, corners_of(other)
    rotation = [[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]]
    corners = ((corners - corners.mean(0)) @ rotation + corners.mean(0)).round(3)
    shapely = pytest.importorskip("shapely")
    a, b = (shapely.Polygon(it) & shapely.box(0, 0, 30, 25) for it in (corners_of(box), corners))
    expected = (a & b).area / (a | b).area if a.area and b.area else 0
    found = polygon_overlap(Box(*box), corners[::-1] if mirrored else corners, (30, 25))
    assert found == pytest.approx(expected, abs=1e-9)


def test_scores_worked_on_paper():
    # Overlaps 1, 1/2, 1/3 and 0 pass 20, 10, 7 and 0 thresholds; errors are 0, 10, 20 and 50.
    boxes = [[0, 0, 40, 40], [0, 0, 20, 40], [20, 0, 40, 40], [30, 40, 40, 40], [0, 0, 1, 1]]
    figures = metrics.accuracy([run(boxes, "TTTTT", [[0, 0, 40, 40]] * 4 + [ABSENT])])
    expected = {"auc": 37 / 84, "precision": 0.75, "success": 0.25, "centre_error": 20}
    assert {key: figures[key] for key in expected} == pytest.approx(expected)


def test_a_frame_without_a_box_misses_every_threshold():
    figures = metrics.accuracy([run([ON, ABSENT], "TL", [ON, ON])])
    assert (figures["precision"], figures["success"], figures["centre_error"]) == (0.5, 0.5, 0)


def test_robot_figures_worked_on_paper():
    boxes, truth = [ON, ON, ON, OFF, OFF, ON, ON, ON], [ON] * 5 + [ABSENT] * 3
    figures = metrics.robot_figures([run(boxes, "TTUTLTUL", truth)])
    assert figures == pytest.approx({"missed": 2 / 5, "false_track": 2 / 8, "claimed": 3 / 5})


def test_a_frame_without_a_label_is_not_an_absent_target():
    partly = run([ON] * 4, "TTTT", [ON, ABSENT, ABSENT, ABSENT], unlabelled=(1, 2))
    assert metrics.robot_figures([partly])["false_track"] == 1 / 2


@pytest.mark.parametrize(
    ("last", "letters", "found"),
    [(ON, "L" * 5 + "T" * 5, 1), (ON, "U" * 6 + "T" * 4, 0), (OFF, "T" * 10, 0)],
)
def test_cut_away_figures_worked_on_paper(last, letters, found):
    truth = [ON] * 30 + [ABSENT] * 60 + [ON] * 30
    cut = run([ON] * 110 + [last] * 10, "T" * 36 + "L" * 54 + "T" * 20 + letters, truth)
    assert metrics.cut_away_figures([cut]) == {"cutaway_false_track": 0.1, "found_again": found}


def test_figures_that_need_no_truth():
    first = run([ON] * 8, "TTTTLLUL", [ABSENT] * 8, [1] * 4 + [0] * 4)
    second = run([ON, OFF, OFF, *[ON] * 5], "TTULTLTT", [ABSENT] * 8)
    expected = {"tracking": 0.5, "uncertain": 1 / 8, "lost": 3 / 8, "losses": 2, "confidence": 0.5}
    assert metrics.state_figures([first]) == expected
    assert spells(metrics.disagreement(first, [second])) == [(1, 2), (3, 4)]
    assert spells(metrics.disagreement(second, [first])) == [(1, 2), (4, 5), (7, 8)]


def test_calibration_leaves_out_the_given_first_box():
    sure = run([ON, ON, OFF, ON, ON], "TTTUL", [ON] * 4 + [ABSENT], [1, 1, 0.9, 0.34, 0.3])
    assert metrics.calibration(metrics.calibration_sums([sure])) == [
        {"frames": 2, "confidence": pytest.approx(0.32), "on_target": 0.5},
        {"frames": 2, "confidence": 0.95, "on_target": 0.5},
    ]


def test_times_are_pooled_and_first_frames_kept_apart():
    tracks = [Track(seconds=[2.0, 0.01, 0.01, 0.01]), Track(seconds=[4.0, 0.05])]
    times = metrics.timing(*metrics.frame_times(tracks))
    assert [times[it] for it in ("first_frame_ms", "mean_ms", "p50_ms")] == pytest.approx(
        [3000, 20, 10]
    )
    assert metrics.timing(*metrics.frame_times([Track(seconds=[1.0])]))["mean_ms"] is None

"""Which frames `stct eval` scores against which rows, and what it reports about that."""

import json
import re
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recordings import CAMERA, EPOCH, LAG, PERIOD, SCENE, BagMaker, seconds_of, write_bag
from stct_ros.cli.main import main
from stct_ros.evaluation.frame_index import load_index
from stct_ros.evaluation.matching import match_rows
from stct_ros.evaluation.protocols import plan_trials
from stct_ros.evaluation.recordings import Recording
from stct_ros.evaluation.report.story import format_offset
from stct_ros.evaluation.stamped import Stamped
from stct_ros.evaluation.stamped_csv import Row
from stct_ros.evaluation.store import load_track
from stct_ros.media.frames import BadImageError, Part, Shot
from stct_ros.trackers import State
from support import write_sequence, write_video

DISTANT_BOX = (10, 170, 48, 48)


@pytest.fixture(autouse=True)
def _change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_eval(*arguments, status=0):
    assert main(["eval", *map(str, arguments), "--tracker", "csrt"]) == status
    return None if status else json.loads(Path("results/scores.json").read_text())


def write_truth(stamps, steps=None):
    rows = zip(stamps, steps or range(len(stamps)), strict=True)
    lines = [f"{stamp:.6f},{SCENE.box(step)}\n" for stamp, step in rows]
    Path("truth.csv").write_text("stamp,x,y,w,h\n" + "".join(lines))
    return "--truth", "truth.csv"


def write_clip(frame_count=20):
    return write_video(Path("clip.mp4"), [SCENE.frame(step) for step in range(frame_count)], 10)


@pytest.mark.parametrize("range_options", [(), ("--end", 1.0), ("--start", 0.5, "--end", 1.5)])
def test_frame_numbers_as_stamps_are_an_error(capsys, range_options):
    run_eval(write_clip(), *write_truth(range(20)), *range_options, status=1)

    assert re.search(r"1\d of 20 stamps in truth.csv .* match no frame", capsys.readouterr().err)
    assert not Path("results/scores.json").exists()


@pytest.mark.parametrize("other_steps", [(-90, -80, -70), (70, 80, 90), (3, 4, 5), (-70, 4, 70)])
def test_mostly_unmatched_rows_are_an_error_wherever_they_fall(capsys, other_steps):
    bag = write_bag(Path("run"), [0, 1, 2, 6, 7])

    run_eval(bag, *write_truth([seconds_of(step) for step in (0, 1, *other_steps)]), status=1)

    assert "3 of 5 stamps in truth.csv" in capsys.readouterr().err


@pytest.mark.parametrize("is_bag", [True, False])
def test_short_range_of_a_labeled_recording_is_scored_without_warnings(is_bag):
    if is_bag:
        arguments = write_bag(Path("run"), range(20)), *write_truth([*map(seconds_of, range(20))])
        arguments += "--start", 0.4, "--end", 0.5
    else:
        arguments = write_clip(), *write_truth(np.arange(20) / 10), "--start", 0.8, "--end", 1.0

    scores = run_eval(*arguments)

    assert scores["trackers"]["csrt"]["labelled_frames"] == 3
    assert scores["notes"] == []


def test_results_mostly_outside_the_recording_are_an_error(capsys):
    write_truth(range(20))

    run_eval(write_clip(), "--box", SCENE.box(0), "--results", "truth.csv", status=1)

    assert "18 of 20 stamps in truth.csv" in capsys.readouterr().err


def test_every_output_states_the_labeled_frame_count(capsys):
    scores = run_eval(write_clip(8), *write_truth([0, 0.2, 0.5], [0, 2, 5]))

    summary = scores["trackers"]["csrt"]
    assert (summary["labelled_frames"], summary["frames"]) == (3, 8)
    assert re.search(r" labeled .*\n.* 3/8 ", capsys.readouterr().out)
    assert "8 frames, 3 labeled" in Path("results/report.html").read_text()


def test_truth_for_only_the_first_frame_gives_a_warning(capsys):
    run_eval(write_clip(4), *write_truth([0]))

    assert "warning: clip: only the first frame is labeled" in capsys.readouterr().err


@given(*[st.lists(st.integers(0, 40), min_size=1, max_size=15)] * 2)
def test_no_row_is_matched_twice(frame_ticks, row_ticks):
    frame_stamps = np.array(frame_ticks) / 100
    row_stamps = np.array([*row_ticks, frame_ticks[0]]) / 100
    rows = Stamped.of(
        "truth", [Row(stamp, [0, 0, 9, 9], 1, State.TRACKING) for stamp in row_stamps]
    )

    indices = match_rows(rows, frame_stamps)

    matched_indices = indices[indices >= 0]
    assert len(set(matched_indices)) == len(matched_indices)
    assert np.abs(row_stamps[matched_indices] - frame_stamps[indices >= 0]).max() <= 0.05
    assert set(row_stamps[matched_indices]) >= set(row_stamps) & set(frame_stamps)


@pytest.mark.parametrize("has_row_per_frame", [True, False])
def test_irregular_stamps_use_every_frame_and_each_row_once(has_row_per_frame):
    stamp_steps = [0, 1, 1, 4, 3, 9000, 6, 6.1, 8, 9]
    with BagMaker(Path("run")) as bag:
        for step, stamp_step in enumerate(stamp_steps):
            bag.image(step, stamp_step=stamp_step)
    steps = range(10) if has_row_per_frame else [0, 1, 3, 4, 6, 9]

    scores = run_eval("run", *write_truth([seconds_of(stamp_steps[step]) for step in steps], steps))

    summary = scores["trackers"]["csrt"]
    assert (summary["labelled_frames"], summary["frames"]) == (len(steps), 10)
    assert summary["success"] == 1


def test_images_with_equal_stamps_and_recording_times_keep_their_order(tmp_path):
    with BagMaker(Path("run")) as bag:
        for index, step in enumerate([0, 0, 0, 1, 1]):
            bag.image(step, np.full((16, 16, 3), index, np.uint8))
    footage = Recording("run", Path("run"), tmp_path / "out", box=SCENE.box(0)).load().footage

    assert [shot.read().max() for shot in footage.shots(2)] == [2, 3, 4]
    assert [shot.read().max() for shot in footage.picked([1, 4])] == [1, 4]


def test_skipped_bag_file_is_reported_on_every_run():
    bag = write_bag(Path("run"), range(3))
    (bag / "metadata.yaml").unlink()
    (bag / "run.mcap").rename(bag / "run_0.mcap")
    (bag / "run_1.mcap").touch()

    for _ in range(2):
        (note,) = run_eval(bag, "--box", SCENE.box(0))["notes"]
        assert "run_1.mcap (it is empty)" in note


def test_realtime_scores_a_dropped_frame_with_the_last_recorded_detection():
    with BagMaker(Path("run")) as bag:
        for step in range(6):
            bag.image(step)
            bag.detection("/truth", step, SCENE.box(0))
            if step in (0, 3):  # The wrong answer for frame 3 is recorded after the last frame.
                box = DISTANT_BOX if step else SCENE.box(0)
                bag.array("/robot", step, box, delay_steps=step)
    arguments = "run", "--truth", "/truth", "--results", "/robot", "--protocol"

    assert run_eval(*arguments, "realtime")["trackers"]["robot"]["missed"] == 1 / 6
    assert run_eval(*arguments, "ope")["trackers"]["robot"]["missed"] == 3 / 6


@pytest.mark.parametrize("protocol", ["backwards", "cutaway"])
def test_damaged_image_does_not_end_a_buffered_protocol(tmp_path, protocol):
    with BagMaker(Path("run")) as bag:
        for step in range(60):
            image = b"noise" if step == 5 else np.zeros((8, 8, 3), np.uint8)
            bag.image(step, image, f"{CAMERA}/compressed")
            bag.detection("/truth", step, (0, 0, 5, 5))
    sequence = Recording("run", Path("run"), tmp_path / "out", truth="/truth").load()
    (trial,) = plan_trials(
        protocol, sequence, unrelated=sequence if protocol == "cutaway" else None
    )

    damaged_indices = []
    for index, shot in enumerate(trial.shots()):
        try:
            shot.read()
        except BadImageError:
            damaged_indices.append(index)

    assert damaged_indices == ([54] if protocol == "backwards" else [5, 35])


@given(
    st.lists(st.integers(10, 10**6), min_size=1, max_size=8), st.sampled_from([1e6, 30.0, 29.97])
)
def test_formatted_offset_selects_its_frame(intervals, ticks_per_second):
    offsets = np.cumsum(intervals) / ticks_per_second
    for index, offset in enumerate(offsets):
        part = Part(float(format_offset(offsets, index).removesuffix(" s")))
        shots = (Shot(stamp, None) for stamp in offsets)

        assert next(part.select(shots, "video")).stamp == offset


def test_caption_time_is_the_time_that_stct_frame_takes():
    with BagMaker(Path("run")) as bag:  # The camera starts 1.0003 s after the recorder.
        chatter = bag.types.serialize_cdr(bag.new("std_msgs/String", ""), "std_msgs/msg/String")
        connection = bag.connection("/chatter", "std_msgs/msg/String")
        bag.writer.write(connection, EPOCH + LAG - 20 * PERIOD - 300_000, chatter)
        for step in range(10):
            bag.image(step)
            bag.detection("/truth", step, SCENE.box(step) if step < 7 else DISTANT_BOX)
    run_eval("run", "--truth", "/truth", "--start", 1.12)

    times = re.findall(r"<b>([\d.]+) s, stamp", Path("results/report.html").read_text())

    for time, step in zip(times, (3, 7), strict=True):
        assert main(["frame", "run", "--at", time]) == 0
        np.testing.assert_equal(cv2.imread("frame.png"), SCENE.frame(step))


def test_cache_of_the_wrong_shape_is_rebuilt():
    write_sequence(Path("data"), frames=2)
    arguments = "data/img", *write_truth([0, 1 / 30])
    expected_auc = run_eval(*arguments)["trackers"]["csrt"]["auc"]
    (index_path,), (track_path,) = Path().glob("results/stamps/*"), Path().glob("results/*/csrt/*")
    index, track = json.loads(index_path.read_text()), json.loads(track_path.read_text())["track"]

    for value in (None, 0.5, [[1]], {"0": 1}, [99.5]):
        for key in index:
            index_path.write_text(json.dumps(index | {key: value}))
            assert load_index(index_path) is None
        for key in track:
            track_path.write_text(json.dumps({"track": track | {key: value}}))
            assert load_track(track_path, 2) is None
    for content in (None, [1, 2], {"track": {}}, {"track": track | {"boxes": [[1, 2, 3, 4]]}}):
        for path in (index_path, track_path):
            path.write_text(json.dumps(content))
        assert run_eval(*arguments)["trackers"]["csrt"]["auc"] == expected_auc

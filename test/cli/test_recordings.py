"""`stct track`, `frame` and `eval` on a user's own recording."""

import csv
import json
import math
import re

import cv2
import numpy as np
import pytest

from recordings import CAMERA, SCENE, BagMaker, seconds_of, write_bag
from stct_ros.cli.main import main
from support import overlap, write_sequence, write_video

ELSEWHERE = (10, 170, 48, 48)
COMPRESSED = f"{CAMERA}/compressed"


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stct(*words, status=0):
    assert main(list(map(str, words))) == status


def scores(tmp_path, *words, status=0):
    stct("eval", *words, status=status)
    return json.loads((tmp_path / "results/scores.json").read_text())["trackers"]


def rows(file):
    return list(csv.DictReader(file.read_text().splitlines()))


def write_truth(file, boxes, stamp=lambda step: f"{seconds_of(step):.3f}"):
    lines = [",".join(map(str, (stamp(step), *box))) for step, box in boxes.items()]
    file.write_text("\n".join(["stamp,x,y,w,h", *lines]))
    return file


def test_a_saved_frame_is_the_one_that_a_part_starts_on(tmp_path, capsys):
    bag = write_bag(tmp_path / "run", range(12))
    stct("frame", bag, "--at", 0.18)
    np.testing.assert_equal(cv2.imread("frame.png"), SCENE.frame(4))
    assert f"stamp {seconds_of(4):.6f}" in capsys.readouterr().out
    part = "--start", 0.18, "--end", 0.45
    stct("track", bag, "--tracker", "csrt", "--box", SCENE.box(4), *part, "--out", "a.csv")
    found = rows(tmp_path / "a.csv")
    assert [it["stamp"] for it in found] == [f"{seconds_of(it):.6f}" for it in range(4, 10)]
    assert overlap([float(found[-1][it]) for it in "xywh"], SCENE.box(9)) > 0.8


def test_no_output_replaces_a_part_of_the_bag(tmp_path, capsys):
    bag = write_bag(tmp_path / "run")
    before = {it: it.read_bytes() for it in bag.iterdir()}
    for out in (*before, "run/"):
        stct("track", bag, "--tracker", "csrt", "--box", SCENE.box(0), "--out", out, status=1)
        assert "overwrite" in capsys.readouterr().err
    assert {it: it.read_bytes() for it in bag.iterdir()} == before


def test_a_damaged_image_is_never_reported_as_seen_and_costs_no_others(tmp_path, capsys):
    with BagMaker(tmp_path / "run") as bag:
        for step in range(5):
            bag.image(step, b"noise" if step == 2 else None, COMPRESSED)
    options = "run", "--tracker", "csrt", "--box", SCENE.box(0)
    stct("track", *options, "--out", "a.csv")
    assert "".join(it["state"][0] for it in rows(tmp_path / "a.csv")) == "TTUTT"
    assert f"the image at {seconds_of(2):.6f} cannot be read" in capsys.readouterr().err
    figures = scores(tmp_path, *options)["csrt"]
    assert (figures["uncertain"], figures["sequences"]["run"]["bad_frames"]) == (0.2, 1)
    assert "1 images could not be decoded" in capsys.readouterr().err


def test_a_bag_scores_as_the_same_frames_in_a_folder_do(tmp_path):
    write_sequence(tmp_path / "folder")
    truth = write_truth(tmp_path / "truth.csv", {it: SCENE.box(it) for it in range(8)})
    for protocol in ("ope", "backwards", "middle"):
        options = "--tracker", "csrt", "--protocol", protocol
        folder = scores(tmp_path, "folder", *options)["csrt"]
        bag = write_bag(tmp_path / protocol)
        assert scores(tmp_path, bag, "--truth", truth, *options)["csrt"]["auc"] == folder["auc"]


@pytest.mark.parametrize("kind", ["csv", "single", "array", "ros1"])
def test_truth_may_cover_only_some_frames(tmp_path, kind):
    labels = {2: SCENE.box(2), 4: SCENE.box(4), 5: ELSEWHERE, 7: (0, 0, 0, 0)}
    path = tmp_path / ("run.bag" if kind == "ros1" else "run")
    with BagMaker(path, "ros1" if kind == "ros1" else "mcap") as bag:
        for step in range(10):
            bag.image(step)
            if step in labels and kind == "array":
                bag.array("/truth", step, *[labels[step]] * (step != 7))
            elif step in labels:
                bag.detection("/truth", step, labels[step])
    truth = write_truth(tmp_path / "truth.csv", labels) if kind == "csv" else "/truth"
    figures = scores(tmp_path, path, "--truth", truth, "--tracker", "csrt")["csrt"]
    # It starts on the first label, and is wrong on the third and on the absence.
    assert (
        figures["sequences"]["run"]["frames"],
        figures["sequences"]["run"]["labelled_frames"],
    ) == (8, 4)
    assert (figures["success"], figures["missed"], figures["false_track"]) == (2 / 3, 1 / 3, 2 / 4)


def test_a_bag_that_was_recorded_again_is_read_again(tmp_path):
    for count in (3, 5):
        write_bag(tmp_path / f"run{count}", range(count)).joinpath(f"run{count}.mcap").replace(
            "a.mcap"
        )
        for _ in range(2):
            found = scores(tmp_path, "a.mcap", "--tracker", "csrt", "--box", SCENE.box(0))
            assert found["csrt"]["sequences"]["a"]["frames"] == count
    assert len(list((tmp_path / "results/stamps").iterdir())) == 2


def test_outputs_are_never_taken_for_a_folders_frames(tmp_path, capsys):
    write_sequence(tmp_path / "a")
    write_video(tmp_path / "a/img/annotated.mp4", [SCENE.frame(0)] * 3)
    found = scores(tmp_path, "a/img", "--tracker", "csrt", "--box", SCENE.box(0))
    assert found["csrt"]["sequences"]["img"]["frames"] == 8
    for source, out in (("a", "a/f.png"), ("a", "a/img/f.png"), ("a/img", "a/img/1.png")):
        stct("frame", source, "--out", out, status=1)
        assert re.search("save it elsewhere|would overwrite", capsys.readouterr().err)


def test_truth_for_a_part_of_a_video(tmp_path):
    video = write_video(tmp_path / "a.mp4", [SCENE.frame(3 * it) for it in range(10)], fps=10)
    boxes = {it: SCENE.box(3 * it) for it in range(10)}
    truth = write_truth(tmp_path / "truth.csv", boxes, lambda step: step / 10)
    figures = scores(
        tmp_path, video, "--truth", truth, "--start", 0.3, "--end", 0.7, "--tracker", "csrt"
    )
    assert figures["csrt"]["sequences"]["a"]["frames"] == 5
    assert figures["csrt"]["centre_error"] < 3


@pytest.mark.parametrize(
    ("stamp", "reason"),
    [
        (lambda step: step / 20, "no stamp in truth.csv (0.000000 to 0.350000) is that of a frame"),
        (lambda step: "1.8E+09", "were the stamps rounded"),
    ],
)
def test_truth_that_fits_no_frame_is_an_error(tmp_path, capsys, stamp, reason):
    write_truth(tmp_path / "truth.csv", {it: SCENE.box(it) for it in range(8)}, stamp)
    stct("eval", write_bag(tmp_path / "run"), "--truth", "truth.csv", "--tracker", "csrt", status=1)
    assert reason in capsys.readouterr().err


def test_a_label_for_a_frame_that_the_bag_lacks_goes_to_no_other(tmp_path, capsys):
    truth = write_truth(tmp_path / "truth.csv", {0: SCENE.box(0), 3: ELSEWHERE})
    bag = write_bag(tmp_path / "run", [0, 1, 2, 4, 5])
    assert scores(tmp_path, bag, "--truth", truth, "--tracker", "csrt")["csrt"]["missed"] == 0
    assert "1 stamps in" in capsys.readouterr().err


def test_without_truth_there_are_states_and_disagreement_but_no_accuracy(tmp_path, capsys):
    with BagMaker(tmp_path / "run") as bag:
        for step in range(10):
            bag.image(step)
            bag.array("/robot/detections", step, SCENE.box(step) if step < 7 else ELSEWHERE)
    stct("eval", "run", "--tracker", "csrt", status=1)
    assert "needs --box or --truth" in capsys.readouterr().err
    found = scores(tmp_path, "run", "--tracker", "csrt", "--results", "/robot/detections")
    assert "auc" not in found["csrt"]
    assert (found["csrt"]["tracking"], found["csrt"]["losses"]) == (1, 0)
    assert found["csrt"]["disagreement"] == found["detections"]["disagreement"] == 0.3
    stct("eval", "run", "--tracker", "csrt", "--box", SCENE.box(0), "--protocol", "vot", status=1)
    assert "vot needs truth" in capsys.readouterr().err
    assert json.loads((tmp_path / "results/scores.json").read_text())["trackers"] == found


def test_a_robots_detections_are_scored_as_they_are(tmp_path):
    # The node starts late, drops frame 4, loses the target in 6 and 7, and dies after 8.
    with BagMaker(tmp_path / "run") as bag:
        for step in range(40):
            bag.image(step, SCENE.frame(0))
            bag.detection("/truth", step, SCENE.box(0))
            if step in (2, 3, 5, 8):
                bag.detection("/one", step, SCENE.box(0))
            if step in (2, 3, 5, 6, 7, 8):
                bag.array("/all", step, *[SCENE.box(0)] * (step not in (6, 7)))
    found = scores(tmp_path, "run", "--truth", "/truth", "--results", "/one", "robot=/all")
    assert list(found) == ["one", "robot"]
    assert found["one"]["claimed"] == 4 / 40
    assert found["robot"]["claimed"] == pytest.approx((5 + 20) / 40, abs=0.026)  # one second more
    assert found["one"]["missed"] == found["robot"]["missed"] == 2 / 40
    assert found["robot"]["mean_ms"] is None


@pytest.mark.parametrize("out", ["a.csv", "a.mcap", "a.db3", "a/"])
def test_what_track_wrote_scores_as_the_tracker_does(tmp_path, out):
    bag = write_bag(tmp_path / "run")
    truth = write_truth(tmp_path / "truth.csv", {it: SCENE.box(it) for it in range(8)})
    stct("track", bag, "--tracker", "csrt", "--box", SCENE.box(0), "--out", out)
    found = scores(tmp_path, bag, "--truth", truth, "--tracker", "csrt", "--results", out)
    for key in ("auc", "centre_error", "claimed", "confidence"):
        assert math.isclose(found["a"][key], found["csrt"][key], abs_tol=0.005)

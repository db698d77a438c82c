import csv

import pytest

from stct_ros.cli.main import main
from stct_ros.media.sources import open_source
from support import Scene, overlap, write_sequence, write_video

SCENE = Scene()
BOX = ["--box", str(SCENE.box(0))]


@pytest.fixture
def video(tmp_path):
    return str(write_video(tmp_path / "in.mp4", [SCENE.frame(it) for it in range(6)]))


def test_a_video_gives_a_row_for_each_frame_and_an_annotated_video(video, tmp_path):
    outputs = ["--out", str(tmp_path / "new/a.csv"), "--video", str(tmp_path / "new/a.mp4")]
    assert main(["track", video, *BOX, *outputs]) == 0
    header, *rows = csv.reader((tmp_path / "new/a.csv").read_text().splitlines())
    assert header == ["frame", "stamp", "x", "y", "w", "h", "confidence", "state"]
    assert [(int(row[0]), float(row[1]), row[7]) for row in rows] == [
        (it, it / 25, "TRACKING") for it in range(6)
    ]
    assert all(overlap(row[2:6], SCENE.box(step)) > 0.8 for step, row in enumerate(rows))
    assert len(list(open_source(tmp_path / "new/a.mp4").frames)) == 6


def test_a_folder_goes_to_standard_output(tmp_path, capsys):
    write_sequence(tmp_path, frames=3)
    assert main(["track", str(tmp_path), *BOX, "--tracker", "csrt", "--fps", "10"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[1] == "0,0.000000,130.00,90.00,48.00,48.00,1.000,TRACKING"
    assert lines[3].startswith("2,0.200000,")


def test_a_box_may_start_left_of_the_image(video, capsys):
    assert main(["track", video, "--box", "-10,90,48,48", "--tracker", "csrt"]) == 0
    assert ",0.00,90.00,38.00,48.00," in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--box", "900,0,10,10"], "outside the 320x240 image"),
        ([*BOX, "--set", "doubt_timeout=soon"], "doubt_timeout must be a number, not 'soon'"),
        ([*BOX, "--set", "doubt_timeout"], "NAME=VALUE"),
        ([*BOX, "--set", "stct.seed=1"], "which --tracker does not name"),
        ([*BOX, "--set", "doubt_timeot=1"], "did you mean doubt_timeout"),
        ([*BOX, "--video", "a.txt"], "must end in .mp4"),
    ],
)
def test_a_refused_run_says_why_and_keeps_old_results(video, tmp_path, capsys, options, reason):
    (tmp_path / "a.csv").write_text("old")
    assert (
        main(["track", video, "--tracker", "csrt", "--out", str(tmp_path / "a.csv"), *options]) == 1
    )
    assert reason in capsys.readouterr().err
    assert (tmp_path / "a.csv").read_text() == "old"


def test_the_source_is_never_overwritten(video, capsys):
    assert main(["track", video, *BOX, "--video", video]) == 1
    assert "would overwrite the source" in capsys.readouterr().err
    assert open_source(video).count == 6

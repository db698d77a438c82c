import json
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import pytest
from videos import (
    TARGET_BOX,
    count_frames_with_opencv,
    draw_frame,
    encode_video,
    erase_packet,
    read_frame_index,
    truncate_in_packet,
)

from stct_ros.cli.main import main
from stct_ros.media.bags import Bag
from stct_ros.weights import MOBILENET_V3

TRACKER_OPTIONS = ["--box", TARGET_BOX, "--tracker", "csrt"]
TRACK = ["track", "in.mp4", *TRACKER_OPTIONS]
STCT = [sys.executable, "-B", "-m", "stct_ros.cli"]
BENCH = ["bench", "--tracker", "csrt", "--interface", "python", "--size", "320x240"]


@pytest.fixture(autouse=True)
def video(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return encode_video(Path("in.mp4"), ticks=range(14))


def write_frames(directory, frame_count=4):
    directory.mkdir()
    for index in range(frame_count):
        cv2.imwrite(str(directory / f"{index}.png"), draw_frame(index))


def count_bag_frames(path):
    with Bag(path) as bag:
        return sum(1 for _ in bag.messages("/tracker/detections"))


@pytest.mark.parametrize(
    ("signal_number", "output"),
    [
        (signal.SIGINT, "out.csv"),
        (signal.SIGTERM, "out.mcap"),
        (signal.SIGHUP, "out.db3"),
        (signal.SIGQUIT, "out/"),
    ],
)
def test_repeated_signals_leave_complete_outputs(video, signal_number, output):
    encode_video(video, ticks=range(1500))
    command = [*STCT, *TRACK, "--out", output, "--video", "out.mp4"]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
    ) as process:
        while process.poll() is None and not Path("out.mp4").exists():
            time.sleep(0.01)
        while process.poll() is None:
            process.send_signal(signal_number)
            time.sleep(0.0005)
        assert process.stderr.read() == "stct: interrupted\n"

    assert process.returncode == 128 + signal_number
    if output.endswith(".csv"):
        frame_count = len(Path(output).read_text().splitlines()) - 1
    else:
        frame_count = count_bag_frames(Path(output))
    assert 0 < frame_count == count_frames_with_opencv("out.mp4") < 1500


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        *(([*TRACK, "--out", name], name) for name in ("a.csv", "a.mcap", "a.db3")),
        ([*TRACK, "--out", "bag/"], "bag"),
        *(([*TRACK, "--video", name], name) for name in ("a.mp4", "a.mkv", "a.avi")),
        (["frame", "in.mp4"], "frame.png"),
        ([*BENCH, "--frames", "2"], "bench.json"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_write_beyond_the_file_size_limit_names_the_file(arguments, name):
    result = subprocess.run(
        [*STCT, *arguments],
        capture_output=True,
        text=True,
        check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (400, 400)),
    )

    assert result.returncode == 1
    assert result.stderr.startswith(f"stct: error: cannot write {name}: ")
    assert result.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ([*TRACK, "--out", "a.csv"], "a.csv"),
        ([*TRACK, "--video", "a.mp4"], "a.mp4"),
        (["frame", "in.mp4"], "frame.png"),
        (["weights", ".", "--tracker", "stct_fast"], MOBILENET_V3.file_name),
    ],
)
def test_full_device_is_named(arguments, name, capsys):
    Path(name).symlink_to("/dev/full")

    assert main(arguments) == 1
    assert f"cannot write {name}: No space left" in capsys.readouterr().err


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("arguments", [TRACK, ["frame", "in.mp4"]], ids=["track", "frame"])
def test_closed_pipe_is_one_error_line(arguments, unbuffered):
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    result = subprocess.run(
        [*STCT, *arguments],
        stdout=write_descriptor,
        stderr=subprocess.PIPE,
        env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
        text=True,
        check=False,
    )
    os.close(write_descriptor)

    assert result.returncode == 1
    assert result.stderr == "stct: error: cannot write standard output: Broken pipe\n"


@pytest.mark.parametrize("command", ["track", "demo"])
def test_video_in_a_source_directory_is_not_overwritten(video, command, capsys):
    content = video.read_bytes()

    assert main([command, ".", *TRACKER_OPTIONS, "--video", "in.mp4"]) == 1
    assert "would overwrite the source" in capsys.readouterr().err
    assert video.read_bytes() == content


def test_trackers_weight_file_is_not_overwritten(capsys):
    Path("mine.safetensors").write_text("weights")
    options = ["--set", "matcher_file=mine.safetensors", "--out", "mine.safetensors"]

    assert main(["track", "in.mp4", "--box", TARGET_BOX, *options]) == 1
    assert "would overwrite the source" in capsys.readouterr().err


def test_csv_in_the_source_directory_can_be_written_again():
    for _ in range(2):
        assert main(["track", ".", *TRACKER_OPTIONS, "--out", "track.csv"]) == 0


def test_bad_image_in_mid_run_keeps_the_earlier_outputs():
    write_frames(Path("frames"))
    Path("frames/3.png").write_text("text")
    Path("out").mkdir()
    for name in ("a.csv", "a.mp4"):
        Path("out", name).write_text("old")
    outputs = ["--out", "out/a.csv", "--video", "out/a.mp4"]

    assert main(["track", "frames", *TRACKER_OPTIONS, *outputs]) == 1
    assert [path.read_text() for path in Path("out").iterdir()] == ["old", "old"]


@pytest.mark.parametrize("output", ["a.csv", "a.mcap", "a.db3", "a/"])
def test_names_need_not_be_utf8(video, output):
    prefix = os.fsdecode(b"caf\xe9:%d")
    source = str(video.rename(f"{prefix}.mp4"))

    assert main(["track", source, *TRACKER_OPTIONS, "--out", prefix + output]) == 0
    assert main(["frame", source, "--out", f"{prefix}.png"]) == 0
    assert Path(prefix + output).exists()


def test_track_keeps_a_row_for_a_damaged_frame(video, capsys):
    erase_packet(video, 5)

    assert main(TRACK) == 0
    output = capsys.readouterr()
    states = [row.rpartition(",")[2] for row in output.out.splitlines()[1:]]
    assert (len(states), states.index("UNCERTAIN")) == (14, 5)
    assert "warning: 1 images were skipped; frame 5 of in.mp4" in output.err


def test_frame_saves_the_next_decodable_frame(video, capsys):
    erase_packet(video, 9)

    assert main(["frame", "in.mp4", "--at", "0.36"]) == 0
    output = capsys.readouterr()
    assert read_frame_index(cv2.imread("frame.png")) == 10
    assert "--start 0.4 " in output.out
    assert "frame 9 of in.mp4" in output.err


@pytest.mark.parametrize(("arguments", "status"), [(TRACK, 0), (["frame", "in.mp4", "--at=9"], 1)])
def test_truncation_is_reported(video, arguments, status, capsys):
    truncate_in_packet(video, 8)

    assert main(arguments) == status
    assert "in.mp4 is truncated" in capsys.readouterr().err


def write_sequence_directory(video):
    Path("sequence").mkdir()
    video.rename("sequence/video.mp4")
    rows = (f"{9 + 3 * index},33,24,24\n" for index in range(14))
    Path("sequence/groundtruth_rect.txt").write_text("".join(rows))


def test_eval_scores_every_frame_of_a_damaged_video(video, capsys):
    write_sequence_directory(erase_packet(video, 9))

    assert main(["eval", "sequence", "--tracker", "csrt"]) == 0
    scores = json.loads(Path("results/scores.json").read_text())["trackers"]["csrt"]
    assert [scores["sequences"]["sequence"][key] for key in ("frames", "bad_frames")] == [14, 1]
    assert "could not be decoded" in capsys.readouterr().err


def test_eval_refuses_truth_beyond_a_truncation(video, capsys):
    write_sequence_directory(truncate_in_packet(video, 8))

    assert main(["eval", "sequence", "--tracker", "csrt"]) == 1
    assert "it has 9 of 14 frames" in "".join(capsys.readouterr())

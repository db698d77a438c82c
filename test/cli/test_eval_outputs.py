"""`stct eval` protects its inputs, reports failed writes, and ends cleanly on any signal."""

import ast
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from recordings import SCENE, BagMaker, write_bag
from stct_ros.cli.main import main
from stct_ros.evaluation import entrants
from support import write_sequence

STAMPED_TRUTH = "stamp,x,y,w,h\n0,130,90,48,48\n"


@pytest.fixture(autouse=True)
def _change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_tree():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def run_eval(*arguments):
    return main(["eval", *map(str, arguments), "--tracker", "csrt"])


@pytest.mark.parametrize(
    ("input_path", "arguments"),
    [
        ("results/scores.json", ["data/img", "--truth", "results/scores.json"]),
        ("results/stamps/a.csv", ["data/img", "--truth", "results/stamps/a.csv"]),
        ("results/report.html", ["data", "--results", "results/report.html"]),
        ("results/tracks/data.txt", ["data", "--results", "results"]),
        ("results/scores.json", ["data", "--tracker", "stct:weights_dir=results/scores.json"]),
    ],
)
def test_output_that_is_an_input_is_refused_before_any_write(capsys, input_path, arguments):
    write_sequence(Path("data"), frames=2)
    Path(input_path).parent.mkdir(parents=True)
    Path(input_path).write_text(STAMPED_TRUTH)
    expected_tree = read_tree()

    assert run_eval(*arguments) == 1

    assert "overwrite" in capsys.readouterr().err
    assert read_tree() == expected_tree


@pytest.mark.parametrize("target", ["data/groundtruth_rect.txt", "data/img/2.png"])
@pytest.mark.parametrize("create_link", [os.symlink, os.link])
def test_output_that_links_to_a_sequence_file_is_refused(capsys, target, create_link):
    write_sequence(Path("data"), frames=2)
    Path("results").mkdir()
    create_link(Path(target).absolute(), "results/report.html")
    expected_tree = read_tree()

    assert run_eval("data") == 1

    assert f"would overwrite the source {Path(target).absolute()}" in capsys.readouterr().err
    assert read_tree() == expected_tree


def test_output_directory_may_be_the_recording_directory():
    bag = write_bag(Path("run"), range(2))

    assert [run_eval(bag, "--box", SCENE.box(0), "--out", bag) for _ in range(2)] == [0, 0]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("name", ["scores.json", "report.html"])
def test_failed_write_names_the_file(capsys, name):
    write_sequence(Path("data"), frames=2)
    Path("results").mkdir()
    Path("results", name).symlink_to("/dev/full")

    assert run_eval("data") == 1

    assert f"cannot write results/{name}: No space left" in capsys.readouterr().err


def test_failed_track_write_names_the_file(capsys):
    write_sequence(Path("data"), frames=2)
    Path("results/tracks").mkdir(parents=True)
    Path("results/tracks/csrt").touch()

    assert run_eval("data") == 1

    assert "cannot write results/tracks/csrt/data." in capsys.readouterr().err


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("signal_number", "send_signal", "job_count"),
    [(signal.SIGTERM, os.kill, 1), (signal.SIGTERM, os.kill, 2), (signal.SIGHUP, os.killpg, 2)],
)
def test_signal_keeps_finished_tracks_and_ends_workers(
    tmp_path, monkeypatch, signal_number, send_signal, job_count
):
    with BagMaker(Path("unfinished"), compression="file") as bag:
        bag.image(0)
        bag.image(1, np.full((240, 320, 3), (0, 255, 0), np.uint8))  # `Faulty` hangs on green.
    plugin = Path("faulty-1.dist-info")
    plugin.mkdir()
    (plugin / "METADATA").write_text("Name: faulty\nVersion: 1\n")
    (plugin / "entry_points.txt").write_text("[stct_ros.trackers]\nfaulty = scripted:Faulty\n")
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}:{Path(__file__).parents[1]}", prepend=":")
    (temporary_directory := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary_directory))
    command = [sys.executable, "-m", "stct_ros.cli", "eval", "unfinished", "--box", "130,90,48,48"]
    command += ["--tracker", "csrt", "faulty", "--jobs", str(job_count)]

    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
    try:
        wait_until(lambda: any(Path().glob("results/tracks/csrt/*.json")))
        wait_until(lambda: any(files for _, _, files in os.walk(temporary_directory)))
        send_signal(process.pid, signal_number)
        # Workers inherit the pipe, so it closes only when all of them have ended.
        _, error_output = process.communicate(timeout=120)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    assert process.returncode == 128 + signal_number
    assert "stct: interrupted\n" in error_output
    assert "Traceback" not in error_output
    assert [path.parent.name for path in Path("results/tracks").rglob("*.*")] == ["csrt"]
    assert not any(temporary_directory.rglob("*.mcap"))


def test_fingerprint_covers_the_modules_that_tracking_imports():
    # These affect a track only through its trial, which is part of the track's file name.
    exempt_names = {"pictures", "protocols", "sequences", "tracks", "truth"}
    covered_paths = {path for pattern in entrants.CODE for path in entrants.PACKAGE.glob(pattern)}
    imported_names = {
        node.module.removeprefix("stct_ros.evaluation.")
        for name in entrants.TRACKING_MODULES
        for node in ast.walk(ast.parse((entrants.PACKAGE / f"evaluation/{name}.py").read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("stct_ros.evaluation.")
    }

    assert imported_names <= {*entrants.TRACKING_MODULES, *exempt_names}
    assert set(entrants.PACKAGE.glob("media/**/*.py")) <= covered_paths

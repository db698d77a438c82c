"""`stct bench`. What it measures is checked, but never how fast anything is."""

import json
import os
import subprocess
import sys

import pytest

from stct_ros.bench.cases import STANDARD
from stct_ros.bench.timing import Meter
from stct_ros.cli.main import main


def bench(tmp_path, *options):
    out = tmp_path / "bench.json"
    subprocess.run(["stct", "bench", "--frames", "12", "--out", out, *options], check=True)
    return json.loads(out.read_text())["rows"]


def test_each_interface_tracks_its_film_beside_the_peer(tmp_path):
    options = ["--interface", "python", "track", "bag", "--size", "320x240", "--target", "48"]
    rows = bench(tmp_path, "--tracker", "csrt", *options, "--coding", "raw", "jpeg")
    assert [(it["interface"], it["coding"]) for it in rows] == [
        ("python", "raw"),
        ("track", "mp4"),
        ("bag", "raw"),
        ("bag", "jpeg"),
    ]
    for row in rows:
        assert (row["tracking"], row["answered"], row["over_csrt"]) == (1, 1, 1)
        assert 0 < row["p50_ms"] <= row["p99_ms"]
        assert 20 < row["peak_mb"] < 2000


def test_a_lost_case_times_the_search(tmp_path):
    options = ["--interface", "python", "--phase", "lost"]
    assert [it["tracking"] for it in bench(tmp_path, "--tracker", "stct_fast", *options)] == [0]


def test_the_node_is_timed_beside_an_empty_subscriber(tmp_path):
    pytest.importorskip("rclpy")
    options = ["--interface", "node", "--size", "320x240", "--target", "48", "--coding", "jpeg"]
    node, empty = bench(tmp_path, "--tracker", "csrt", *options)
    assert (node["tracking"], empty["tracking"], empty["tracker"]) == (1, 0, "(empty)")
    assert min(node["first_ms"], node["p50_ms"], empty["p50_ms"]) > 0


def test_figures_are_those_of_the_frames():
    timing = Meter(os.getpid()).timing([0.001] * 98 + [0.101] * 2, 25, 400, 1.5, 0.2)
    assert timing[:7] == pytest.approx((3, 1, 101, 0.25, 0.25, 1.5, 200))


def test_every_standard_target_stays_in_its_frame():
    for case in STANDARD["python"][:2] + STANDARD["python"][4:7]:
        assert all(case.box(it).clipped(*case.size) == case.box(it) for it in range(60))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--size", "100x100"], "half the shorter side"),
        (["--phase", "idle", "--interface", "bag"], "only the node"),
        (["--tracker", "csrt", "--set", "speed=9"], "speed"),
    ],
)
def test_a_bad_request_is_refused_before_anything_is_written(options, cause, tmp_path, capsys):
    assert main(["bench", "--out", str(tmp_path / "bench.json"), *options]) == 1
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_help_does_not_load_torch():
    program = "import sys, atexit; atexit.register(lambda: print('torch' in sys.modules))\n"
    program += "from stct_ros.cli.main import main; main(['--help'])"
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert ("bench" in output, output.split()[-1]) == (True, "False")

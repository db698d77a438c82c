import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import stct_ros.packages
from stct_ros.cli import doctor
from stct_ros.cli.main import main
from stct_ros.doctor import checks, libraries
from stct_ros.packages import PACKAGES, TORCH, release
from stct_ros.weights import MOBILENET_V3

HOME = Path(stct_ros.packages.__file__).parents[1]


@pytest.fixture
def bare(tmp_path):
    """Runs `stct` in a Python that has only the given modules, each as its source text."""
    (tmp_path / "stct_ros").symlink_to(HOME / "stct_ros")

    def run(*words, **modules):
        for name, text in modules.items():
            (tmp_path / f"{name}.py").write_text(text)
        command = [os.path.realpath(sys.executable), "-S", "-m", "stct_ros.cli", *words]
        options = {"cwd": tmp_path, "env": {}, "capture_output": True, "text": True}
        return subprocess.run(command, check=False, **options)

    return run


def test_it_runs_where_nothing_else_does_and_names_each_cause(bare):
    result = bare(
        "doctor",
        numpy="__version__ = '1.21.5'",
        torch="__version__ = '2.1.0a0+41361538.nv23.06'",
        cv2="import os; os.abort()",
        onnx="__version__ = '1.10'",
        yaml="raise ImportError('undefined symbol')",
    )
    assert result.returncode == 1
    for line in [
        "ok      torch: 2.1.0a0",
        "PROBLEM cv2: cannot be imported: RuntimeError: the process crashed",
        "PROBLEM yaml: cannot be imported: ImportError: undefined symbol",
        "is not onnx>=1.14,<2",
        "PROBLEM rosbags: is not installed\n          Run `stct doctor --install`.",
        "note    ROS: is not sourced",
    ]:
        assert line in result.stdout
    pip = result.stdout.partition("--install runs: ")[2]
    assert "'onnx>=1.14,<2'" in pip
    assert "'numpy>=1,<2'" in pip
    assert "torch" not in pip
    assert "opencv" not in pip


def test_other_commands_point_to_it(bare):
    assert re.search("needs the Python package .*`stct doctor` says", bare("track").stderr)


def test_install_never_replaces_a_robots_own_builds(monkeypatch, tmp_path, capsys):
    versions = {it.module: it.least for it in PACKAGES} | {"cv2": "4.2.0", "torch": "1.12"}
    del versions["onnx"]
    commands = []
    monkeypatch.setattr(libraries.importlib.util, "find_spec", versions.get)
    monkeypatch.setattr(libraries, "apart", lambda _, it: (versions[it.module], "here"))
    monkeypatch.setattr(
        doctor.subprocess,
        "run",
        lambda it, check: commands.append(it[4:]) or subprocess.CompletedProcess(it, 0),
    )
    assert main(["doctor", "--install"]) == 1
    assert capsys.readouterr().out.count("`--install` leaves it alone") == 2
    del versions["torch"]
    main(["doctor", "--install"])
    monkeypatch.setattr(libraries, "JETSON_MARK", tmp_path)
    main(["doctor", "--install"])
    assert "NVIDIA's torch for your JetPack" in capsys.readouterr().out
    rest = ["onnx>=1.14,<2", "numpy>=1,<2"]
    without_torch = [*rest, "setuptools<80"]
    with_torch = [TORCH.requirement, *rest, "setuptools>=77,<80"]
    assert commands == [without_torch, with_torch, without_torch]


def test_a_sound_install_tracks_and_missing_weights_are_not_fetched(tmp_path, capsys):
    (tmp_path / MOBILENET_V3.file_name).write_bytes(MOBILENET_V3.serialize())
    assert main(["doctor", "--weights-dir", str(tmp_path), "--device", "cpu"]) == 0
    text = capsys.readouterr().out
    assert f"ok      stct_fast: tracks on cpu, with {tmp_path}" in text
    assert "note    stct: timm/vgg16.tv_in1k is not on this machine" in text
    assert f"Run `stct weights {tmp_path} --tracker stct`" in text
    assert "ok      ROS: " in text


def test_damaged_weights_and_an_unused_gpu_are_named(tmp_path, monkeypatch):
    (tmp_path / MOBILENET_V3.file_name).write_bytes(b"cut off")
    found = checks._tracker("stct_fast", "cpu", {"weights_dir": str(tmp_path)})
    assert (found.level, "to replace it" in found.text) == ("PROBLEM", True)
    monkeypatch.setattr(checks, "NVIDIA_DRIVER", tmp_path)
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    assert "nvidia-smi" in checks._device().remedy


@given(
    st.lists(st.integers(0, 3000), min_size=1, max_size=4),
    st.sampled_from(["", "a0+nv24.08", "+cu130", "-dev", ".dev20240101", ".post1", "rc1"]),
)
def test_a_version_is_its_leading_numbers(numbers, suffix):
    assert release(".".join(map(str, numbers)) + suffix) == tuple(numbers)

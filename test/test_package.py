import itertools
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from stct_ros.packages import EXTRAS, PACKAGES
from support import Scene, write_video

ROOT = Path(__file__).resolve().parent.parent
WRITER = runpy.run_path(str(ROOT / "tools/write_reference.py"))
REFERENCE, NODES = WRITER["FILES"], WRITER["NODES"]


@pytest.mark.parametrize("name", REFERENCE)
def test_the_reference_is_current(name):
    assert (ROOT / name).read_text() == REFERENCE[name](), "run tools/write_reference.py"


def test_one_file_can_hold_every_nodes_parameters():
    for first, second in itertools.combinations(NODES.values(), 2):
        for name in first.specs().keys() & second.specs().keys():
            first_spec, second_spec = first.specs()[name], second.specs()[name]
            assert first_spec == second_spec or name == "transport"
            assert first_spec.default == second_spec.default


@pytest.mark.parametrize("node", NODES)
def test_the_parameter_file_holds_every_default(node):
    tree = yaml.safe_load((ROOT / f"config/{node}.yaml").read_text())["/**"]["ros__parameters"]
    values = {}
    for name, it in tree.items():
        values |= {f"{name}.{key}": it[key] for key in it} if isinstance(it, dict) else {name: it}
    specs = NODES[node].specs()
    assert values == {name: spec.default for name, spec in specs.items()}
    assert all(type(values[name]) is type(spec.default) for name, spec in specs.items())


def test_without_ros_the_command_line_loads_and_the_node_says_what_is_missing():
    code = (
        "import sys; sys.modules['rclpy'] = None\n"
        "import contextlib, stct_ros.cli.main, stct_ros.ros.main\n"
        "with contextlib.suppress(SystemExit): stct_ros.cli.main.main(['--help'])\n"
        "assert 'torch' not in sys.modules\n"
        "stct_ros.ros.main.main()"
    )
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=False
    )
    assert result.returncode == 1
    assert result.stderr.startswith("tracker_node needs ROS 2")


def test_a_wheel_holds_every_file_and_tracks_outside_the_checkout(tmp_path):
    pytest.importorskip("setuptools.command.bdist_wheel")
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT / "stct_ros", source / "stct_ros", ignore=lambda *_: ["__pycache__"])
    for name in ("setup.py", "pyproject.toml", "package.xml", "README.md"):
        shutil.copy(ROOT / name, source)
    files = {it.relative_to(source) for it in source.glob("stct_ros/**/*.*")}
    options = ["--no-deps", "--no-index", "--no-build-isolation", "--target", site]
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", *options, source], check=True)
    assert [it for it in files if not (site / it).is_file()] == []
    requirements = next(site.glob("*.dist-info/METADATA")).read_text()
    assert all(f"Requires-Dist: {it.name}" in requirements for it in PACKAGES)

    video = write_video(tmp_path / "clip.mp4", [Scene().frame(it) for it in range(5)])
    command = [site / "bin/stct", "track", video, "--box", str(Scene().box(0))]
    environment = os.environ | {"PYTHONPATH": f"{site}:{os.environ.get('PYTHONPATH', '')}"}
    rows = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert rows.count("TRACKING") == 5


def test_everything_that_the_source_imports_is_declared():
    imported = {
        name.partition(".")[0]
        for file in ROOT.glob("stct_ros/**/*.py")
        for name in re.findall(
            r"(?m)^ *(?:import|from) ([\w.]+)(?: import |$|  #)", file.read_text()
        )
    }
    ros = {it.text for it in ElementTree.parse(ROOT / "package.xml").iter() if "depend" in it.tag}
    # This package, and the two homes of zstd, which rosbags brings.
    others = {"stct_ros", "backports", "compression"}
    others |= {it.module for group in EXTRAS.values() for it in group}
    assert imported - sys.stdlib_module_names - ros - others == {it.module for it in PACKAGES}

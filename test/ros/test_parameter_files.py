import subprocess

import pytest

from stct_ros.following.parameters import FollowerParameters
from stct_ros.ros.parameter_files import Section, find_unknown_parameters, read_sections

FILE = """
/**:
  ros__parameters:
    {target_height: 1.7, port: 0, use_sim_time: true, speed_limit: 1, stct_fast: {seed: 1}}
robot:
  follower:
    ros__parameters: {max_speed: 0.1, field_of_view: 90, limits: {distance: 3}}
"""


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        *[(pattern, True) for pattern in ("/**", "/**/follower", "/*/follower", "/robot/**")],
        *[(pattern, False) for pattern in ("/follower", "/*", "/robot/follower_node")],
    ],
)
def test_section_pattern_matches_as_in_rcl(pattern, expected):
    assert Section("", pattern, frozenset()).matches("/robot/follower") is expected


def test_only_a_wildcard_section_may_hold_other_nodes_parameters(tmp_path):
    (path := tmp_path / "parameters.yaml").write_text(FILE)
    sections = read_sections(["follower_node", "--ros-args", "--params-file", str(path)])
    assert [section.node_pattern for section in sections] == ["/**", "/robot/follower"]
    names = {name for section in sections for name in section.parameter_names}
    unknown_names = find_unknown_parameters(names, set(FollowerParameters.specs()), sections)
    assert unknown_names == ["field_of_view", "limits.distance", "speed_limit"]


@pytest.mark.parametrize("program", ["tracker_node", "follower_node", "operator_node"])
@pytest.mark.parametrize("text", ["/**:\n  ros__parameters:\n    a: [1\n", "max_speed: 1\n", None])
def test_malformed_or_missing_file_gives_one_line_that_names_it(tmp_path, program, text):
    pytest.importorskip("rclpy")
    path = tmp_path / "parameters.yaml"
    if text:
        path.write_text(text)
    command = [program, "--ros-args", "--params-file", path]
    result = subprocess.run(command, capture_output=True, text=True, timeout=90, check=False)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    assert str(path) in result.stderr.splitlines()[-1]

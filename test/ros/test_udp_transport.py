import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

pytest.importorskip("rclpy")

from stct_ros.ros import udp_transport

LARGE_IMAGES_PROFILE = Path(__file__).parents[2] / "config/fastdds_large_images.xml"


@pytest.fixture
def select_profile(monkeypatch):
    """The profile is only inspected here; no participant is created with it."""

    def select(**environment):
        monkeypatch.setattr(udp_transport.os, "environ", environment)
        monkeypatch.setattr(
            udp_transport.rclpy,
            "get_rmw_implementation_identifier",
            lambda: environment.get("RMW_IMPLEMENTATION", "rmw_fastrtps_cpp"),
        )
        return udp_transport.select_udp_profile(), environment

    return select


def list_transport_types(root):
    types = {
        descriptor.findtext("transport_id"): descriptor.findtext("type")
        for descriptor in root.iter("transport_descriptor")
    }
    assert root.findtext(".//useBuiltinTransports") == "false"
    return [types[transport.text] for transport in root.find(".//userTransports")]


def test_default_range_gets_udp_on_all_interfaces(select_profile):
    root, _ = select_profile()
    assert list_transport_types(root) == ["UDPv4"]
    assert root.find(".//interfaceWhiteList") is None


@pytest.mark.parametrize(
    "environment",
    [
        {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"},
        {"ROS_LOCALHOST_ONLY": "1", "ROS_DISTRO": "humble"},
    ],
)
def test_localhost_range_stays_on_loopback(select_profile, environment):
    root, _ = select_profile(**environment)
    assert list_transport_types(root) == ["UDPv4"]
    assert {address.text for address in root.iter("address")} == {"127.0.0.1"}
    assert root.find(".//interfaceWhiteList") is not None


def test_static_peers_are_kept(select_profile):
    root, _ = select_profile(
        ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_STATIC_PEERS="127.0.0.9"
    )
    assert [address.text for address in root.iter("address")] == ["127.0.0.1", "127.0.0.9"]


def test_users_profile_loses_only_its_shared_memory(select_profile):
    root, _ = select_profile(FASTRTPS_DEFAULT_PROFILES_FILE=str(LARGE_IMAGES_PROFILE))
    assert list_transport_types(root) == ["UDPv4"]
    assert root.findtext(".//userTransports/transport_id") == "network"
    with pytest.raises(ValueError, match="cannot read the Fast DDS profile /missing"):
        select_profile(FASTRTPS_DEFAULT_PROFILES_FILE="/missing")


def test_fast_dds_parses_the_profiles_for_the_default_range(select_profile, monkeypatch, tmp_path):
    """The child keeps the tests' LOCALHOST range, so it only shows that the XML is valid."""
    roots = [select_profile()[0]]
    roots.append(select_profile(FASTRTPS_DEFAULT_PROFILES_FILE=str(LARGE_IMAGES_PROFILE))[0])
    roots.append(ElementTree.fromstring("<profiles><participant/></profiles>"))
    monkeypatch.undo()
    has_errors, path = [], tmp_path / "profile.xml"
    for root in roots:
        path.write_bytes(ElementTree.tostring(root))
        command = [sys.executable, "-c", "import rclpy; rclpy.init(); rclpy.create_node('probe')"]
        environment = os.environ | dict.fromkeys(udp_transport.PROFILE_VARIABLES, str(path))
        result = subprocess.run(command, env=environment, capture_output=True, check=True)
        has_errors.append(b"XMLPARSER" in result.stdout + result.stderr)
    assert has_errors == [False, False, True]


def test_other_middleware_keeps_its_environment(select_profile):
    expected = {"RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp", "ROS_LOCALHOST_ONLY": "1"}
    assert select_profile(**expected) == (None, expected)

"""Takes a process off Fast DDS's shared-memory transport.

Each send over shared memory takes the receiver's port mutex. If another process dies while it holds
that mutex, the next sender blocks for a second. UDP has no lock that processes share.
"""

import os
import re
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import rclpy

PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
TRANSPORT_ID = "stct_ros_udp"
LOOPBACK = "127.0.0.1"
MAX_INITIAL_PEERS = 32  # participants that are discovered on one host, as in rmw_fastrtps
SHARED_MEMORY_PORT = re.compile(rb"/dev/shm/fast(rtps|dds)_port")


@contextmanager
def disable_shared_memory() -> Iterator[None]:
    """Call `rclpy.init` and create the process's node inside this context.

    Raises ValueError if the profile cannot be made, or Fast DDS has not applied it.
    """
    if (root := select_udp_profile()) is None:
        yield
        return
    with tempfile.NamedTemporaryFile(prefix="stct_ros_", suffix=".xml") as file:
        file.write(ElementTree.tostring(root))
        file.flush()
        os.environ.update(dict.fromkeys(PROFILE_VARIABLES, file.name))
        yield
    # Fast DDS only logs a profile that it rejects, and then uses its default discovery too.
    if SHARED_MEMORY_PORT.search(Path("/proc/self/maps").read_bytes()):
        raise ValueError(
            "Fast DDS has not applied the UDP-only profile; see its error above, and check your "
            "own profile and any DEFAULT_FASTRTPS_PROFILES.xml in the working directory"
        )


def select_udp_profile() -> Element | None:
    """Return a UDP-only profile with the environment's discovery range, or None if none is needed.

    It removes from the environment the settings that the profile replaces.
    """
    discovery_range = os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE")
    if "fastrtps" not in rclpy.get_rmw_implementation_identifier() or discovery_range == "OFF":
        return None
    is_humble = os.environ.get("ROS_DISTRO") == "humble"  # it has no discovery range
    is_localhost_only = os.environ.get("ROS_LOCALHOST_ONLY") == "1"
    if not (is_localhost_only or (discovery_range == "LOCALHOST" and not is_humble)):
        root = _read_user_profile()
        remove_shared_memory(root)
        return root
    peers = "" if is_localhost_only else os.environ.get("ROS_STATIC_PEERS", "")
    root = create_localhost_profile([_resolve_peer(peer) for peer in peers.split(";") if peer])
    # With either setting, rmw_fastrtps would add shared memory to the profile's transports.
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SYSTEM_DEFAULT"
    for name in ("ROS_LOCALHOST_ONLY", "ROS_STATIC_PEERS"):
        os.environ.pop(name, None)
    return root


def create_localhost_profile(peer_addresses: list[str]) -> Element:
    """Return a profile without multicast. Without static peers, it binds to loopback only."""
    root = Element("profiles")
    remove_shared_memory(root)
    transport = _get_child(root, "transport_descriptors", "transport_descriptor")
    SubElement(transport, "maxInitialPeersRange").text = str(MAX_INITIAL_PEERS)
    if not peer_addresses:
        _get_child(transport, "interfaceWhiteList", "address").text = LOOPBACK
    builtin = _get_child(root, "participant", "rtps", "builtin")
    # An empty unicast locator replaces the default multicast one.
    _get_child(builtin, "metatrafficUnicastLocatorList", "locator", "udpv4")
    for address in (LOOPBACK, *peer_addresses):
        locator = SubElement(_get_child(builtin, "initialPeersList"), "locator")
        _get_child(locator, "udpv4", "address").text = address
    return root


def remove_shared_memory(root: Element) -> None:
    """Edit the default participant of a profile document, and keep its other settings."""
    profiles = root if root.tag == "profiles" else _get_child(root, "profiles")
    participant = profiles.find("participant[@is_default_profile='true']")
    if participant is None:
        attributes = {"profile_name": "stct_ros", "is_default_profile": "true"}
        participant = SubElement(profiles, "participant", attributes)
    rtps = _get_child(participant, "rtps")
    shared_memory_ids = {
        descriptor.findtext("transport_id", "").strip()
        for descriptor in profiles.iter("transport_descriptor")
        if descriptor.findtext("type", "").strip() == "SHM"
    }
    transports = _get_child(rtps, "userTransports")
    for transport in list(transports):
        if (transport.text or "").strip() in shared_memory_ids:
            transports.remove(transport)
    uses_builtin = _get_child(rtps, "useBuiltinTransports")
    if (uses_builtin.text or "").strip() != "false" or len(transports) == 0:
        if profiles.find("transport_descriptors") is None:
            profiles.insert(0, Element("transport_descriptors"))  # it must precede its use
        descriptor = SubElement(
            _get_child(profiles, "transport_descriptors"), "transport_descriptor"
        )
        SubElement(descriptor, "transport_id").text = TRANSPORT_ID
        SubElement(descriptor, "type").text = "UDPv4"
        SubElement(transports, "transport_id").text = TRANSPORT_ID
    uses_builtin.text = "false"


def _read_user_profile() -> Element:
    path = next(filter(None, map(os.environ.get, PROFILE_VARIABLES)), None)
    if path is None:
        return Element("profiles")
    try:
        root = ElementTree.parse(path).getroot()
    except (OSError, ElementTree.ParseError) as error:
        raise ValueError(f"cannot read the Fast DDS profile {path}: {error}") from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]  # Fast DDS ignores XML namespaces
    return root


def _resolve_peer(host: str) -> str:
    try:
        return socket.gethostbyname(host)
    except OSError as error:
        raise ValueError(f"cannot resolve {host!r} of ROS_STATIC_PEERS: {error}") from error


def _get_child(element: Element, *tags: str) -> Element:
    """Return the descendant at the path `tags`, and create what is missing."""
    for tag in tags:
        child = element.find(tag)
        element = SubElement(element, tag) if child is None else child
    return element

"""Trackers by name: the built-in ones, and those that other packages add."""

from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any, cast

from stct_ros.trackers.contract import Tracker
from stct_ros.trackers.states import TrackerParameters

ENTRY_POINT_GROUP = "stct_ros.trackers"
DEFAULT_TRACKER = "stct_fast"
# Not entry points of the package itself, since a colcon install has no such metadata.
BUILT_IN = {
    "stct_fast": "stct_ros.trackers.stct_fast.tracker:StctFastTracker",
    "stct": "stct_ros.trackers.stct.tracker:StctTracker",
    "cnn_pf": "stct_ros.trackers.cnn_pf.tracker:CnnPfTracker",
    "csrt": "stct_ros.trackers.opencv:CsrtTracker",
    "nano": "stct_ros.trackers.opencv:NanoTracker",
    "vit": "stct_ros.trackers.opencv:VitTracker",
}


def tracker_names() -> list[str]:
    added = (entry.name for entry in entry_points(group=ENTRY_POINT_GROUP))
    return list(dict.fromkeys([*BUILT_IN, *added]))


def tracker_type(name: str) -> type[Tracker[Any]]:
    """A built-in name wins, and needs no search through the installed packages."""
    if name in BUILT_IN:
        return cast("type[Tracker[Any]]", resolve_name(BUILT_IN[name]))
    for entry in entry_points(group=ENTRY_POINT_GROUP, name=name):
        return cast("type[Tracker[Any]]", entry.load())
    raise ValueError(f"there is no tracker {name!r}; there are {', '.join(tracker_names())}")


def default_parameters(name: str) -> TrackerParameters:
    return tracker_type(name).parameters_type()


def create_tracker(
    name: str = DEFAULT_TRACKER, device: str = "auto", **values: Any
) -> Tracker[Any]:
    """Make a tracker. `device` is auto, cpu or cuda[:N]; other keywords set its parameters."""
    return tracker_type(name)(default_parameters(name).changed(values), device)

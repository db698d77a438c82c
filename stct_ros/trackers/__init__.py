"""Single-target trackers behind one contract. They know nothing of ROS, files or scoring."""

from stct_ros.trackers.boxes import Box
from stct_ros.trackers.contract import Estimate, Image, Overlay, Sighting, Tracker
from stct_ros.trackers.parameters import parameter
from stct_ros.trackers.registry import DEFAULT_TRACKER, create_tracker, tracker_names
from stct_ros.trackers.states import State, TrackerParameters

__all__ = [
    "DEFAULT_TRACKER",
    "Box",
    "Estimate",
    "Image",
    "Overlay",
    "Sighting",
    "State",
    "Tracker",
    "TrackerParameters",
    "create_tracker",
    "parameter",
    "tracker_names",
]

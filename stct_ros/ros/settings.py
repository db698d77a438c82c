"""Every parameter of the node, as one validated value. It needs no ROS."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from stct_ros.following.parameters import FollowerParameters
from stct_ros.trackers import DEFAULT_TRACKER, Box, Tracker, TrackerParameters, tracker_names
from stct_ros.trackers.device import check_device_name
from stct_ros.trackers.parameters import Parameters, Spec, Value, parameter, unknown_parameter
from stct_ros.trackers.registry import default_parameters, tracker_type


@dataclass(frozen=True)
class NodeParameters(Parameters):
    tracker: str = parameter(
        DEFAULT_TRACKER, "stct_fast, stct, cnn_pf, csrt, nano, vit, or one that a package adds."
    )
    device: str = parameter("auto", "auto, cpu or cuda[:N]. auto takes a GPU if there is one.")
    threads: int = parameter(0, "CPU threads for tracking. 0 leaves it to the libraries.", (0, 256))
    autostart: bool = parameter(
        True, "Configure and activate without a lifecycle manager.", fixed=True
    )
    initial_box: str = parameter(
        "", "X,Y,W,H of a target to start on by itself, as when a bag is replayed.", fixed=True
    )
    initial_stamp: float = parameter(
        0.0,
        "The stamp of that box's frame, in seconds. 0 means the first image.",
        (0.0, 1e10),
        fixed=True,
    )
    transport: str = parameter(
        "auto",
        "The topic to read. auto takes `image` if it has a publisher, or else `image/compressed`.",
        choices=("auto", "raw", "compressed"),
        live=True,
    )
    image_timeout: float = parameter(
        1.0,
        "Seconds without an image after which the camera counts as stopped.",
        (0.05, 3600.0),
        live=True,
    )
    max_latency: float = parameter(
        2.0,
        "Seconds from a frame's arrival after which its box is too old to publish.",
        (0.01, 3600.0),
        live=True,
    )
    buffer_seconds: float = parameter(
        2.0, "How old the frame of a new target may be.", (0.0, 60.0), live=True
    )
    catch_up_speed: float = parameter(
        3.0,
        "Times real time at which a new target catches up. Lower it for fast targets.",
        (1.5, 1000.0),
        live=True,
    )
    buffer_megabytes: int = parameter(
        512,
        "Cap on the buffer's memory, and on the frames kept to catch up.",
        (1, 16384),
        live=True,
    )
    take_targets: str = parameter(
        "when_idle",
        "When a detection on `~/target` becomes the target. when_lost also replaces a LOST one.",
        choices=("when_idle", "when_lost", "always"),
        live=True,
    )
    image_geometry: str = parameter(
        "auto",
        "Whether camera_info's K and D or its P applies. auto goes by `rect` in the topic's name.",
        choices=("auto", "raw", "rectified"),
        live=True,
    )
    field_of_view: float = parameter(
        0.0,
        "Degrees across the image, for a camera without a calibration. 0 gives it no bearing.",
        (0.0, 170.0),
        live=True,
    )
    target_height: float = parameter(
        0.0,
        "Metres from the box's top to its bottom, for a range without depth. 0 means unknown.",
        (0.0, 1000.0),
        live=True,
    )
    # A range from target_height depends on the camera's angle. These are the follower's too.
    camera_pitch: float = FollowerParameters.redeclared("camera_pitch", 0.0)
    camera_yaw: float = FollowerParameters.redeclared("camera_yaw", 0.0)
    camera_roll: float = FollowerParameters.redeclared("camera_roll", 0.0)
    camera_motion: str = FollowerParameters.redeclared("camera_motion", "none")
    base_frame: str = FollowerParameters.redeclared("base_frame", "base_link")
    depth_tolerance: float = parameter(
        0.04,
        "Seconds by which the depth's stamp may differ from the image's.",
        (0.0, 1.0),
        live=True,
    )
    depth_wait: float = parameter(
        0.1, "Seconds from an image's arrival that its box waits for depth.", (0.0, 1.0), live=True
    )
    target_frame: str = parameter(
        "", "The name of a TF frame to publish at the target's pose, if any.", live=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        tracker_type(self.tracker)
        check_device_name(self.device)
        if self.initial_box:
            Box.parse(self.initial_box)

    @property
    def buffer_bytes(self) -> int:
        return self.buffer_megabytes * 10**6


@dataclass(frozen=True)
class Settings:
    """The node's own parameters have bare names; a tracker's are `tracker.name`."""

    node: NodeParameters
    trackers: Mapping[str, TrackerParameters]

    @classmethod
    def defaults(cls) -> Settings:
        return cls(NodeParameters(), {name: default_parameters(name) for name in tracker_names()})

    @property
    def sources(self) -> tuple[object, ...]:
        """The values that decide whether the tracker can be loaded at all."""
        parameters = self.trackers[self.node.tracker]
        texts = [value for value in vars(parameters).values() if isinstance(value, str)]
        return (self.node.tracker, self.node.device, *texts)

    def specs(self) -> dict[str, Spec]:
        return self.node.specs() | {
            f"{tracker}.{name}": spec
            for tracker, parameters in self.trackers.items()
            for name, spec in parameters.specs().items()
        }

    def changed(self, values: Mapping[str, object]) -> Settings:
        """A copy with all of `values` set. Raises ValueError with the reason if any is bad."""
        specs = self.specs()
        groups: dict[str, dict[str, object]] = {owner: {} for owner in ("", *self.trackers)}
        for full_name, value in values.items():
            if full_name not in specs:
                raise unknown_parameter(full_name, list(specs))
            owner, _, name = full_name.rpartition(".")
            groups[owner][name] = specs[full_name].checked(full_name, value)
        trackers = {name: it.changed(groups[name]) for name, it in self.trackers.items()}
        return Settings(self.node.changed(groups[""]), trackers)

    def create_tracker(self) -> Tracker[Any]:
        name = self.node.tracker
        return tracker_type(name)(self.trackers[name], self.node.device)


def choosing(tracker: str, device: str, values: Mapping[str, Value]) -> dict[str, Value]:
    """The node's parameters that choose this tracker, with these values of its own."""
    own = {f"{tracker}.{name}": value for name, value in values.items()}
    return own | {"tracker": tracker, "device": device}

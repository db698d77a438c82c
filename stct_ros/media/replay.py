"""What `ros2 bag play` must be told, so that a node meets the frame that a box was read from."""

from pathlib import Path
from typing import NamedTuple

from stct_ros.media.bag_files import is_bag, storage_files
from stct_ros.media.bag_images import image_topic, shots_from
from stct_ros.media.bags import Bag
from stct_ros.media.frames import NANOSECONDS
from stct_ros.trackers import Box
from stct_ros.trackers.contract import checked_target

LEAD_SECONDS = 1.0  # of images before the box's, in case the first are lost
STAMP_ROUNDING = 0.001


class Replay(NamedTuple):
    topic: str
    offset: float  # seconds into the bag at which to start playing
    stamp: float  # exact, for the node's `initial_stamp`


def plan_replay(path: Path, box: str, stamp: float = 0.0, topic: str | None = None) -> Replay:
    """A `stamp` of 0 means the first image. Raises ValueError if the node could not start."""
    target = Box.parse(box)
    if not is_bag(path):
        raise ValueError(f"{path} is not a bag")
    if any(it.suffix == ".bag" for it in storage_files(path)):
        raise ValueError(f"ros2 bag cannot play the ROS 1 bag {path}; rosbags-convert converts it")
    with Bag(path) as bag:
        if bag.warnings:
            raise ValueError(
                f"ros2 bag cannot play {path} with a damaged file; remove or repair it, and run "
                f"`ros2 bag reindex` ({bag.warnings[0]})"
            )
        topic, nearest = image_topic(bag, topic, "image:="), None
        for shot in shots_from(bag, topic):
            assert shot.header is not None
            if not stamp or abs(shot.stamp - stamp) <= STAMP_ROUNDING:
                checked_target(shot.read(), target)
                offset = (shot.header.recorded - bag.start) / NANOSECONDS
                if shot.header.stamp:
                    return Replay(topic, max(offset - LEAD_SECONDS, 0), shot.stamp)
                return Replay(topic, max(offset - STAMP_ROUNDING, 0), 0.0)  # it must come first
            if nearest is None or abs(shot.stamp - stamp) < abs(nearest - stamp):
                nearest = shot.stamp
    raise ValueError(
        f"no image on {topic} has the stamp {stamp:.6f}; the nearest has {nearest or 0:.6f}"
    )

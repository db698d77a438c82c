"""vision_msgs detections, out of bags and into them."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rosbags.rosbag2 import StoragePlugin

from stct_ros.media.bag_writers import new_header, new_message, open_writer
from stct_ros.media.bags import Bag, ros2_types
from stct_ros.media.detections import parse_detection_box
from stct_ros.media.frames import NANOSECONDS, Header, Shot, nanoseconds
from stct_ros.trackers import Box, Estimate, State

SINGLE, ARRAY = "vision_msgs/msg/Detection2D", "vision_msgs/msg/Detection2DArray"
TOPICS = {SINGLE: "/tracker/detection", ARRAY: "/tracker/detections"}
STORAGES = {".mcap": StoragePlugin.MCAP, ".db3": StoragePlugin.SQLITE3}


class Detection(NamedTuple):
    stamp: float
    box: Box | None  # None: the array was empty, or the box had no area
    score: float
    recorded: int  # nanoseconds, on the recorder's clock


def detection_topic(bag: Bag, topic: str | None) -> str:
    """The node publishes both kinds. Its array says more: an empty one is a frame without."""
    found = sorted(name for name, it in bag.types.items() if it in TOPICS)
    if topic is None and len(found) == 2 and found[1] == f"{found[0]}s":
        return found[1]
    return bag.choose(TOPICS, topic, "detection", "BAG:TOPIC")


def read_detections(bag: Bag, topic: str) -> Iterator[Detection]:
    for recorded, message in bag.messages(topic):
        stamp = (nanoseconds(message.header.stamp) or recorded) / NANOSECONDS
        found = getattr(message, "detections", [message])
        if len(found) > 1:
            raise ValueError(
                f"{topic} has {len(found)} detections at {stamp:.6f}, but there is one target"
            )
        box, score = _parse_detection(found[0]) if found else (None, 0.0)
        yield Detection(stamp, box, score, recorded)


def _parse_detection(message: Any) -> tuple[Box | None, float]:
    # In ROS 1, and before vision_msgs 4, the hypothesis is not nested.
    scores = [getattr(result, "hypothesis", result).score for result in message.results]
    box = parse_detection_box(message)
    is_visible = np.isfinite(box).all() and min(message.bbox.size_x, message.bbox.size_y) > 0
    return (box if is_visible else None), float(max(scores, default=1.0))


class DetectionWriter:
    """What the node would publish, as `NAME.mcap`, `NAME.db3`, or a rosbag2 folder."""

    def __init__(self, path: Path, *, folder: bool) -> None:
        if path.exists():  # it may be a recording that cannot be made again
            raise ValueError(f"{path} exists, and a bag is never overwritten")
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path = path
        # rosbags writes only folders, so a single file is moved out of one at the end.
        self._scratch = None if folder else Path(tempfile.mkdtemp(".partial", ".", path.parent))
        self._writer = open_writer(
            self._scratch / "bag" if self._scratch else path,
            StoragePlugin.MCAP if folder else STORAGES[path.suffix.lower()],
        )
        self._connections = {
            kind: self._writer.add_connection(topic, kind, typestore=ros2_types())
            for kind, topic in TOPICS.items()
        }

    def write(self, index: int, shot: Shot, estimate: Estimate) -> None:
        stamp = round(shot.stamp * NANOSECONDS)
        source = shot.header or Header(stamp, "camera", stamp)
        header = new_header(source.stamp, source.frame_id)
        found = [_message(header, estimate)] if estimate.state is State.TRACKING else []
        for message in (*found, new_message("vision_msgs/Detection2DArray", header, found)):
            data = ros2_types().serialize_cdr(message, message.__msgtype__)
            self._writer.write(self._connections[message.__msgtype__], source.recorded, data)

    def close(self) -> None:
        self._writer.close()
        if self._scratch:
            next(self._scratch.glob("bag/bag.*")).rename(self._path)
            shutil.rmtree(self._scratch)


def _message(header: Any, estimate: Estimate) -> Any:
    box = estimate.box
    centre = new_message("vision_msgs/Pose2D", new_message("vision_msgs/Point2D", *box.centre), 0.0)
    nowhere = new_message(
        "geometry_msgs/Pose",
        new_message("geometry_msgs/Point", 0.0, 0.0, 0.0),
        new_message("geometry_msgs/Quaternion", 0.0, 0.0, 0.0, 1.0),
    )
    result = new_message(
        "vision_msgs/ObjectHypothesisWithPose",
        new_message("vision_msgs/ObjectHypothesis", "", estimate.confidence),
        new_message("geometry_msgs/PoseWithCovariance", nowhere, np.zeros(36)),
    )
    bbox = new_message("vision_msgs/BoundingBox2D", centre, box.width, box.height)
    return new_message("vision_msgs/Detection2D", header, [result], bbox, "1")

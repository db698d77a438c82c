"""Boxes that name their frame by a stamp: a CSV file, or a bag's detections."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stct_ros.evaluation.delimited import parse_file
from stct_ros.evaluation.geometry import Boxes
from stct_ros.evaluation.stamped_csv import NO_BOX, Row, parse_rows
from stct_ros.media.bag_files import is_bag
from stct_ros.trackers import State


@dataclass(frozen=True, eq=False)
class Stamped:
    name: str
    stamps: NDArray[np.float64]
    boxes: Boxes
    confidences: NDArray[np.float64]  # NaN if there are none
    states: NDArray[np.str_]
    silent_when_lost: bool = False  # as a Detection2D topic is
    bag: Path | None = None  # which holds the topic
    recorded: NDArray[np.int64] | None = None  # nanoseconds, on that bag's recorder's clock
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, name: str, rows: list[Row]) -> Stamped:
        stamps, boxes, confidences, states = zip(*rows, strict=True)
        columns = stamps, boxes, confidences, [it.name for it in states]
        stamp_array, box_array, confidence_array, state_array = map(np.array, columns)
        return cls(name, stamp_array, box_array, confidence_array, state_array)


def split_location(location: str) -> tuple[Path | None, str]:
    """Split `PATH` or `PATH:TOPIC` into the path, or None if it does not exist, and the topic."""
    path, _, topic = (location, "", "") if Path(location).exists() else location.rpartition(":")
    return (Path(path) if path and Path(path).exists() else None), topic


def read_stamped(where: str, recording: Path | None) -> Stamped:
    """`where` is a CSV file, a bag, `BAG:TOPIC`, or a topic in the bag `recording`."""
    path, topic = split_location(where)
    if path and is_bag(path):
        return _read_topic(path, topic or None)
    if path:
        return Stamped.of(where, parse_file(Path(where), parse_rows))
    if recording and is_bag(recording) and not Path(where).suffix:
        return _read_topic(recording, where)
    raise ValueError(f"{where} does not exist")


def _read_topic(path: Path, wanted: str | None) -> Stamped:
    from stct_ros.media import bag_detections, bags  # noqa: PLC0415 - rosbags is slow to load

    with bags.Bag(path) as bag:
        topic = bag_detections.detection_topic(bag, wanted)
        detections = list(bag_detections.read_detections(bag, topic))
    rows = [
        Row(stamp, list(box or NO_BOX), score, State.TRACKING if box else State.LOST)
        for stamp, box, score, _ in detections
    ]
    return replace(
        Stamped.of(topic, rows),
        silent_when_lost=bag.types[topic] == bag_detections.SINGLE,
        bag=path,
        recorded=np.array([detection.recorded for detection in detections]),
        warnings=tuple(bag.warnings),
    )

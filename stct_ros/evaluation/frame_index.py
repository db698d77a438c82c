"""The stamps and positions of a recording's selected frames, and their cache."""

from __future__ import annotations

import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from stct_ros.media.frames import NANOSECONDS, TIME_SLACK, WHOLE, BadImageError, Part
from stct_ros.media.outputs import write_atomically
from stct_ros.media.sources import open_source

INDEX_DIRECTORY_NAME = "stamps"


@dataclass(frozen=True)
class FrameIndex:
    topic: str  # empty unless the recording is a bag
    stamps: list[float]
    positions: list[int]  # in a bag, recording times in nanoseconds; otherwise frame numbers
    offsets: list[float]  # seconds into the recording, as `--start` and `--at` take them
    extent: list[float]  # the first and last stamp of the whole recording, estimated for a part
    warnings: list[str]


def index_bag(path: Path, topic: str | None, part: Part) -> FrameIndex:
    from stct_ros.media import bag_images, bags  # noqa: PLC0415 - rosbags is slow to load

    with bags.Bag(path) as bag:
        topic = bag_images.image_topic(bag, topic)
        shots = bag_images.shots_in(bag, topic, part)
        progress = tqdm(shots, "reading stamps", delay=1, disable=None, leave=False)
        frames = [(shot.stamp, shot.header.recorded) for shot in progress if shot.header]
    stamps = [stamp for stamp, _ in frames]
    recording_times = [recorded for _, recorded in frames]
    offsets = [(recorded - bag.start) / NANOSECONDS for recorded in recording_times]
    extent = [stamps[0], stamps[-1]]
    if part != WHOLE:
        first_stamp = float(np.median(np.subtract(stamps, offsets)))
        extent = [first_stamp, first_stamp + (bag.end - bag.start) / NANOSECONDS]
    return FrameIndex(topic, stamps, recording_times, offsets, extent, bag.warnings)


def index_video_or_images(path: Path, fps: float, topic: str | None, part: Part) -> FrameIndex:
    errors: list[BadImageError] = []
    source = open_source(path, fps, topic, on_damage=errors.append)
    shots, last_stamp = [], 0.0
    for shot in source.shots:
        if shot.stamp > part.end + TIME_SLACK:
            last_stamp = max(shot.stamp, source.count / source.fps) if source.count else math.inf
            break
        shots.append(shot)
        last_stamp = shot.stamp
    stamps = [shot.stamp for shot in part.select(iter(shots), str(path))]
    positions = list(range(len(shots) - len(stamps), len(shots)))
    # The last error names a truncation, if there is one.
    warnings = list(dict.fromkeys(map(str, errors[:1] + errors[-1:])))
    return FrameIndex("", stamps, positions, stamps, [0.0, last_stamp], warnings)


def save_index(path: Path, index: FrameIndex) -> None:
    write_atomically(path, json.dumps(asdict(index)))


def load_index(path: Path) -> FrameIndex | None:
    """Return None if the file is missing, or is not an index."""
    try:
        index = FrameIndex(**json.loads(path.read_bytes()))
        is_valid = (
            isinstance(index.topic, str)
            and _is_list_of(index.stamps + index.offsets + index.extent, float)
            and _is_list_of(index.positions, int)
            and _is_list_of(index.warnings, str)
            and len(index.stamps) == len(index.positions) == len(index.offsets) > 0
            and len(index.extent) == 2
            and all(map(math.isfinite, index.stamps + index.offsets))
        )
    except (FileNotFoundError, ValueError, TypeError):
        return None
    return index if is_valid else None


def _is_list_of(values: object, element_type: type) -> bool:
    return isinstance(values, list) and all(isinstance(value, element_type) for value in values)

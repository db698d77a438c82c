"""A bag's camera as a source of frames."""

import sys
from collections.abc import Iterator
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from statistics import mean, median
from typing import Any

from stct_ros.media.bags import Bag
from stct_ros.media.encodings import decode_message
from stct_ros.media.frames import (
    DEFAULT_FPS,
    FIRST_DATE,
    NANOSECONDS,
    WHOLE,
    BadImageError,
    Header,
    Part,
    Shot,
    Source,
    nanoseconds,
)
from stct_ros.trackers import Image

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
RATE_SAMPLE = 16  # frames
MAX_INTERVAL_RATIO = 5  # to the median interval; a longer one does not count for the frame rate


def image_topic(bag: Bag, topic: str | None = None, how: str = "--topic") -> str:
    return bag.choose(IMAGE_TYPES, topic, "image", how)


def shots_from(bag: Bag, topic: str, start: int | None = None) -> Iterator[Shot]:
    """The images that were recorded at `start` or later."""
    for recorded, message in bag.messages(topic, start):
        header = Header(nanoseconds(message.header.stamp), message.header.frame_id, recorded)
        stamp = (header.stamp or recorded) / NANOSECONDS  # some drivers set no stamp
        yield Shot(stamp, partial(_decoded, message, stamp), header)


def shots_in(bag: Bag, topic: str, part: Part) -> Iterator[Shot]:
    # The stamps' clock need not be the recorder's, so only an offset can be sought.
    seek = bag.start + int(part.start * NANOSECONDS) - 1000 if part.start < FIRST_DATE else 0
    name = f"{topic} in {bag.path}, which is {(bag.end - bag.start) / NANOSECONDS:.1f} s long,"
    return part.select(shots_from(bag, topic, max(seek, 0)), name, bag.start)


def open_bag(path: Path, topic: str | None, part: Part) -> Source:
    def read() -> Iterator[Any]:
        with Bag(path) as bag:
            for warning in bag.warnings:
                print(f"stct: warning: {warning}", file=sys.stderr)
            chosen = image_topic(bag, topic)
            yield _rate(shots_in(bag, chosen, part)), bag.counts[chosen] if part == WHOLE else None
            yield from shots_in(bag, chosen, part)

    shots = read()  # it holds the bag open for as long as it is in use
    return Source(shots, *next(shots))


def _rate(shots: Iterator[Shot]) -> float:
    stamps = [shot.stamp for shot in islice(shots, RATE_SAMPLE)]
    # Sorting undoes reordering, and the median excludes an outlier's interval.
    intervals = [later - earlier for earlier, later in pairwise(sorted(stamps))]
    if not any(intervals):
        return DEFAULT_FPS
    max_interval = MAX_INTERVAL_RATIO * median(interval for interval in intervals if interval)
    period = mean(interval for interval in intervals if interval <= max_interval)
    return min(max(1 / period, 0.1), 1000)


def _decoded(message: Any, stamp: float) -> Image:
    try:
        return decode_message(message)
    except ValueError as error:
        raise BadImageError(f"the image at {stamp:.6f} cannot be read: {error}") from error

"""What every recording gives: frames with their times."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from operator import attrgetter
from typing import Any, NamedTuple

from stct_ros.media.stamp_outliers import flag_stamp_outliers
from stct_ros.trackers import Image

DEFAULT_FPS = 30.0
NANOSECONDS = 10**9
FIRST_DATE = 1e8  # seconds; no recording is this long, so a later time is a stamp
TIME_SLACK = 1e-6  # stamps are printed with six decimals
STAMP_SEARCH_SECONDS = 10.0  # of recording that is searched for late frames after a range's end


class Frame(NamedTuple):
    image: Image
    stamp: float  # seconds: the header's in a bag, and otherwise from the first frame


class Header(NamedTuple):
    """What a bag knows of an image. Times are in nanoseconds."""

    stamp: int
    frame_id: str
    recorded: int


class Shot(NamedTuple):
    """A frame that is decoded only if it is wanted. Read it before taking the next."""

    stamp: float
    read: Callable[[], Image]
    header: Header | None = None


class BadImageError(ValueError):
    """One of a bag's images cannot be decoded. As in the node, the others still count."""


@dataclass(frozen=True)
class Source:
    """A stream that is read once. `count` is what its container claims, if anything."""

    shots: Iterator[Shot]
    fps: float
    count: int | None

    @property
    def frames(self) -> Iterator[Frame]:
        return (Frame(it.read(), it.stamp) for it in self.shots)


@dataclass(frozen=True)
class Part:
    """The frames from `start` to `end`: seconds into the recording, or stamps since 1970."""

    start: float = 0.0
    end: float = math.inf

    def __post_init__(self) -> None:
        if self.start > self.end and (self.start < FIRST_DATE or self.end >= FIRST_DATE):
            raise ValueError(f"the start {self.start:.6f} is after the end {self.end:.6f}")

    def select(self, shots: Iterator[Shot], name: str, origin: int = 0) -> Iterator[Shot]:
        """Yield the frames in this range, in recording order. Raises ValueError if there is none.

        `origin` is when a bag's recording began, in nanoseconds. A frame whose header stamp is an
        outlier neither begins nor ends the range, and is selected if the previous frame was.
        """
        first_shots = list(islice(shots, 1))
        shots = chain(first_shots, shots)
        has_stamp_limit = self.start >= FIRST_DATE or FIRST_DATE <= self.end < math.inf
        uses_header_stamps = has_stamp_limit and any(shot.header for shot in first_shots)
        flagged_shots = (
            flag_stamp_outliers(shots, attrgetter("stamp"))
            if uses_header_stamps
            else ((shot, False) for shot in shots)
        )
        last_selected_offset: float | None = None
        is_selected = False
        for shot, is_outlier in flagged_shots:
            offset = (shot.header.recorded - origin) / NANOSECONDS if shot.header else shot.stamp
            start_time = shot.stamp if self.start >= FIRST_DATE else offset
            end_time = shot.stamp if self.end >= FIRST_DATE else offset
            is_past_end = end_time > self.end + TIME_SLACK
            if is_past_end and (self.end < FIRST_DATE or not shot.header):
                break
            has_begun = last_selected_offset is not None
            if not is_outlier:
                is_selected = not is_past_end and (
                    has_begun or start_time >= self.start - TIME_SLACK
                )
            elif not has_begun and self.start < FIRST_DATE:
                is_selected = offset >= self.start - TIME_SLACK
            elif abs(shot.stamp - self.start) <= TIME_SLACK:
                is_selected = True
            if is_selected:
                last_selected_offset = offset
                yield shot
            elif last_selected_offset is not None and (
                offset > last_selected_offset + STAMP_SEARCH_SECONDS
            ):
                break
        if last_selected_offset is None:
            raise ValueError(f"{name} has no image {self}")

    def __str__(self) -> str:
        end = f"to {self.end:.16g} s" if self.end < math.inf else "on"
        return f"from {self.start:.16g} s {end}"


WHOLE = Part()


def nanoseconds(stamp: Any) -> int:
    """Of a `builtin_interfaces/Time`."""
    return int(stamp.sec * NANOSECONDS + stamp.nanosec)


def seconds_of(message: Any) -> float:
    """The stamp in its header."""
    return nanoseconds(message.header.stamp) / NANOSECONDS

"""Detects header stamps that are far from those of the neighboring frames."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from statistics import median
from typing import TypeVar

NEIGHBOR_COUNT = 5  # on each side
MAX_DEVIATION_SECONDS = 1.0

_Frame = TypeVar("_Frame")


def flag_stamp_outliers(
    frames: Iterator[_Frame], get_stamp: Callable[[_Frame], float]
) -> Iterator[tuple[_Frame, bool]]:
    """Yield each frame, and whether its stamp is an outlier. Reads `NEIGHBOR_COUNT` frames ahead.

    An outlier is later than the frames on both sides, or earlier, by `MAX_DEVIATION_SECONDS`.
    A pause or a lasting jump of the clock is therefore not an outlier.
    """
    previous_stamps: deque[float] = deque(maxlen=NEIGHBOR_COUNT)
    next_frames = deque(islice(frames, NEIGHBOR_COUNT))
    while next_frames:
        frame = next_frames.popleft()
        next_frames.extend(islice(frames, 1))
        stamp, next_stamps = get_stamp(frame), [*map(get_stamp, next_frames)]
        deviations = [stamp - median(side) for side in (previous_stamps, next_stamps) if side]
        is_late = bool(next_stamps) and min(deviations) > MAX_DEVIATION_SECONDS
        is_early = bool(previous_stamps) and max(deviations) < -MAX_DEVIATION_SECONDS
        yield frame, is_late or is_early
        previous_stamps.append(stamp)

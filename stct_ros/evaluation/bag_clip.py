"""The selected images of a bag's topic, which can be read repeatedly and from any frame."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stct_ros.evaluation.footage import identities
from stct_ros.media.bag_files import storage_files
from stct_ros.media.frames import Shot


@dataclass(frozen=True, eq=False)
class BagClip:
    """The indexed images from `first_index` on. Neither array needs to be unique or sorted."""

    path: Path
    topic: str
    stamps: NDArray[np.float64]
    recorded: NDArray[np.int64]  # nanoseconds, on the recorder's clock
    first_index: int = 0

    def shots(self, start: int = 0) -> Iterator[Shot]:
        return self._read_ranges([range(self.first_index + start, len(self.stamps))])

    def picked(self, numbers: list[int]) -> Iterator[Shot]:
        indices = (self.first_index + number for number in numbers)
        return self._read_ranges([range(index, index + 1) for index in indices])

    def identity(self) -> object:
        index_hash = hashlib.sha256(self.stamps.tobytes() + self.recorded.tobytes()).hexdigest()
        return identities(storage_files(self.path)), self.topic, index_hash, self.first_index

    def _read_ranges(self, index_ranges: list[range]) -> Iterator[Shot]:
        from stct_ros.media import bag_images, bags  # noqa: PLC0415 - rosbags is slow to load

        with bags.Bag(self.path) as bag:
            for indices in index_ranges:
                # Several images can share a recording time, so the seek can return earlier
                # images. They are matched against the index too, and then discarded.
                seek_time = int(self.recorded[indices.start : indices.stop].min())
                shots = bag_images.shots_from(bag, self.topic, seek_time)
                for index in np.flatnonzero(self.recorded[: indices.stop] >= seek_time).tolist():
                    shot = self._find_shot(shots, index)
                    if index >= indices.start:
                        yield shot

    def _find_shot(self, shots: Iterator[Shot], index: int) -> Shot:
        """Advance `shots` to the image with `index`."""
        stamp, recorded = self.stamps[index], self.recorded[index]
        for shot in shots:
            if shot.header and (shot.stamp, shot.header.recorded) == (stamp, recorded):
                return shot
        raise ValueError(f"{self.path} no longer holds the image with the stamp {stamp:.6f}")

"""The frames of a sequence, which can be played many times and from any frame."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Protocol

from stct_ros.media.frames import BadImageError, Shot
from stct_ros.media.sources import IMAGE_SUFFIXES, files_in, open_source
from stct_ros.media.video_errors import TruncatedVideoError


class Footage(Protocol):
    def shots(self, start: int = 0) -> Iterator[Shot]:
        """Raises ValueError if the recording has another length than was expected."""

    def picked(self, numbers: list[int]) -> Iterator[Shot]:
        """Only those frames, which are in rising order."""

    def identity(self) -> object:
        """Changes when the frames do."""


@dataclass(frozen=True)
class Clip:
    """`length` frames of a video or an image folder, after its `first`."""

    path: Path
    fps: float
    length: int
    first: int = 0
    ends_recording: bool = True

    def shots(self, start: int = 0) -> Iterator[Shot]:
        count, end = 0, self.first + self.length
        errors: list[BadImageError] = []
        source = open_source(self.path, self.fps, on_damage=errors.append)
        for count, shot in enumerate(source.shots, start=1):
            if self.first + start < count <= end:
                yield shot
            if count == end and not self.ends_recording:
                return
        if count != end:  # a video's own count is only a claim
            if errors and isinstance(errors[-1], TruncatedVideoError):
                raise ValueError(f"{errors[-1]}, but its truth ends at frame {end}")
            raise ValueError(f"{self.path} has {count} frames, but its truth ends at frame {end}")

    def picked(self, numbers: list[int]) -> Iterator[Shot]:
        wanted = set(numbers)
        shots = enumerate(islice(self.shots(), numbers[-1] + 1))
        return (shot for number, shot in shots if number in wanted)

    def identity(self) -> object:
        return identities(frame_files(self.path)), self.fps, self.first, self.length


def count_frames(path: Path, expected: int) -> int:
    """A video is read through only if it does not claim the expected count."""
    source = open_source(path)
    return expected if source.count == expected else sum(1 for _ in source.shots)


def frame_files(path: Path) -> list[Path]:
    return files_in(path, IMAGE_SUFFIXES) if path.is_dir() else [path]


def identities(files: list[Path]) -> list[tuple[str, int, int]]:
    return [(file.name, (it := file.stat()).st_size, it.st_mtime_ns) for file in files]

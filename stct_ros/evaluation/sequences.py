"""What a tracker is scored on."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stct_ros.evaluation.footage import Footage
from stct_ros.evaluation.truth import Truth
from stct_ros.trackers import Box


@dataclass(frozen=True, eq=False)
class Sequence:
    name: str
    footage: Footage
    truth: Truth  # a row for each frame, also where there is no label
    box: Box  # the target in the first frame
    attributes: tuple[str, ...] = ()
    stamps: NDArray[np.float64] | None = None  # of a user's recording, to match others against
    notes: tuple[str, ...] = ()  # what the user should know of how it was read
    offsets: NDArray[np.float64] | None = None  # seconds into that recording, as `--at` takes them
    extent: tuple[float, float] = (-math.inf, math.inf)  # the stamps of the whole recording


@dataclass(frozen=True)
class Entry:
    """A sequence that has been found. `load` raises ValueError if it cannot be scored."""

    name: str
    aliases: tuple[str, ...]  # shorter names, the most particular first
    load: Callable[[], Sequence]
    has_stamps: bool = False
    inputs: tuple[Path, ...] = ()  # files and recordings that no output may overwrite

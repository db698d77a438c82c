"""A tracker's answers in one run, alone and beside the truth."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from stct_ros.evaluation.geometry import Boxes, overlaps
from stct_ros.evaluation.truth import Mask, Truth
from stct_ros.trackers import State

ON_TARGET_OVERLAP = 0.1


@dataclass
class Track:
    """The first four lists have an entry for each frame. Imported results may leave some empty."""

    boxes: list[list[float]] = field(default_factory=list)
    confidences: list[float] = field(default_factory=list)
    states: list[str] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    starts: list[int] = field(default_factory=lambda: [0])  # where it was given a box
    skipped: list[int] = field(default_factory=list)  # not shown to it; the last box stands
    failures: list[int] = field(default_factory=list)  # in VOT's sense
    bad_frames: int = 0  # skipped, since they could not be decoded
    size: tuple[int, int] = (0, 0)  # of the images
    machine: str = ""
    pictures: dict[str, str] = field(default_factory=dict)  # by frame; see pictures.py


@dataclass(frozen=True, eq=False)
class Run:
    track: Track
    truth: Truth
    boxes: Boxes  # as they are scored

    @classmethod
    def of(cls, track: Track, truth: Truth) -> Run:
        return cls(track, truth, np.array(track.boxes, np.float64))

    @cached_property
    def overlap(self) -> NDArray[np.float64]:
        return overlaps(self.boxes, self.truth.boxes)

    @cached_property
    def states(self) -> NDArray[np.str_]:
        return np.array(self.track.states)

    @cached_property
    def claimed(self) -> Mask:
        return np.asarray(self.states == State.TRACKING.name)

    @cached_property
    def lost(self) -> Mask:
        return np.asarray(self.states == State.LOST.name)

    @cached_property
    def wrong(self) -> Mask:
        """Off a target that is there, or claiming one that is not."""
        judged = self.truth.visible | (self.truth.labelled & self.claimed)
        return judged & (self.overlap < ON_TARGET_OVERLAP)


def latest(mask: Mask) -> NDArray[np.int_]:
    """For each frame, the last one up to it in which `mask` holds, or else 0."""
    return np.maximum.accumulate(np.where(mask, np.arange(len(mask)), 0))


def spells(mask: Mask) -> list[tuple[int, int]]:
    """The first frame of each stretch in which `mask` holds, and the one after its last."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))

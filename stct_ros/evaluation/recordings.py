"""A user's own bag, video or image folder as a sequence, with truth for some frames or none."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stct_ros.evaluation.bag_clip import BagClip
from stct_ros.evaluation.entrants import code_digest, digest
from stct_ros.evaluation.footage import Clip, Footage, frame_files, identities
from stct_ros.evaluation.frame_index import (
    INDEX_DIRECTORY_NAME,
    FrameIndex,
    index_bag,
    index_video_or_images,
    load_index,
    save_index,
)
from stct_ros.evaluation.matching import count_unmatched_stamps, match_rows, validate_unique_boxes
from stct_ros.evaluation.sequences import Sequence
from stct_ros.evaluation.stamped import Stamped, read_stamped, split_location
from stct_ros.evaluation.truth import Truth
from stct_ros.media.bag_files import storage_files
from stct_ros.media.frames import DEFAULT_FPS, WHOLE, Part
from stct_ros.media.sources import holds_bag, recording_in
from stct_ros.trackers import Box, State


@dataclass(frozen=True)
class Recording:
    """It starts on `box`, or else on the first box of `truth`, or else on that of `results`."""

    name: str
    path: Path
    out: Path
    topic: str | None = None
    part: Part = WHOLE
    fps: float = DEFAULT_FPS
    box: Box | None = None
    truth: str | None = None
    results: str | None = None

    def load(self) -> Sequence:
        if not (self.box or self.truth or self.results):
            raise ValueError(f"{self.path} needs --box or --truth; `stct frame` shows a frame")
        # These come first, so that a mistake in them does not wait for a long bag.
        labels = read_stamped(self.truth, self.path) if self.truth else None
        leader = labels if self.truth or self.box else read_stamped(str(self.results), self.path)
        index = self._get_index()
        stamps, positions = np.array(index.stamps), np.array(index.positions)
        extent = index.extent[0], index.extent[1]
        truth, truth_warnings = _create_truth(labels, stamps, extent)
        start, box = 0, self.box
        if box is None:
            assert leader is not None
            start, box = _first_box(leader, stamps)
        if len(stamps) - start > 1 and np.flatnonzero(truth.labelled[start:]).tolist() == [0]:
            truth_warnings += (
                "only the first frame is labeled, and trackers are given its box, so the scores "
                "against truth do not measure tracking",
            )
        footage: Footage = (
            BagClip(self.path.absolute(), index.topic, stamps, positions, start)
            if index.topic
            else Clip(self._plain, self.fps, len(stamps) - start, int(positions[start]), False)
        )
        return Sequence(
            self.name,
            footage,
            truth[start:],
            box,
            stamps=stamps[start:],
            notes=tuple(dict.fromkeys((*index.warnings, *truth_warnings))),
            offsets=np.array(index.offsets[start:]),
            extent=extent,
        )

    def list_inputs(self) -> tuple[Path, ...]:
        """Return the recording, and the file or bag that holds its truth."""
        truth_path = split_location(self.truth)[0] if self.truth else None
        return (self.path, truth_path) if truth_path else (self.path,)

    @cached_property
    def _plain(self) -> Path:
        """As `stct track` reads it: a folder's own images come before a video beside them."""
        nested = self.path.is_dir() and not frame_files(self.path)
        return (recording_in(self.path) if nested else self.path).absolute()

    def _get_index(self) -> FrameIndex:
        """Return the index, which is cached because it takes a pass over the recording."""
        is_bag = holds_bag(self.path)
        files = storage_files(self.path) if is_bag else frame_files(self._plain)
        key = digest(identities(files), self.topic, str(self.part), self.fps, code_digest())
        cache_path = self.out / INDEX_DIRECTORY_NAME / f"{self.name}.{key}.json"
        index = load_index(cache_path)
        if index is None or bool(index.topic) != is_bag:
            index = (
                index_bag(self.path, self.topic, self.part)
                if is_bag
                else index_video_or_images(self._plain, self.fps, self.topic, self.part)
            )
            save_index(cache_path, index)
        return index


def _create_truth(
    labels: Stamped | None, stamps: NDArray[np.float64], extent: tuple[float, float]
) -> tuple[Truth, tuple[str, ...]]:
    """Return the truth of each frame, and warnings."""
    boxes = np.full((len(stamps), 4), np.nan)
    if labels is None:
        return Truth(boxes, np.zeros(len(stamps), bool)), ()
    rows = match_rows(labels, stamps)
    validate_unique_boxes(labels, rows)
    warnings = labels.warnings
    if unmatched_count := count_unmatched_stamps(labels, rows, stamps, extent):
        warnings += (f"{unmatched_count} stamps in {labels.name} match no frame",)
    is_visible = (rows >= 0) & (labels.states[rows] == State.TRACKING.name)
    boxes[is_visible] = labels.boxes[rows[is_visible]]
    return Truth(boxes, (rows >= 0) & (labels.states[rows] != State.UNCERTAIN.name)), warnings


def _first_box(leader: Stamped, stamps: NDArray[np.float64]) -> tuple[int, Box]:
    rows = match_rows(leader, stamps)
    seen = (rows >= 0) & (leader.states[rows] == State.TRACKING.name)
    if not seen.any():
        raise ValueError(f"{leader.name} has the target in none of these frames; give --box")
    start = int(seen.argmax())
    return start, Box(*leader.boxes[rows[start]].tolist())

"""Results that were made elsewhere: other trackers' text files, and a robot's detections."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stct_ros.evaluation.attributes import plain_name
from stct_ros.evaluation.bag_clip import BagClip
from stct_ros.evaluation.datasets import TIGER1_FRAMES
from stct_ros.evaluation.delimited import parse_file, parse_number
from stct_ros.evaluation.geometry import Boxes
from stct_ros.evaluation.matching import match_rows, validate_extent, validate_unique_boxes
from stct_ros.evaluation.protocols import PROTOCOLS
from stct_ros.evaluation.sequences import Entry, Sequence
from stct_ros.evaluation.stamped import Stamped, read_stamped, split_location
from stct_ros.evaluation.stamped_csv import NO_BOX, has_stamps
from stct_ros.evaluation.tracks import Track, latest
from stct_ros.evaluation.truth import parse_number_rows, read_truth, truth_from
from stct_ros.media.bag_files import is_bag
from stct_ros.media.frames import TIME_SLACK
from stct_ros.trackers import State

IMPORTED_PROTOCOLS = ("ope", "realtime", "vot", "vot_noise")
HOLD_SECONDS = 1.0  # after this, a node that has not answered is not busy but gone
VOT_SKIPPED, VOT_START, VOT_FAILURE = [0.0], [1.0], [2.0]


@dataclass(frozen=True)
class Imported:
    """`where` is a folder with a file for each sequence, or one sequence's file, bag or topic."""

    label: str
    where: str

    @property
    def is_folder(self) -> bool:
        return Path(self.where).is_dir() and not is_bag(Path(self.where))

    def tracks(
        self, entry: Entry, sequence: Sequence, protocol: str
    ) -> tuple[list[Track], list[str]]:
        """Return a track for each repeat, and warnings."""
        files = self._files(entry) if self.is_folder else [Path(self.where)]
        if PROTOCOLS[protocol].supervised:
            return [_vot_track(file, sequence) for file in files], []
        results = [_read_track(file, sequence, protocol) for file in files]
        warnings = [warning for _, file_warnings in results for warning in file_warnings]
        return [track for track, _ in results], warnings

    def list_inputs(self) -> list[Path]:
        """Return the files and bags that may be read."""
        if self.is_folder:
            return [file for files in self._listing.values() for file in files]
        path, _ = split_location(self.where)
        return [path] if path else []

    @cached_property
    def _listing(self) -> dict[str, list[Path]]:
        """Files by sequence: NAME.txt, OTB's NAME_TRACKER.txt and VOT's NAME_001.txt."""
        ending = re.compile(
            rf"-(\d{{3}}|{re.escape(plain_name(Path(self.where).resolve().name))})$"
        )
        listing = defaultdict(list)
        for file in sorted(Path(self.where).rglob("[!.]*")):
            if file.suffix.lower() in (".txt", ".csv"):
                for name in {plain_name(file.stem), ending.sub("", plain_name(file.stem))}:
                    listing[name].append(file)
        return listing

    def _files(self, entry: Entry) -> list[Path]:
        """Several are repeats."""
        for name in (entry.name, *entry.aliases):
            *folders, stem = plain_name(name).split("/")
            found: dict[Path, list[Path]] = defaultdict(list)
            for file in self._listing.get(stem, ()):
                if set(folders) <= set(map(plain_name, file.parts)):
                    found[file.parent].append(file)
            if len(found) > 1:
                places = " and ".join(map(str, found))
                raise ValueError(f"both {places} hold results for {entry.name}; name one folder")
            if found:
                (files,) = found.values()
                return [it for it in files if plain_name(it.stem) == stem][:1] or files
        raise ValueError(f"{self.where} has no file for {entry.name}")


def _read_track(path: Path, sequence: Sequence, protocol: str) -> tuple[Track, tuple[str, ...]]:
    if path.is_file() and not is_bag(path) and not parse_file(path, has_stamps):
        return _text_track(path, sequence), ()
    if sequence.stamps is None:  # the rows of `stct track` on a benchmark's sequence
        rows = read_stamped(str(path), None)
        _check_count(path, len(rows.stamps), sequence)
        return _stamped_track(rows, rows.stamps, np.arange(len(rows.stamps))), rows.warnings
    clip = sequence.footage if isinstance(sequence.footage, BagClip) else None
    rows = read_stamped(str(path), clip.path if clip else None)
    row_indices = match_rows(rows, sequence.stamps)
    validate_extent(rows, row_indices, sequence.extent)
    if rows.bag is None:  # A node can publish twice for a stamp, after a new selection.
        validate_unique_boxes(rows, row_indices)
    arrival_times = None
    if protocol == "realtime" and clip and rows.bag and rows.bag.samefile(clip.path):
        arrival_times = clip.recorded[clip.first_index :]
    return _stamped_track(rows, sequence.stamps, row_indices, arrival_times), rows.warnings


def _check_count(path: Path, count: int, sequence: Sequence) -> None:
    if count != len(sequence.truth):
        raise ValueError(
            f"{sequence.name} has {len(sequence.truth)} frames but {count} lines in {path}"
        )


def _states(boxes: Boxes) -> list[str]:
    """Text files have none, so every box is a claim."""
    return [State.LOST.name if it else State.TRACKING.name for it in np.isnan(boxes[:, 0])]


def _text_track(path: Path, sequence: Sequence) -> Track:
    boxes = read_truth(path).boxes
    seconds = _times(path, len(boxes))
    if len(boxes) == TIGER1_FRAMES and sequence.name.lower().endswith("tiger1"):
        boxes, seconds = boxes[-len(sequence.truth) :], []  # from a toolkit that starts at 1
    _check_count(path, len(boxes), sequence)
    boxes[0] = sequence.box  # as the toolkits do
    return Track(boxes.tolist(), [], _states(boxes), seconds)


def _times(path: Path, count: int) -> list[float]:
    """Seconds for each frame, where pytracking or got10k keeps them."""
    for folder in (path.parent, path.parent / "times"):
        if (file := folder / f"{path.stem}_time.txt").is_file():
            times = [parse_number(it) for it in parse_file(file, str.split)]
            seconds = [it for it in times if it is not None and it >= 0]
            return seconds if len(seconds) == count else []
    return []


def _vot_track(path: Path, sequence: Sequence) -> Track:
    """A trajectory of VOT's toolkit: 1 is a start, 2 a failure, and 0 a frame that was skipped."""
    lines = parse_file(path, lambda text: parse_number_rows(text, (1, 4, 8)))
    _check_count(path, len(lines), sequence)
    if lines[0] != VOT_START:
        raise ValueError(f"{path} is not a VOT trajectory: its first line is not 1")
    starts, failures, skipped = (
        [frame for frame, line in enumerate(lines) if line == code]
        for code in (VOT_START, VOT_FAILURE, VOT_SKIPPED)
    )
    boxes = truth_from([it if len(it) > 1 else NO_BOX for it in lines]).boxes
    boxes[starts] = sequence.truth.boxes[starts]
    height, width = next(sequence.footage.shots()).read().shape[:2]
    track = Track(boxes.tolist(), [], _states(boxes), [], starts, skipped, failures)
    track.size = width, height
    return track


def _stamped_track(
    rows: Stamped,
    stamps: NDArray[np.float64],
    own: NDArray[np.int_],
    arrival_times: NDArray[np.int64] | None = None,
) -> Track:
    """Give each frame its `own` row. A frame without one was dropped, and the last answer stands.

    With the frames' `arrival_times`, that is the last answer that had been recorded by then.
    """
    if arrival_times is None or rows.recorded is None:
        order = rows.stamps.argsort(kind="stable")
        places = np.searchsorted(rows.stamps[order], stamps + TIME_SLACK) - 1
    else:
        order = rows.recorded.argsort(kind="stable")
        places = np.searchsorted(rows.recorded[order], arrival_times, side="right") - 1
    chosen = np.where(own >= 0, own, order[places])
    held = (own < 0) & (places >= 0) & (stamps - rows.stamps[chosen] <= HOLD_SECONDS)
    held &= not rows.silent_when_lost
    answered = (own >= 0) | held
    boxes = rows.boxes[chosen]
    boxes[(own < 0) & (places < 0)] = np.nan
    # As with a tracker that is run here, the last belief stands while it is lost.
    believed = latest(~np.isnan(boxes[:, 0]) | ((own < 0) & (places < 0)))
    confidences = np.where(answered, rows.confidences[chosen], 0)
    return Track(
        boxes[believed].tolist(),
        [] if np.isnan(confidences).any() else confidences.tolist(),
        np.where(answered, rows.states[chosen], State.LOST.name).tolist(),
        skipped=np.flatnonzero(held).tolist(),
    )

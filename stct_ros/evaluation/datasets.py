"""Benchmarks on disk, as they are downloaded: OTB, VOT, LaSOT and UAV123."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from stct_ros.evaluation import uav123
from stct_ros.evaluation.attributes import list_attribute_files, read_attributes
from stct_ros.evaluation.delimited import parse_file, parse_flag, parse_words
from stct_ros.evaluation.footage import Clip, count_frames
from stct_ros.evaluation.sequences import Entry, Sequence
from stct_ros.evaluation.truth import Truth, read_truth
from stct_ros.media.frames import DEFAULT_FPS
from stct_ros.media.sources import recording_in
from stct_ros.trackers import Box

TRUTH_FILES = ("groundtruth_rect.txt", "groundtruth.txt")
TRUTH_PATTERN = "groundtruth*.txt"
NUMBERED_TRUTH = re.compile(r"groundtruth_rect\.(\d+)\.txt")
ABSENCE_FILES = ("full_occlusion.txt", "out_of_view.txt")  # LaSOT's
# The first and last frames that OTB annotates, where that is not all.
OTB_RANGES = {
    "david": (300, 770),
    "diving": (1, 215),
    "football1": (1, 74),
    "freeman3": (1, 460),
    "freeman4": (1, 283),
}
TIGER1_FRAMES, TIGER1_SKIPPED = 354, 5  # OTB's toolkit starts it on the sixth


def find_sequences(root: Path, fps: float = DEFAULT_FPS) -> list[Entry]:
    """`root` if it is a sequence, or else all those below it. `fps` is that of image folders."""
    if not root.is_dir():
        raise ValueError(f"{root} does not exist")
    found = list(_entries(root.absolute(), "", fps, set()))
    if not found:
        raise ValueError(f"there is no {' or '.join(TRUTH_FILES)} in {root} or below it")
    return found


def chosen_from(entries: list[Entry], names: list[str] | None) -> list[Entry]:
    """A name such as `Jogging` stands for all of its numbered targets."""
    chosen = set()
    for name in names or ():
        found = [it for it in entries if name in (it.name, *it.aliases)] or [
            it for it in entries if any(alias.rpartition("-")[0] == name for alias in it.aliases)
        ]
        if not found:
            raise ValueError(f"there is no sequence {name!r} among {len(entries)} in the dataset")
        chosen.update(found)
    return [it for it in entries if not names or it in chosen]


def under(prefix: str, entry: Entry) -> Entry:
    """The entry, named as one of several datasets."""
    name = entry.name if entry.name == prefix else f"{prefix}/{entry.name}"
    return replace(
        entry,
        name=name,
        aliases=(entry.name, *entry.aliases),
        load=lambda: replace(entry.load(), name=name),
    )


def _entries(folder: Path, name: str, fps: float, seen: set[Path]) -> Iterator[Entry]:
    if files := _truth_files(folder):
        own = folder.name if name else folder.resolve().name
        for suffix, file in (targets := _targets(files)).items():
            full = (name or own) + suffix
            aliases = (own + suffix, own) if len(targets) == 1 else (own + suffix,)
            absence_files = (folder / file_name for file_name in ABSENCE_FILES)
            inputs = folder, file, *absence_files, *list_attribute_files(folder)
            yield Entry(full, aliases, partial(_load, full, aliases, file, fps), inputs=inputs)
    elif uav123.is_layout(folder):
        for short, load, inputs in uav123.sequences(folder, fps):
            full = f"{name}/{short}".lstrip("/")
            aliases = (short.rpartition("/")[2],)
            yield Entry(full, aliases, partial(_load_uav123, full, load), inputs=inputs)
    elif folder.resolve() not in seen:  # links may form a loop
        seen.add(folder.resolve())
        for child in sorted(folder.iterdir()):
            if child.is_dir() and not child.name.startswith((".", "__MACOSX")):
                yield from _entries(child, f"{name}/{child.name}".lstrip("/"), fps, seen)


def _truth_files(folder: Path) -> dict[str, Path]:
    return {
        it.name.lower(): it for it in folder.iterdir() if Path(it.name.lower()).match(TRUTH_PATTERN)
    }


def _targets(files: dict[str, Path]) -> dict[str, Path]:
    """Each target's file, by what it adds to the sequence's name."""
    if known := [name for name in TRUTH_FILES if name in files]:
        return {"": files[known[0]]}
    numbered = {
        f"-{found[1]}": file
        for name, file in sorted(files.items())
        if (found := NUMBERED_TRUTH.fullmatch(name)) and file.read_bytes().strip()  # Human4
    }
    return numbered or {"": min(files.values()).with_name(TRUTH_FILES[0])}


def _load(name: str, aliases: tuple[str, ...], file: Path, fps: float) -> Sequence:
    folder, key = file.parent, aliases[-1].lower()
    if not file.exists():
        raise ValueError(f"{folder} has {', '.join(_truth_files(folder))}, but no {file.name}")
    truth, recording = _without_absent(read_truth(file), folder), recording_in(folder)
    frames, clip = count_frames(recording, len(truth)), Clip(recording, fps, len(truth))
    first, last = OTB_RANGES.get(key, (0, 0))
    if frames == len(truth) == TIGER1_FRAMES and key == "tiger1":
        truth = truth[TIGER1_SKIPPED:]
        clip = Clip(recording, fps, len(truth), TIGER1_SKIPPED)
    elif frames != len(truth):
        if not first or len(truth) != last - first + 1 or frames < last:
            raise ValueError(f"{name} has {frames} frames but {len(truth)} lines of truth")
        clip = replace(clip, first=first - 1, ends_recording=False)
    return _sequence(name, clip, truth, read_attributes(folder, aliases))


def _load_uav123(name: str, load: uav123.Loader) -> Sequence:
    return _sequence(name, *load())


def _sequence(name: str, clip: Clip, truth: Truth, attributes: tuple[str, ...] = ()) -> Sequence:
    if not truth.visible[0]:
        raise ValueError(f"{name}: the target is absent from the first frame")
    return Sequence(name, clip, truth, Box(*truth.boxes[0].tolist()), attributes)


def _without_absent(truth: Truth, folder: Path) -> Truth:
    """LaSOT leaves a box in the frames that it flags as hidden or out of view."""
    boxes = truth.boxes.copy()
    for file in (folder / name for name in ABSENCE_FILES):
        if file.is_file():
            words = (word for line in parse_file(file, parse_words) for word in line)
            flags = [flag for flag in map(parse_flag, words) if flag is not None]
            if len(flags) != len(truth):
                raise ValueError(f"{file} has {len(flags)} flags for {len(truth)} lines of truth")
            boxes[np.array(flags)] = np.nan
    return replace(truth, boxes=boxes)

"""UAV123's layout: `anno/SET/NAME.txt`, for all or a part of a video in `data_seq/`."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from stct_ros.evaluation.footage import Clip, count_frames
from stct_ros.evaluation.truth import Truth, read_truth
from stct_ros.media.sources import VIDEO_SUFFIXES, files_in, recording_in

Loader = Callable[[], tuple[Clip, Truth]]

CONFIG = "configSeqs.m"
RANGE = re.compile(r"'name',\s*'(\w+)'.*?'startFrame',\s*(\d+),\s*'endFrame',\s*(\d+)")
LONG_TERM = "UAV20L"  # the same videos again, uncut


def is_layout(folder: Path) -> bool:
    return (folder / "anno").is_dir() and (folder / "data_seq").is_dir()


def sequences(root: Path, fps: float) -> Iterator[tuple[str, Loader, tuple[Path, ...]]]:
    """Yield each sequence's name, loader and input paths.

    A mean over UAV123 must not include UAV20L, so that is read only if it is the only set.
    """
    sets = sorted(it for it in (root / "anno").iterdir() if it.is_dir() and it.name != "att")
    sets = [it for it in sets if it.name != LONG_TERM] or sets or [root / "anno"]
    config = (root / CONFIG).read_text(errors="replace") if (root / CONFIG).is_file() else ""
    ranges = {name: (int(first), int(last)) for name, first, last in RANGE.findall(config)}
    for folder in sets:
        rate = 10 if folder.name.endswith("_10fps") else fps
        for file in files_in(folder, {".txt"}):
            name = f"{folder.name}/{file.stem}" if len(sets) > 1 else file.stem
            inputs = [file, root / CONFIG]
            with suppress(ValueError):  # The loader reports missing frames.
                inputs.append(_recording(root, file)[0])
            yield name, partial(_load, root, file, ranges.get(file.stem), rate), tuple(inputs)


def _load(root: Path, file: Path, span: tuple[int, int] | None, fps: float) -> tuple[Clip, Truth]:
    truth, (recording, video) = read_truth(file), _recording(root, file)
    if span:
        first, last = span
        if last - first + 1 != len(truth):
            raise ValueError(
                f"{file.stem} has {last - first + 1} frames in {CONFIG} "
                f"but {len(truth)} lines of truth"
            )
        if (frames := count_frames(recording, last)) < last:
            raise ValueError(f"{file.stem} ends at frame {last}, but {recording} has {frames}")
        return Clip(recording, fps, len(truth), first - 1, ends_recording=False), truth
    # Without the ranges: nearly every part begins on the last frame of the one before.
    parts = [it for it in files_in(file.parent, {".txt"}) if _video_of(it.stem) == video]
    parts = [file] if video == file.stem else parts
    steps = [len(read_truth(it)) - 1 for it in parts]
    lines = sum(steps) + 1
    if (frames := count_frames(recording, lines)) != lines:
        hint = f" in its parts; {CONFIG} from the download says where each begins"
        raise ValueError(
            f"{video} has {frames} frames but {lines} lines of truth{hint * (video != file.stem)}"
        )
    return Clip(recording, fps, len(truth), sum(steps[: parts.index(file)]), False), truth


def _video_of(name: str) -> str:
    return re.sub(r"_\d+$", "", name)


def _recording(root: Path, file: Path) -> tuple[Path, str]:
    for video in (file.stem, _video_of(file.stem)):
        for place in (root / "data_seq" / it for it in (file.parent.name, "UAV123", ".")):
            if (place / video).is_dir():
                return recording_in(place / video), video
            for found in place.glob(f"{video}.*"):
                if found.suffix.lower() in VIDEO_SUFFIXES:
                    return found, video
    raise ValueError(f"{root / 'data_seq'} has no frames for {file.stem}")

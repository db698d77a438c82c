"""Frames from a video file, a folder of images, a bag or a webcam."""

from __future__ import annotations

import itertools
import math
import re
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import cast

import cv2

from stct_ros.media.bag_files import METADATA, is_bag
from stct_ros.media.encodings import decode_file
from stct_ros.media.file_formats import (
    SIGNATURE_BYTES,
    UNSUPPORTED_IMAGE_SUFFIXES,
    identify_non_video_format,
)
from stct_ros.media.frame_order import sort_frame_files
from stct_ros.media.frames import DEFAULT_FPS, WHOLE, BadImageError, Part, Shot, Source
from stct_ros.trackers import Image

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
VIDEO_SUFFIXES = {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm"}
IMAGE_FOLDERS = ("img", "color")  # of OTB and LaSOT, and of VOT

DamageCallback = Callable[[BadImageError], object]


def open_source(
    name: str | Path,
    fps: float = DEFAULT_FPS,
    topic: str | None = None,
    part: Part = WHOLE,
    *,
    on_damage: DamageCallback | None = None,
) -> Source:
    """Open a folder, video, bag or webcam (`0`, `/dev/video0`). `fps` serves if none is stored.

    `on_damage` receives an error for each lost frame of a video, also for those before `part`.
    """
    path = Path(name)
    if holds_bag(path):
        from stct_ros.media.bag_images import open_bag  # noqa: PLC0415 - rosbags is slow to load

        return open_bag(path, topic, part)
    if topic is not None:
        raise ValueError(f"{name} is not a bag, so it has no topic {topic}")
    source = _open_plain(name, fps, on_damage)
    if part == WHOLE:
        return source
    return Source(part.select(source.shots, str(name)), source.fps, None)


def holds_bag(path: Path) -> bool:
    """Frames that were extracted beside their bag win over it, unless it has its metadata."""
    if not path.is_dir() or (path / METADATA).exists():
        return is_bag(path)
    return is_bag(path) and recording_in(path) == path and not files_in(path, IMAGE_SUFFIXES)


def _open_plain(name: str | Path, fps: float, on_damage: DamageCallback | None) -> Source:
    path = Path(name)
    if path.is_dir():
        return _open_folder(path, fps, on_damage)
    if path.is_file():
        return _open_file(path, fps, on_damage)
    if path.is_char_device() or str(name).isdecimal():
        capture = cv2.VideoCapture(str(path)) if path.exists() else cv2.VideoCapture(int(str(name)))
        capture.set(cv2.CAP_PROP_BUFFERSIZE, 1)  # a slow tracker gets fresh frames, not a backlog
        return _open_webcam(capture, f"the webcam {name}", fps)
    raise ValueError(f"{name} does not exist; give a video, image folder, bag or webcam's number")


def files_in(folder: Path, suffixes: set[str]) -> list[Path]:
    """The visible files with those suffixes, `2.jpg` before `10.jpg`."""

    def natural(path: Path) -> list[int | str]:
        parts = re.split(r"(\d+)", path.name.lower())
        return [int(part) if part.isdecimal() else part for part in parts]

    found = (it for it in folder.iterdir() if it.suffix.lower() in suffixes)
    return sorted((it for it in found if not it.name.startswith(".")), key=natural)


def recording_in(folder: Path) -> Path:
    """The frames of a sequence's folder: its image folder, its one video, or its own images."""
    for name in IMAGE_FOLDERS:
        if (folder / name).is_dir():
            return folder / name
    videos = files_in(folder, VIDEO_SUFFIXES)
    if len(videos) > 1:
        raise ValueError(f"{folder} holds several videos: {', '.join(it.name for it in videos)}")
    return videos[0] if videos else folder


def _open_folder(folder: Path, fps: float, on_damage: DamageCallback | None) -> Source:
    files = files_in(folder, IMAGE_SUFFIXES)
    if not files and (inner := recording_in(folder)) != folder:
        return open_source(inner, fps, on_damage=on_damage)
    _check_unsupported_frames(folder, files)
    if not files:
        other_suffixes = sorted({path.suffix.lower() for path in folder.iterdir()} - {""})
        hint = f", only {', '.join(other_suffixes)} files" if other_suffixes else ""
        raise ValueError(f"{folder} holds no images ({', '.join(sorted(IMAGE_SUFFIXES))}){hint}")
    return _open_images(sort_frame_files(files), fps)


def _check_unsupported_frames(directory: Path, frame_files: list[Path]) -> None:
    """Refuse a series with frames in an unsupported format, which would otherwise be omitted."""
    stems = {file.stem for file in frame_files}
    name_patterns = {re.sub(r"\d+", "0", stem) for stem in stems}
    for file in files_in(directory, UNSUPPORTED_IMAGE_SUFFIXES):
        is_in_series = re.sub(r"\d+", "0", file.stem) in name_patterns
        if not frame_files or (is_in_series and file.stem not in stems):
            raise ValueError(
                f"cannot read {file}: the format {file.suffix[1:].upper()} is not supported; "
                "convert the frames to PNG or JPEG"
            )


def _open_file(path: Path, fps: float, on_damage: DamageCallback | None) -> Source:
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return _open_images([path], fps)
    with path.open("rb") as file:
        format_name = identify_non_video_format(file.read(SIGNATURE_BYTES))
    if format_name:
        raise ValueError(f"cannot read {path}: its format is {format_name}, which is not a video")
    from stct_ros.media.video_source import open_video  # noqa: PLC0415 - only videos need PyAV

    return open_video(path, fps, on_damage)


def _open_images(files: list[Path], fps: float) -> Source:
    shots = (Shot(index / fps, partial(_read_image, file)) for index, file in enumerate(files))
    return Source(shots, fps, len(files))


def _read_image(file: Path) -> Image:
    try:
        return decode_file(file.read_bytes())
    except ValueError as error:
        raise ValueError(f"cannot read {file}: {error}") from error


def _open_webcam(capture: cv2.VideoCapture, name: str, fps: float) -> Source:
    reported_fps = capture.get(cv2.CAP_PROP_FPS)
    fps = reported_fps if 0 < reported_fps < math.inf else fps
    shots = _capture_shots(capture, name, fps)
    if (first := next(shots, None)) is None:
        raise ValueError(f"cannot read a frame from {name}")
    return Source(itertools.chain([first], shots), fps, None)


def _capture_shots(capture: cv2.VideoCapture, name: str, fps: float) -> Iterator[Shot]:
    start, stamp = None, 0.0

    def read(wanted: float) -> Image:
        if wanted != stamp:
            raise RuntimeError("a shot must be read before the next is taken")
        if (image := capture.retrieve()[1]) is None:
            raise ValueError(f"cannot read a frame from {name} at {stamp:.3f} s")
        return cast("Image", image)

    try:
        while capture.grab():
            now = time.monotonic()
            if start is None:
                start = now
            else:
                stamp = now - start if now - start > stamp else stamp + 1 / fps
            yield Shot(stamp, partial(read, stamp))
    finally:
        capture.release()

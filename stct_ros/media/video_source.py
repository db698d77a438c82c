"""A video file as a source of frames."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NoReturn, cast

import av
import cv2
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorTrc, VideoReformatter

from stct_ros.media.frames import BadImageError, Shot, Source
from stct_ros.media.video_decoding import decode_video
from stct_ros.media.video_errors import TruncatedVideoError
from stct_ros.media.video_packets import VideoDemuxer
from stct_ros.trackers import Image

MAX_DECODER_THREADS = 16  # FFmpeg's recommended limit.
# By the display matrix's counterclockwise angle, in degrees.
ROTATIONS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}


def open_video(
    path: Path, default_fps: float, on_damage: Callable[[BadImageError], object] | None = None
) -> Source:
    """Open a video. Each lost frame keeps its index, and reading it raises BadImageError.

    One such frame ends a truncated file. `on_damage` receives each error as its frame passes.
    The decoder uses as many threads as OpenCV does, which `limit_threads` sets.
    """
    demuxer = VideoDemuxer(path, default_fps)
    shots = _read_shots(demuxer, on_damage)
    if (first_shot := next(shots, None)) is None:
        raise ValueError(f"cannot read a frame from the video {path}")
    return Source(chain([first_shot], shots), demuxer.fps, demuxer.frame_count)


def _read_shots(
    demuxer: VideoDemuxer, on_damage: Callable[[BadImageError], object] | None
) -> Iterator[Shot]:
    path, fps, frame_count = demuxer.path, demuxer.fps, demuxer.frame_count
    thread_count = min(max(cv2.getNumThreads(), 1), MAX_DECODER_THREADS)
    reformatter = VideoReformatter()
    # Only the current frame is referenced, since callers may keep every Shot.
    current_frames: dict[int, av.VideoFrame] = {}

    def read_image(index: int) -> Image:
        if index not in current_frames:
            raise RuntimeError("a shot must be read before the next is taken")
        frame = current_frames[index]
        try:
            return _convert_frame(frame, reformatter, thread_count)
        except av.FFmpegError as error:
            raise ValueError(
                f"{path} has the pixel format {frame.format.name} in color space "
                f"{frame.colorspace}, which FFmpeg cannot convert to BGR"
            ) from error

    start_time, stamp = 0.0, 0.0
    with closing(decode_video(demuxer, thread_count)) as decoded_frames:
        for index, (time, frame, is_truncation) in enumerate(decoded_frames):
            if index == 0:
                start_time = time or 0.0
            elif time is not None and time - start_time > stamp:
                stamp = time - start_time
            else:
                stamp += 1 / fps
            current_frames.clear()
            if frame is not None:
                current_frames[index] = frame
                yield Shot(stamp, partial(read_image, index))
                continue
            make_error: Callable[[], BadImageError] = partial(
                BadImageError, f"frame {index} of {path}, at {stamp:.3f} s, is damaged"
            )
            if is_truncation:
                make_error = partial(
                    TruncatedVideoError,
                    f"{path} is truncated at {stamp:.3f} s: "
                    f"it has {index} of {frame_count or 'its'} frames",
                )
            if on_damage:
                on_damage(make_error())
            yield Shot(stamp, partial(_raise_error, make_error))


def _raise_error(make_error: Callable[[], BadImageError]) -> NoReturn:
    raise make_error()


def _convert_frame(frame: av.VideoFrame, reformatter: VideoReformatter, thread_count: int) -> Image:
    is_wide_gamut = frame.color_primaries == ColorPrimaries.BT2020  # As a phone's HDR video is.
    converted = reformatter.reformat(
        frame,
        format="bgr24",
        interpolation="BICUBIC",
        dst_color_trc=ColorTrc.BT709 if is_wide_gamut else None,
        dst_color_primaries=ColorPrimaries.BT709 if is_wide_gamut else None,
        threads=thread_count,
    )
    pixels = converted.to_ndarray()
    if (rotation := ROTATIONS.get(frame.rotation % 360)) is not None:
        return cast("Image", cv2.rotate(pixels, rotation))
    # Without a conversion, the memory still belongs to the decoder.
    return cast("Image", pixels.copy() if converted is frame else np.ascontiguousarray(pixels))

"""Results written as they come, so that an interrupted run keeps what it has.

Each writer raises OutputWriteError, which names its file, if a write fails.
"""

from __future__ import annotations

import csv
import sys
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, cast

from stct_ros.media.file_formats import build_ffmpeg_url
from stct_ros.media.frames import Shot
from stct_ros.media.outputs import STANDARD_OUTPUT, report_write_errors
from stct_ros.media.signals import defer_termination_signals
from stct_ros.trackers import Estimate, Image

if TYPE_CHECKING:
    from av.container import OutputContainer
    from av.video.stream import VideoStream

CSV_COLUMNS = ("frame", "stamp", "x", "y", "w", "h", "confidence", "state")
# FFmpeg's muxer, encoder and pixel format for each suffix.
VIDEO_FORMATS = {
    ".mp4": ("mp4", "mpeg4", "yuv420p"),
    ".mkv": ("matroska", "mpeg4", "yuv420p"),
    ".mov": ("mov", "mpeg4", "yuv420p"),
    ".avi": ("avi", "mjpeg", "yuvj420p"),
}
BITS_PER_PIXEL = 1.5
MIN_QUANTIZER = 3
KEYFRAME_INTERVAL = 12
MAX_TIME_BASE_DENOMINATOR = 65535  # MPEG-4's limit.


class TrackWriter:
    """One CSV row for each frame, to `path`, or to standard output if that is None."""

    def __init__(self, path: Path | None) -> None:
        self._name, self._file = path or STANDARD_OUTPUT, sys.stdout
        self._owns_file = path is not None
        if path is not None:
            with report_write_errors(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                self._file = path.open("w", encoding="utf-8", newline="")
        self._rows = csv.writer(self._file, lineterminator="\n")
        self._rows.writerow(CSV_COLUMNS)  # It is flushed with the first row.

    def write(self, index: int, shot: Shot, estimate: Estimate) -> None:
        box = (f"{value:.2f}" for value in estimate.box)
        confidence = f"{estimate.confidence:.3f}"
        row = (index, f"{shot.stamp:.6f}", *box, confidence, estimate.state.name)
        with report_write_errors(self._name):
            self._rows.writerow(row)
            self._file.flush()

    def close(self) -> None:
        if self._owns_file:
            with report_write_errors(self._name):
                self._file.close()


def is_track_csv(path: Path) -> bool:
    """Return whether `path` is an empty file, or one that a TrackWriter wrote."""
    if not path.is_file():
        return False
    header = ",".join(CSV_COLUMNS).encode()
    with path.open("rb") as file:
        return header.startswith(file.read(len(header)))


class VideoWriter:
    """Creates its file on the first frame, which sets the size."""

    def __init__(self, path: Path, fps: float) -> None:
        if path.suffix.lower() not in VIDEO_FORMATS:
            raise ValueError(f"the name of the video {path} must end in {', '.join(VIDEO_FORMATS)}")
        self._path, self._fps, self._frame_count = path, fps, 0
        self._container: OutputContainer | None = None

    def write(self, image: Image) -> None:
        import av  # noqa: PLC0415 - only videos need PyAV

        with defer_termination_signals(), report_write_errors(self._path, av.FFmpegError):
            if self._container is None:
                self._container, self._stream = self._open_container(*image.shape[1::-1])
            frame = av.VideoFrame.from_ndarray(image, "bgr24")
            frame.pts = self._frame_count
            self._container.mux(self._stream.encode(frame))
            self._frame_count += 1

    def close(self) -> None:
        """Flush the encoder and write the index, without which an MP4 file is unplayable."""
        import av  # noqa: PLC0415

        with defer_termination_signals(), report_write_errors(self._path, av.FFmpegError):
            container, self._container = self._container, None
            if container is not None:
                with container:
                    container.mux(self._stream.encode(None))

    def _open_container(self, width: int, height: int) -> tuple[OutputContainer, VideoStream]:
        import av  # noqa: PLC0415

        muxer, encoder, pixel_format = VIDEO_FORMATS[self._path.suffix.lower()]
        self._path.parent.mkdir(parents=True, exist_ok=True)
        # Without `flush_packets`, a failed write could stay in FFmpeg's buffer until the end.
        container = av.open(
            build_ffmpeg_url(self._path), "w", muxer, container_options={"flush_packets": "1"}
        )
        rate = 1 / Fraction(1 / self._fps).limit_denominator(MAX_TIME_BASE_DENOMINATOR)
        stream = cast("VideoStream", container.add_stream(encoder, rate))
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = width, height, pixel_format
        codec.bit_rate = round(BITS_PER_PIXEL * width * height * self._fps)
        codec.qmin, codec.gop_size, codec.thread_count = MIN_QUANTIZER, KEYFRAME_INTERVAL, 1
        return container, stream

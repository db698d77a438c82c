"""A video file's packets, with the evidence that its container lost some."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from stct_ros.media.file_formats import build_ffmpeg_url

AVI, MATROSKA, MP4 = "avi", "matroska", "mov"  # FFmpeg's names of the demuxers.
MPEG_STREAMS = ("mpeg", "mpegts")
MAX_MATROSKA_HEADER_BYTES = 64  # More bytes between two packets indicate a resynchronization.
REORDER_SECONDS = 1.0  # Bounds the difference between decoding and presentation order.
DURATION_TOLERANCE_FRAMES = 1.5
AUDIO_DELAY_SECONDS = 0.1  # A Matroska duration can include an audio codec's delay.


class VideoDemuxer:
    """The first video stream of a file. Raises ValueError with the reason if there is none."""

    def __init__(self, path: Path, default_fps: float) -> None:
        self.path, self._container = path, _open_container(path)
        self.format_name = self._container.format.name.partition(",")[0]
        try:
            self.stream = _select_stream(self._container, path)
        except ValueError:
            self.close()
            raise
        # The average rate of a stream without timestamps is FFmpeg's default, 25.
        has_timestamps = self.stream.start_time is not None
        rate = (has_timestamps and self.stream.average_rate) or self.stream.guessed_rate
        self.fps = float(rate) if rate else default_fps
        self.duration = (self._container.duration or 0) / av.time_base
        self.frame_count = self.stream.frames or round(self.duration * self.fps) or None
        self.is_truncated = False
        # A gap in the timestamps before this time is a loss, and not a variable frame rate.
        self.loss_horizon = math.inf if self.format_name in MPEG_STREAMS else -math.inf

    def read_packets(self) -> Iterator[av.Packet[VideoStream]]:
        """Yield the stream's packets in decoding order, and then set `is_truncated`."""
        packet_count, end_position, end_time, has_skipped_bytes = 0, 0, 0.0, False
        packets: Iterator[Any] = self._container.demux(
            tuple(self._container.streams) if self.format_name == MATROSKA else self.stream
        )
        try:
            for packet in packets:
                if not packet.size:
                    continue
                if self.format_name == MATROSKA:
                    position = packet.pos or 0
                    has_skipped_bytes |= 0 < end_position < position - MAX_MATROSKA_HEADER_BYTES
                    end_position = max(end_position, position) + packet.size
                    end_ticks = (packet.pts or 0) + (packet.duration or 0)
                    end_time = max(end_time, end_ticks * float(packet.time_base))
                if packet.stream_index != self.stream.index:
                    continue
                if has_skipped_bytes:
                    self.loss_horizon, has_skipped_bytes = end_time + REORDER_SECONDS, False
                # An AVI file counts the empty chunks that stand for repeated frames.
                packet_count = (
                    (packet.dts or 0) + 1 if self.format_name == AVI else packet_count + 1
                )
                yield packet
        except av.FFmpegError:
            self.is_truncated = True
        self.is_truncated |= self._ends_early(packet_count, end_time)
        if self.is_truncated:
            self.loss_horizon = math.inf

    def close(self) -> None:
        self._container.close()

    def _ends_early(self, packet_count: int, end_time: float) -> bool:
        if self.format_name == MATROSKA:
            tolerance = DURATION_TOLERANCE_FRAMES / self.fps
            if self._container.streams.audio:
                tolerance += AUDIO_DELAY_SECONDS
            return end_time < self.duration - tolerance
        index_length = len(self.stream.index_entries)
        if self.format_name == MP4:  # Unlike `frames`, the index excludes what an edit list drops.
            return packet_count < index_length
        if self.format_name == AVI:  # A truncated file lacks its index, and has fewer bytes.
            return packet_count < self.stream.frames and self.stream.duration != self.stream.frames
        return False


def _open_container(path: Path) -> InputContainer:
    # `sortdts` reads an AVI file by its index. Otherwise, FFmpeg renumbers frames after a loss.
    arguments: dict[str, Any] = {"container_options": {"fflags": "+sortdts"}}
    if int(av.__version__.partition(".")[0]) < 19:  # It raises for tags that are not UTF-8.
        arguments["metadata_errors"] = "replace"
    try:
        return cast("InputContainer", av.open(build_ffmpeg_url(path), "r", **arguments))
    except av.FFmpegError as error:
        reason = error.strerror
        if not isinstance(error, OSError):
            reason = "it is truncated, was never finalized, or is in no format that FFmpeg knows"
        raise ValueError(f"cannot read a frame from the video {path}: {reason}") from error


def _select_stream(container: InputContainer, path: Path) -> VideoStream:
    # FFmpeg presents cover art, and text files, as video.
    streams = [
        stream
        for stream in container.streams.video
        if not stream.disposition & av.stream.Disposition.attached_pic
    ]
    description = f"{path} is in the format {container.format.long_name}"
    if not streams or container.format.name == "tty":
        raise ValueError(f"{description}, and has no video stream")
    if not streams[0].codec_context:
        raise ValueError(f"{description}, with a video codec that FFmpeg cannot decode")
    return streams[0]

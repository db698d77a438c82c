"""A video's frames in presentation order, with a placeholder at the index of each lost one."""

from __future__ import annotations

import heapq
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from itertools import chain, islice
from typing import NamedTuple

import av
from av.video.stream import VideoStream

from stct_ros.media.video_packets import AVI, MPEG_STREAMS, VideoDemuxer

MIN_FRAME_SPACING = 0.75  # In frame periods. A nearer packet is a field or a hidden reference.
MAX_SKIP_PACKET_BYTES = 16  # A packet this small may only repeat the previous frame.
MAX_GAP_SECONDS = 60.0  # A longer gap is a discontinuity in the timestamps.
STRICT_DECODING = {"err_detect": "explode"}  # Raise an error instead of concealing it.


class DecodedFrame(NamedTuple):
    time: float | None  # Seconds on the container's clock, if it stores any.
    frame: av.VideoFrame | None  # None if the frame is lost or damaged.
    is_truncation: bool = False  # It stands for all frames that are missing from the end.


class _SerialDecodingRequiredError(Exception):
    """Frame threads report an error late, and discard intact frames if it occurs at the end."""


def decode_video(demuxer: VideoDemuxer, thread_count: int) -> Generator[DecodedFrame, None, None]:
    """Yield every frame, and close `demuxer`.

    At the first sign of damage, the file is decoded again in one thread.
    """
    yielded_count = 0
    with closing(demuxer), suppress(_SerialDecodingRequiredError):
        for decoded_frame in _Decoder(demuxer, thread_count).decode_frames():
            yield decoded_frame
            yielded_count += 1
        return
    with closing(VideoDemuxer(demuxer.path, demuxer.fps)) as serial_demuxer:
        yield from islice(_Decoder(serial_demuxer, 1).decode_frames(), yielded_count, None)


def _is_conforming_jpeg(packet: av.Packet[VideoStream]) -> bool:
    codec = av.CodecContext.create("mjpeg", "r")
    codec.options = dict(STRICT_DECODING)
    try:
        return bool(codec.decode(packet))
    except av.FFmpegError:
        return False


class _Decoder:
    """Matches the decoder's output to its input by timestamp, to find the frames that it lost."""

    def __init__(self, demuxer: VideoDemuxer, thread_count: int) -> None:
        self._demuxer, self._codec = demuxer, demuxer.stream.codec_context
        self._codec.thread_type, self._codec.thread_count = "AUTO", thread_count
        self._is_threaded, self._has_errors = thread_count > 1, False
        if self._is_threaded:  # Frame threads can lose a frame's error flag.
            self._codec.options = dict(STRICT_DECODING)
        self._time_base, self._period = float(demuxer.stream.time_base), 1 / demuxer.fps
        self._is_mpeg_stream = demuxer.format_name in MPEG_STREAMS
        # AVI stores only decoding times, which are the presentation times without B-frames.
        self._has_presentation_times = demuxer.stream.start_time is not None and not (
            demuxer.format_name == AVI and self._codec.has_b_frames
        )
        self._reorder_limit = self._codec.reorder_depth + 1
        self._pending_packets: list[tuple[float, int]] = []  # A heap of (time, byte count).
        self._lost_times: set[float] = set()
        self._previous_time: float | None = None

    def decode_frames(self) -> Iterator[DecodedFrame]:
        undecoded_count = 0
        for packet in chain(self._demuxer.read_packets(), [None]):
            if packet is not None and not packet.is_discard:
                undecoded_count += 1
                self._register_packet(packet)
            try:
                frames = self._codec.decode(packet)
            except av.FFmpegError:
                self._require_serial_decoding()
                self._has_errors, frames = True, []
                yield from self._drop_untimed_packet()
            undecoded_count -= len(frames)
            for frame in frames:
                yield from self._emit_frame(frame)
        if undecoded_count:
            self._require_serial_decoding()
        yield from self._emit_lost_frames(float("inf"))
        if self._demuxer.is_truncated:
            yield DecodedFrame(None, None, is_truncation=True)

    def _require_serial_decoding(self) -> None:
        if self._is_threaded:
            raise _SerialDecodingRequiredError

    def _register_packet(self, packet: av.Packet[VideoStream]) -> None:
        # The MJPEG decoder sets no error flags, and some cameras never write conforming data.
        if not self._codec.is_open and self._codec.name == "mjpeg" and _is_conforming_jpeg(packet):
            self._codec.options = dict(STRICT_DECODING)
        ticks = packet.pts if self._has_presentation_times else packet.dts
        if ticks is not None:
            heapq.heappush(self._pending_packets, (ticks * self._time_base, packet.size))

    def _drop_untimed_packet(self) -> Iterator[DecodedFrame]:
        """Without presentation times, a lost frame's index is known only within the reordering."""
        if self._has_presentation_times:
            return
        if self._pending_packets:
            yield self._record_frame(heapq.heappop(self._pending_packets)[0], None)
        elif self._previous_time is not None:
            yield DecodedFrame(None, None)

    def _emit_frame(self, frame: av.VideoFrame) -> Iterator[DecodedFrame]:
        time = None
        if not self._has_presentation_times:
            # After an error, a decoder also drops frames silently for lack of their references.
            while self._has_errors and len(self._pending_packets) > self._reorder_limit:
                yield from self._drop_untimed_packet()
            time = heapq.heappop(self._pending_packets)[0] if self._pending_packets else None
        elif frame.pts is not None:
            time = frame.pts * self._time_base
            if time in self._lost_times:  # After a lost keyframe, H.264 frames come out of order.
                return
            yield from self._emit_lost_frames(time)
            yield from self._fill_gap(time)
        yield self._record_frame(time, None if frame.is_corrupt else frame)

    def _emit_lost_frames(self, end_time: float) -> Iterator[DecodedFrame]:
        """Remove the pending packets up to `end_time`, and yield those that had a frame."""
        while self._pending_packets and self._pending_packets[0][0] <= end_time:
            time, byte_count = heapq.heappop(self._pending_packets)
            if time < end_time and self._is_lost_frame(time, byte_count, end_time):
                self._lost_times.add(time)
                yield from self._fill_gap(time)
                is_in_order = self._previous_time is None or time > self._previous_time
                yield self._record_frame(time if is_in_order else None, None)

    def _is_lost_frame(self, time: float, byte_count: int, next_time: float) -> bool:
        if self._previous_time is None:  # A capture or a cut may begin without its references.
            return self._has_errors and not self._is_mpeg_stream
        if self._has_errors and not self._is_mpeg_stream:
            return True
        spacing = min(time - self._previous_time, next_time - time) / self._period
        return spacing > MIN_FRAME_SPACING and byte_count > MAX_SKIP_PACKET_BYTES

    def _fill_gap(self, end_time: float) -> Iterator[DecodedFrame]:
        """Yield the frames before `end_time` whose packets the container lost."""
        start_time = self._previous_time
        if start_time is None or start_time > self._demuxer.loss_horizon:
            return
        gap = end_time - start_time
        interval_count = int(gap / self._period + 1 - MIN_FRAME_SPACING)
        if gap < MAX_GAP_SECONDS:
            for index in range(1, interval_count):
                yield self._record_frame(start_time + gap * index / interval_count, None)

    def _record_frame(self, time: float | None, frame: av.VideoFrame | None) -> DecodedFrame:
        self._previous_time = (self._previous_time or 0.0) + self._period if time is None else time
        return DecodedFrame(time, frame)

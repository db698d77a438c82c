"""From camera frames to reports, on a worker thread. It needs no ROS, only messages' fields."""

from __future__ import annotations

import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from stct_ros.following.health import InputError, InputState
from stct_ros.ros.frames import CameraFrame, FrameBuffer, Inbox
from stct_ros.ros.keeper import Keeper
from stct_ros.ros.pursuit import Pursuit
from stct_ros.ros.reports import IDLE, TRAINING, Counts, Fault, ReasonCode, Report, Target
from stct_ros.ros.settings import Settings
from stct_ros.ros.timeline import Timeline
from stct_ros.trackers import Box
from stct_ros.trackers.contract import checked_target
from stct_ros.trackers.device import release_gpu_memory
from stct_ros.trackers.registry import tracker_type

NO_TARGET = "no target has been set"
CAMERA_STOPPED = "no images arrive from the camera"
MAX_REASON = 400  # characters of an exception
# Training cannot be stopped, so a closed pipeline's may still run. The next one waits for it.
_ONE_TRACKER = threading.Lock()


class Pipeline:
    """Its methods return at once. `publish` is never called for a target that was replaced."""

    def __init__(
        self,
        settings: Settings,
        keeper: Keeper,
        publish: Callable[[Report, Counts], None],
        warn: Callable[[str], None],
        wants_images: Callable[[], bool],
    ) -> None:
        self._settings, self._keeper = settings, keeper
        self._publish, self._warn, self._wants_images = publish, warn, wants_images
        self._timeline = Timeline()
        self._buffer = FrameBuffer(settings.node.buffer_seconds, settings.node.buffer_bytes)
        self._changed = threading.Condition()
        self._pursuit: Pursuit | None = None
        self._inbox = Inbox()
        self._in_hand: CameraFrame | None = None  # what the worker is busy with
        self._closed = False
        self._targets = 0
        self._rejection: Fault | None = None  # why the camera's frames are being discarded
        self._decoding_error: InputError | None = None
        self._decoding_error_time = 0.0
        self.counts = Counts()
        self.latest = Report(IDLE, NO_TARGET)
        self._worker = threading.Thread(target=self._work, name="tracker", daemon=True)
        self._worker.start()

    def submit(self, message: Any, missed: int = 0) -> None:
        """`missed` counts the messages before it that the middleware dropped."""
        with self._changed:
            self._rejection = None
            self.counts.received += 1
            self.counts.missed += missed
            timeline, timeout = self._timeline, self._settings.node.image_timeout
            if frame := timeline.add(message, self.counts.received, timeout):
                self._buffer.add(frame)
                missed += self._inbox.add(frame)
            elif self._pursuit:
                missed += 1
            elif (
                timeline.newest
            ):  # there is no box to mistake for new, and a viewer needs a picture
                self._inbox.add(timeline.newest)
            self.counts.dropped += missed if self._pursuit else 0
            self._changed.notify()

    def reject(self, reason: str) -> None:
        """Discard a frame that cannot be trusted, and withdraw the estimate until `submit`."""
        with self._changed:
            self.counts.received += 1
            self.counts.dropped += bool(self._pursuit)
            was_rejecting, self._rejection = self._rejection, Fault(ReasonCode.INPUT_FAULT, reason)
            if not was_rejecting:
                idle_report = replace(self.latest, frame=None, image=None)
                pursuit = self._pursuit
                self._report(pursuit.withdrawn(self._rejection) if pursuit else idle_report, reason)

    def set_target(self, box: Box, stamp: int, label: str, frame_id: str = "") -> Target:
        """Raises ValueError with the reason, and keeps the current target, if it cannot start."""
        with self._changed:
            if self._rejection:
                raise ValueError(self._rejection.text)
            frame = self._buffer.find(stamp)
        camera = frame.message.header.frame_id
        if frame_id and camera and frame_id != camera:
            raise ValueError(f"the box is from the camera {frame_id!r}, not from {camera!r}")
        try:
            image = frame.decode()
        except ValueError as error:
            raise ValueError(f"the image cannot be read: {error}") from error
        box = checked_target(image, box, tracker_type(self._settings.node.tracker).max_aspect)
        with self._changed:
            # From the clock, so that ids also differ after the node restarts.
            self._targets = max(self._targets + 1, time.time_ns() // 10**6)
            target = Target(str(self._targets), label, self._settings.node.tracker, box)
            self._pursuit = Pursuit(target, self._settings, frame, self._keeper)
            self._inbox = Inbox(trail_bytes=self._settings.node.buffer_bytes)
            self.counts.dropped += sum(map(self._inbox.add, self._buffer.after(frame)))
            self._report(Report(TRAINING, "learning the first frame", target))
            self._changed.notify()
        return target

    def clear_target(
        self, reason: str = "the target was cleared", cause: ReasonCode | None = None
    ) -> None:
        with self._changed:
            self._pursuit, self._inbox = None, Inbox()
            self._report(Report(IDLE, reason, cause=cause))

    def configure(self, settings: Settings) -> None:
        with self._changed:
            self._settings = settings
            self._buffer.seconds = settings.node.buffer_seconds
            self._buffer.max_bytes = settings.node.buffer_bytes

    def is_silent(self) -> bool:
        """Whether no message at all has come within the time-out."""
        return time.monotonic() - self._timeline.heard > self._settings.node.image_timeout

    def get_decoding_error(self) -> InputError | None:
        """Return why the last frame could not be decoded. Without a target, few frames are."""
        age = time.monotonic() - self._decoding_error_time
        return self._decoding_error if age < self._settings.node.image_timeout else None

    def heartbeat(self, note: str) -> Report:
        """How things stand. A report that no frame will replace is repeated, for late joiners."""
        with self._changed:
            if self.latest.frame is None or (self.latest.state == IDLE and self.is_silent()):
                self._report(replace(self.latest, frame=None, image=None), note)
            return replace(self.latest, note=note or self._timeline.note)

    def watch(self) -> None:
        """Withdraw the last estimate once the camera has stopped, or the tracker hangs."""
        with self._changed:
            pursuit = self._pursuit
            if not pursuit or not self.latest.frame:
                return
            if self._in_hand:
                fault = self._lateness(self._in_hand)
            else:
                overdue = time.monotonic() - pursuit.seen_at > self._settings.node.image_timeout
                fault = self._standstill() if overdue else None
            if fault:
                self._report(pursuit.withdrawn(fault))

    def close(self, wait: float) -> None:
        """Publish nothing more, and give the worker `wait` seconds to finish its frame."""
        with self._changed:
            self._closed, self._pursuit = True, None
            self._changed.notify()
        self._worker.join(wait)

    def _work(self) -> None:
        while not self._closed:
            if self._step():
                release_gpu_memory()
        release_gpu_memory()

    def _step(self) -> bool:
        """Wait for a frame and answer it. True if that ended its target."""
        if not (task := self._next_task()):
            return False
        pursuit, frame = task
        try:
            report = self._follow(pursuit, frame) if pursuit else self._show(frame)
        except Exception as error:  # whatever a tracker raises, the node lives and says so
            self._keeper.drop()
            self._warn(traceback.format_exc())
            cause = f"{type(error).__name__}: {error}".strip(": ")[:MAX_REASON]
            report = Report(IDLE, f"the tracker failed: {cause}", cause=ReasonCode.TRACKER_FAILED)
        with self._changed:
            self._in_hand = None
            if self._pursuit is not pursuit:
                return False
            ended = bool(pursuit) and report.state == IDLE
            if ended:
                self._pursuit, self._inbox = None, Inbox()
            # A robot must not act on the past, so catching up passes in silence.
            if not (self._inbox.catching_up and self._inbox):
                self._report(self._unless_stale(report, frame))
            return ended

    def _next_task(self) -> tuple[Pursuit | None, CameraFrame] | None:
        with self._changed:
            while not self._closed:
                pursuit = self._pursuit
                if pursuit and pursuit.first:
                    return pursuit, pursuit.first
                if self._inbox:
                    frame, skipped = self._inbox.take(pursuit.resume_at if pursuit else 0.0)
                    self.counts.dropped += skipped
                    self._in_hand = frame
                    return pursuit, frame
                self._changed.wait()
        return None

    def _show(self, frame: CameraFrame) -> Report:
        """Without a target, a frame is decoded only for someone who is watching."""
        image = None
        if self._wants_images():
            try:
                image = frame.decode()
            except ValueError as error:
                self._count_bad(error)
        return replace(self.latest, frame=frame, image=image)

    def _follow(self, pursuit: Pursuit, frame: CameraFrame) -> Report:
        began = time.monotonic()
        try:
            image = frame.decode()
        except ValueError as error:
            return pursuit.miss(frame, self._count_bad(error), self._settings.node.image_timeout)
        self._decoding_error = None
        with _ONE_TRACKER:
            if self._pursuit is not pursuit:
                return self.latest  # it has been replaced meanwhile, so this goes unpublished
            report = pursuit.follow(frame, image, self._settings, began)
        self.counts.processed += 1
        return report

    def _unless_stale(self, report: Report, frame: CameraFrame) -> Report:
        if not self._pursuit:
            return report
        if self._rejection:
            return self._pursuit.withdrawn(self._rejection)
        # The camera may have stopped before the target was set, or while it was learned.
        if self.latest.state == TRAINING and (fault := self._standstill()):
            return self._pursuit.withdrawn(fault)
        if fault := self._lateness(frame):
            return replace(self._pursuit.withdrawn(fault), frame=frame, image=report.image)
        return report

    def _standstill(self) -> Fault | None:
        """Why no new frame has come within the time-out; None if one has."""
        newest, timeout = self._timeline.newest, self._settings.node.image_timeout
        if newest and time.monotonic() - newest.arrival <= timeout:
            return None
        text = CAMERA_STOPPED if self.is_silent() else self._timeline.note or CAMERA_STOPPED
        return Fault(ReasonCode.INPUT_FAULT, text)

    def _lateness(self, frame: CameraFrame) -> Fault | None:
        limit = self._settings.node.max_latency
        late = time.monotonic() - frame.arrival > limit
        text = f"the tracker takes longer than max_latency, {limit:g} s"
        return Fault(ReasonCode.LATENCY, text) if late else None

    def _count_bad(self, error: ValueError) -> str:
        self.counts.bad += 1
        self._decoding_error = InputError(InputState.IMPLAUSIBLE, f"it cannot be decoded: {error}")
        self._decoding_error_time = time.monotonic()
        reason = f"an image was dropped: {error}"
        self._warn(reason)
        return reason

    def _report(self, report: Report, note: str = "") -> None:
        self.latest = replace(report, note=note or self._timeline.note)
        if self._closed:
            return
        try:
            self._publish(self.latest, self.counts)
        except Exception:  # the worker must outlive a failure of the middleware
            self._warn(traceback.format_exc())

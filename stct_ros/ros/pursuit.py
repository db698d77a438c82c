"""One target and its tracker, from frame to frame. It needs no ROS."""

from __future__ import annotations

import time
from typing import Any

from stct_ros.ros.frames import CameraFrame
from stct_ros.ros.keeper import Keeper
from stct_ros.ros.reports import IDLE, Fault, ReasonCode, Report, Target
from stct_ros.ros.settings import Settings
from stct_ros.trackers import Estimate, Image, State, Tracker
from stct_ros.trackers.device import limit_threads

REASONS = {
    State.TRACKING: "",
    State.UNCERTAIN: "the target is not clearly seen",
    State.LOST: "the target is not seen; searching",
}


class Pursuit:
    """Only the worker thread calls `follow` and `miss`."""

    def __init__(
        self, target: Target, settings: Settings, first: CameraFrame, keeper: Keeper
    ) -> None:
        self.target = target
        self.first: CameraFrame | None = first  # until it has been learned
        self.resume_at = 0.0  # the arrival time to which catching up skips next
        self.seen_at = 0.0  # when the last good frame was done
        self._settings, self._take, self._keeper = settings, first.take, keeper
        self._tracker: Tracker[Any] | None = None
        self._shape: tuple[int, ...] = ()
        self._estimate = Estimate(target.box, 0.0, State.UNCERTAIN)
        self._lost_by = ""  # the camera's fault, until the target is found again

    def follow(self, frame: CameraFrame, image: Image, settings: Settings, began: float) -> Report:
        """`began` is when the work on this frame did. An IDLE report ends the pursuit."""
        if self._tracker is None:
            self._tracker = self._keeper.tracker(self._settings)
            limit_threads(self._settings.node.threads)
            self._estimate = self._tracker.init(image, self.target.box, frame.seconds)
            self.first, self._shape = None, image.shape
        elif image.shape != self._shape:
            size = f"{image.shape[1]}x{image.shape[0]}"
            reason = f"the image size changed to {size}; set the target again"
            return Report(IDLE, reason, cause=ReasonCode.INPUT_FAULT)
        elif frame.take is not self._take:
            self._take, self._lost_by = frame.take, frame.take.cause
            self._lose()
        else:
            if self._settings is not settings:
                self._settings = settings
                self._tracker.tune(settings.trackers[self.target.tracker])
            self._estimate = self._tracker.update(image, frame.seconds)
            spent = time.monotonic() - began
            self.resume_at = frame.arrival + settings.node.catch_up_speed * spent
        self.seen_at, state = time.monotonic(), self._estimate.state
        self._lost_by = self._lost_by if state is State.LOST else ""
        reason = f"{self._lost_by}; searching" if self._lost_by else REASONS[state]
        return Report(state.name, reason, self.target, self._estimate, frame, image)

    def miss(self, frame: CameraFrame, reason: str, timeout: float) -> Report:
        """For a frame that cannot be decoded."""
        if time.monotonic() - self.seen_at > timeout:
            self._lose()
        estimate = self._estimate.unseen()
        cause = ReasonCode.INPUT_FAULT
        return Report(estimate.state.name, reason, self.target, estimate, frame, cause=cause)

    def withdrawn(self, fault: Fault) -> Report:
        """The target is kept, but nothing vouches for it now."""
        return Report(State.LOST.name, fault.text, self.target, self._lost(), cause=fault.code)

    def _lose(self) -> None:
        assert self._tracker is not None
        self._tracker.lose()
        self._estimate = self._lost()

    def _lost(self) -> Estimate:
        return Estimate(self._estimate.box, 0.0, State.LOST)

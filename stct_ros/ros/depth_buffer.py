"""Depth messages, kept until the frame that they belong to is answered. It needs no ROS."""

import math
import time
from collections import deque
from typing import Any

from stct_ros.following.health import InputError, InputState
from stct_ros.following.measurement import NoRangeError
from stct_ros.media.frames import seconds_of

MAX_MESSAGES, MAX_BYTES = 256, 256 * 10**6
STOPPED_SECONDS = 1.0


class DepthBuffer:
    """Not thread-safe."""

    def __init__(self) -> None:
        self._messages: deque[Any] = deque()
        self._heard, self._period = -math.inf, 0.0

    def __bool__(self) -> bool:
        return bool(self._messages)

    @property
    def newest(self) -> Any:
        return self._messages[-1]

    def add(self, message: Any) -> None:
        messages = self._messages
        gap = seconds_of(message) - seconds_of(messages[-1]) if messages else 0.0
        if gap < 0:
            messages.clear()
        # The shortest of late, since a lost message doubles a gap.
        self._period = min(gap, 1.5 * self._period or gap) if gap > 0 else 0.0
        self._heard = time.monotonic()
        messages.append(message)
        while len(messages) > max(1, min(MAX_MESSAGES, MAX_BYTES // (len(message.data) or 1))):
            messages.popleft()

    def forget_before(self, seconds: float) -> None:
        while len(self._messages) > 1 and seconds_of(self._messages[0]) < seconds:
            self._messages.popleft()

    def is_due(self, seconds: float, tolerance: float) -> bool:
        """Whether a message is on its way that matches `seconds` better than those here."""
        if not self._messages or self._stopped():
            return False
        ahead = seconds - seconds_of(self._messages[-1])
        return ahead > max(self._period / 2, self._period - tolerance, 1e-6)

    def nearest(self, seconds: float, tolerance: float) -> Any:
        """Raises NoRangeError if none is near enough, or InputError if none can be."""
        message = min(reversed(self._messages), key=lambda it: abs(seconds_of(it) - seconds))
        offset = seconds_of(message) - seconds
        if not seconds or not seconds_of(message):
            cause = "depth cannot be matched to images while stamps are zero"
            raise InputError(InputState.IMPLAUSIBLE, cause)
        if self._stopped() and (abs(offset) > tolerance or not self._period):
            raise NoRangeError("depth has stopped arriving")
        if abs(offset) > STOPPED_SECONDS + tolerance:
            cause = f"the depth's stamps differ from the image's by {offset:.1f} s"
            raise InputError(InputState.STALE, cause)
        if abs(offset) > tolerance:
            raise NoRangeError(
                f"no depth within depth_tolerance, {tolerance:g} s, of the image's stamp "
                "came within depth_wait"
            )
        return message

    def _stopped(self) -> bool:
        return time.monotonic() - self._heard > STOPPED_SECONDS

"""Derives a topic's health from its publishers and its messages' arrival. It needs no ROS."""

import math
import time
from collections import deque
from collections.abc import Callable, Collection, Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stct_ros.following.health import InputHealth, InputState

FROZEN_SECONDS = 1.0
RECENT_CONTENT_COUNT = 8  # a hung driver may cycle through its capture buffers
SAMPLE_BYTE_COUNT = 1024  # compared before the whole content is
RESTART_GAP_SECONDS = 0.5  # a publisher that appears after this much silence replaces the others
RESTART_DISCOVERY_SECONDS = 1.0  # by which its first message may precede its discovery
INTERLEAVING_HOLD_SECONDS, INTERLEAVING_MEMORY_SECONDS = 2.0, 10.0
MAX_SEQUENCE_STEP = 10  # a larger step is taken for another publisher's, if there is one


class InputMonitor:
    """One thread records; any thread may call `get_health`."""

    def __init__(self, get_time: Callable[[], float] = time.monotonic) -> None:
        self._get_time = get_time
        self._publisher_ids: set[Hashable] = set()
        self._live_publisher_ids: set[Hashable] = set()
        self._type_mismatch = ""
        self._sequence_number: int | None = None
        self._arrival_time = self._gap_end_time = -math.inf
        self._discontinuity_time = self._interleaving_time = -math.inf
        self._recent_contents: deque[NDArray[np.uint8]] = deque(maxlen=RECENT_CONTENT_COUNT)
        self._change_time = self._unchanged_seconds = 0.0
        self._consecutive_change_count = 0
        self._is_noisy = False

    @property
    def has_received(self) -> bool:
        return self._arrival_time > -math.inf

    @property
    def is_advertised(self) -> bool:
        return bool(self._publisher_ids or self._type_mismatch)

    @property
    def is_duplicated(self) -> bool:
        """A killed publisher stays in the graph for 20 s, so the count alone proves nothing."""
        if len(self._publisher_ids) < 2:
            return False
        if self._sequence_number is None:  # the middleware gives none
            return len(self._live_publisher_ids) > 1
        return self._get_time() - self._interleaving_time < INTERLEAVING_HOLD_SECONDS

    def set_publishers(self, publisher_ids: Collection[Hashable], type_mismatch: str = "") -> None:
        """`publisher_ids` have a supported type. `type_mismatch` describes any other's."""
        now, new_ids = self._get_time(), set(publisher_ids) - self._publisher_ids
        is_restart = (
            now - self._arrival_time > RESTART_GAP_SECONDS
            or now - self._gap_end_time < RESTART_DISCOVERY_SECONDS
        )
        previous_ids = set() if new_ids and is_restart else self._live_publisher_ids
        self._live_publisher_ids = (previous_ids & set(publisher_ids)) | new_ids
        self._publisher_ids, self._type_mismatch = set(publisher_ids), type_mismatch

    def record_message(self, sequence_number: int | None) -> bool:
        """Return whether the number does not continue the last, as from another publisher."""
        now, previous_number = self._get_time(), self._sequence_number
        follows_gap = now - self._arrival_time > RESTART_GAP_SECONDS
        if follows_gap and self.has_received:
            self._gap_end_time = now
        self._arrival_time, self._sequence_number = now, sequence_number
        if sequence_number is None or previous_number is None:
            return False
        if 0 < sequence_number - previous_number <= MAX_SEQUENCE_STEP:
            return False
        # A restart gives one discontinuity, after a gap.
        if not follows_gap or now - self._discontinuity_time < INTERLEAVING_MEMORY_SECONDS:
            self._interleaving_time = now
        self._discontinuity_time = now
        return True

    def record_content(self, buffer: Any, *, requires_noise: bool = False) -> None:
        """Note whether the bytes of `buffer` repeat a recent message's.

        With `requires_noise`, a repeat counts only for a source that has changed in every message
        for a while, since a constant value is otherwise plausible.
        """
        now, content = self._get_time(), np.frombuffer(buffer, np.uint8)
        sample = np.s_[:: len(content) // SAMPLE_BYTE_COUNT | 1]
        is_repeat = any(
            len(recent) == len(content)
            and np.array_equal(recent[sample], content[sample])
            and np.array_equal(recent, content)
            for recent in reversed(self._recent_contents)
        )
        self._consecutive_change_count = 0 if is_repeat else self._consecutive_change_count + 1
        self._is_noisy |= self._consecutive_change_count > RECENT_CONTENT_COUNT
        if not is_repeat:
            self._recent_contents.append(content)
        if not is_repeat or (requires_noise and not self._is_noisy):
            self._change_time = now
        self._unchanged_seconds = now - self._change_time

    def get_health(self, name: str, topic: str, timeout: float = math.inf) -> InputHealth:
        """Return the health of an input that is STALE after `timeout` seconds without a message."""
        health = InputHealth(name, topic, unchanged_seconds=self._unchanged_seconds)
        if self._type_mismatch and not self._publisher_ids:
            return health.with_state(InputState.WRONG_TYPE, self._type_mismatch)
        if not self.has_received:
            cause = "no message has arrived" if self._publisher_ids else "it has no publisher"
            return health.with_state(InputState.MISSING, cause)
        if self._get_time() - self._arrival_time > timeout:
            cause = f"it has stopped; no message has arrived for {timeout:g} s"
            return health.with_state(InputState.STALE, cause)
        if self.is_duplicated:
            cause = f"{len(self._publisher_ids)} publishers send on it; remap all but one"
            return health.with_state(InputState.DUPLICATED, cause)
        if health.unchanged_seconds > FROZEN_SECONDS:
            cause = f"its data has not changed for over {FROZEN_SECONDS:g} s"
            return health.with_state(InputState.FROZEN, cause)
        return health

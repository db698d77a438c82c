"""Tells a hung sensor from a still scene: only the first stays unchanged as the robot moves."""

import math
from collections import deque
from collections.abc import Iterable

from stct_ros.following.control import Command
from stct_ros.following.health import InputHealth, InputState

# Commanded motion that must change a live sensor's data.
MIN_TRAVEL_METERS, MIN_ROTATION_RADIANS = 0.01, 0.01
MAX_RECORDED_COMMANDS = 4096  # over two minutes at the control rate


class FreezeDetector:
    """Times are seconds on a steady clock."""

    def __init__(self) -> None:
        self._motions: deque[tuple[float, float]] = deque(maxlen=MAX_RECORDED_COMMANDS)
        self._frozen_names: set[str] = set()

    def reset(self) -> None:
        self._motions.clear()
        self._frozen_names.clear()

    def record_command(self, command: Command, duration: float, now: float) -> None:
        travel = math.hypot(command.forward, command.climb) * duration
        rotation = abs(command.turn) * duration
        if motion := travel / MIN_TRAVEL_METERS + rotation / MIN_ROTATION_RADIANS:
            self._motions.append((now, motion))

    def update(
        self, inputs: Iterable[InputHealth], data_time: float, now: float, timeout: float
    ) -> None:
        """Mark each input that has not changed in `timeout` seconds of commanded motion.

        `data_time` is when the newest data was captured. A mark lasts until the data changes.
        """
        frozen_names = set()
        for health in inputs:
            change_time = data_time - health.unchanged_seconds
            if health.unchanged_seconds and (
                health.name in self._frozen_names or self._has_moved(change_time, now - timeout)
            ):
                frozen_names.add(health.name)
        self._frozen_names = frozen_names

    def is_frozen(self, health: InputHealth) -> bool:
        return health.name in self._frozen_names

    def annotate_health(self, health: InputHealth) -> InputHealth:
        if health.is_faulty or not self.is_frozen(health):
            return health
        cause = "the data is frozen; it has not changed since the robot was commanded to move"
        return health.with_state(InputState.FROZEN, cause)

    def _has_moved(self, change_time: float, latest_start_time: float) -> bool:
        """Return whether enough motion followed `change_time`, and began by `latest_start_time`."""
        total_motion, start_time = 0.0, math.inf
        for time, motion in reversed(self._motions):
            if time < change_time:
                break
            total_motion, start_time = total_motion + motion, time
        return total_motion >= 1 and start_time <= latest_start_time

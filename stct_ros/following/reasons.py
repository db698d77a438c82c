"""The follower's states and reason codes, as `stct_ros/FollowerStatus` reports them."""

from enum import Enum, IntEnum
from typing import NamedTuple


class FollowerState(Enum):
    OFF = "OFF"
    HALTED = "HALTED"
    TURNING = "TURNING"
    DRIVING = "DRIVING"


class ReasonCode(IntEnum):
    NONE = 0
    NOT_ENABLED = 1
    STOP_REQUESTED = 2
    TARGET_CHANGED = 3
    TARGET_NOT_VISIBLE = 4
    TARGET_TIMEOUT = 5
    HEARTBEAT_TIMEOUT = 6
    INPUT_FAULT = 7
    CLOCK_MISMATCH = 8
    RANGE_JUMP = 9
    NO_RANGE = 10
    RANGE_CONFLICT = 11
    TOO_CLOSE = 12
    SIGNAL = 13
    INTERNAL_ERROR = 14


class Reason(NamedTuple):
    code: ReasonCode
    text: str


NO_REASON = Reason(ReasonCode.NONE, "")


class FollowerError(ValueError):
    """An observation is rejected, or enabling is refused."""

    def __init__(self, code: ReasonCode, text: str) -> None:
        super().__init__(text)
        self.reason = Reason(code, text)

"""What the node has to say, before it becomes messages."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from stct_ros.following.measurement import RangeSource
from stct_ros.following.place import Outline, Position
from stct_ros.ros.frames import CameraFrame
from stct_ros.trackers import Box, Estimate, Image

IDLE, TRAINING = "IDLE", "TRAINING"  # the node's own states, beside a tracker's three


class ReasonCode(IntEnum):
    """The constants REASON_* of `stct_ros/TrackerStatus`."""

    NONE = 0
    NO_TARGET = 1
    TRAINING = 2
    TARGET_UNCERTAIN = 3
    TARGET_LOST = 4
    INPUT_FAULT = 5
    LATENCY = 6
    TRACKER_FAILED = 7
    TARGET_REFUSED = 8
    INACTIVE = 9


class Fault(NamedTuple):
    code: ReasonCode
    text: str


STATE_CODES = {
    IDLE: ReasonCode.NO_TARGET,
    TRAINING: ReasonCode.TRAINING,
    "TRACKING": ReasonCode.NONE,
    "UNCERTAIN": ReasonCode.TARGET_UNCERTAIN,
    "LOST": ReasonCode.TARGET_LOST,
}
FAULT_CODES = (ReasonCode.INPUT_FAULT, ReasonCode.LATENCY, ReasonCode.TRACKER_FAILED)


@dataclass(frozen=True)
class Target:
    id: str
    label: str
    tracker: str
    box: Box


@dataclass(frozen=True, eq=False)
class Location:
    outline: Outline | None = None  # it holds the bearing
    position: Position | None = None
    problem: str = ""  # why one is missing
    fault: bool = False  # the user has asked for it
    range_source: RangeSource = RangeSource.NONE
    target_height: float = 0.0  # meters


@dataclass(frozen=True)
class Report:
    """About one frame, or about the lack of one."""

    state: str
    reason: str
    target: Target | None = None
    estimate: Estimate | None = None
    frame: CameraFrame | None = None
    image: Image | None = None
    cause: ReasonCode | None = None  # if the state alone does not give it
    note: str = ""  # what is wrong with the camera, beside the reason
    location: Location = Location()

    @property
    def reason_code(self) -> ReasonCode:
        return self.cause or STATE_CODES[self.state]

    @property
    def fault(self) -> bool:
        return self.cause in FAULT_CODES

    @property
    def summary(self) -> str:
        return ": ".join(filter(None, (self.state, self.reason)))


@dataclass
class Counts:
    received: int = 0
    processed: int = 0
    dropped: int = 0
    bad: int = 0
    missed: int = 0  # sent by the camera, but never received

"""What every tracker takes and gives."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from stct_ros.trackers.boxes import Box, trackable_box
from stct_ros.trackers.states import State, StateMachine, TrackerParameters

Image = NDArray[np.uint8]  # (H, W, 3), BGR
DEFAULT_FRAME_SECONDS = 1 / 30
MAX_SIDE, MAX_PIXELS = 16384, 8192 * 8192
BLANK_SAMPLES = 64
BLANK_CONTRAST = 1.0  # grey levels

P = TypeVar("P", bound=TrackerParameters)


@dataclass(frozen=True, eq=False)
class Overlay:
    """What a tracker wants drawn: the region that it searched, with a heat map or particles."""

    region: Box
    heat: NDArray[np.float32] | None = None  # (rows, columns), about 0..1
    particles: NDArray[np.float32] | None = None  # (N, 3): centre x, y, and score in 0..1


@dataclass(frozen=True)
class Estimate:
    box: Box  # always finite; the last belief while lost
    confidence: float  # 0..1
    state: State
    overlay: Overlay | None = None

    def unseen(self) -> Estimate:
        """What stands for a frame that could not be looked at."""
        return Estimate(self.box, 0.0, State.LOST if self.state is State.LOST else State.UNCERTAIN)


@dataclass(frozen=True)
class Sighting:
    """A tracker's best guess in one frame, before the state machine has judged it."""

    box: Box
    score: float
    overlay: Overlay | None = None
    jumped: bool = False  # nothing links it to the last frame's best guess


class Tracker(ABC, Generic[P]):
    """Checks input, keeps time and runs the state machine. Subclasses look and learn."""

    parameters_type: ClassVar[type[TrackerParameters]] = TrackerParameters
    max_aspect: ClassVar[float] = math.inf  # of a box that it can start on

    def __init__(self, parameters: P, device: str = "auto") -> None:
        self.parameters = parameters
        self.device = device
        self._states = StateMachine()
        self._shape: tuple[int, ...] | None = None
        self._stamp = 0.0

    def init(self, image: Image, box: Iterable[float], stamp: float | None = None) -> Estimate:
        """Start on `box` (x, y, width, height). After a ValueError the old target is kept."""
        start = checked_target(image, box, self.max_aspect)
        stamp = _checked_stamp(0.0 if stamp is None else stamp)
        self._shape = None  # a tracker that failed half way must not be updated
        self._start(image, start)
        self._states, self._shape, self._stamp = StateMachine(), image.shape, stamp
        return Estimate(start, 1.0, State.TRACKING)

    def update(self, image: Image, stamp: float | None = None) -> Estimate:
        """Find the target in the next frame. `stamp` is in seconds; None means 1/30 s later."""
        if self._shape is None:
            raise RuntimeError("the tracker has no target: call init() first")
        _check_image(image)
        if image.shape != self._shape:
            raise ValueError(
                f"the image is {image.shape[1]}x{image.shape[0]}, but the target was set in "
                f"one of {self._shape[1]}x{self._shape[0]}"
            )
        stamp = _checked_stamp(self._stamp + DEFAULT_FRAME_SECONDS if stamp is None else stamp)
        # Time-outs must run even when a camera's stamps stand still or jump back.
        seconds = stamp - self._stamp if stamp > self._stamp else DEFAULT_FRAME_SECONDS
        self._stamp = stamp

        sighting = self._look(image, self._states.state, seconds)
        finite = all(map(math.isfinite, (sighting.score, *sighting.box)))
        seen = finite and not _is_blank(image, sighting.box)
        confidence = min(max(float(sighting.score), 0.0), 1.0) if seen else 0.0
        state = self._states.step(confidence, seconds, self.parameters, jumped=sighting.jumped)
        box = self._follow(sighting, confidence, state)
        if not all(map(math.isfinite, box)):
            raise ValueError(f"the tracker's box is {box}")
        return Estimate(box, confidence, state, sighting.overlay)

    def lose(self) -> None:
        """Count the target as LOST, because the next frame does not follow from the last."""
        self._states.lose()

    def tune(self, parameters: P) -> None:
        """Take over those values that can change while a target is followed."""
        live = [name for name, spec in parameters.specs().items() if spec.live]
        self.parameters = self.parameters.changed({it: getattr(parameters, it) for it in live})

    def _warm_up(self) -> None:
        """Follow nothing for a frame, so that libraries set up now and not at the first target."""
        image = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
        with suppress(ValueError):  # a real target will tell of the cause
            self.init(image, (24, 24, 16, 16))
            self.update(image)
        self._shape = None

    @abstractmethod
    def _start(self, image: Image, box: Box) -> None:
        """Forget any old target and learn this one."""

    @abstractmethod
    def _look(self, image: Image, state: State, seconds: float) -> Sighting:
        """The best guess in a frame that came `seconds` after one that ended in `state`."""

    def _follow(self, sighting: Sighting, confidence: float, state: State) -> Box:
        """Act on the verdict, learning only if it is TRACKING, and return the believed box."""
        return sighting.box


def checked_target(image: Image, box: Iterable[float], max_aspect: float = math.inf) -> Box:
    """The box that `init` would start on. Raises ValueError with the reason if there is none."""
    _check_image(image)
    target = trackable_box(box, image.shape[1], image.shape[0])
    if _is_blank(image, target):
        raise ValueError(f"there is nothing to track in the box {target}: the image is blank there")
    if max(target[2:]) > max_aspect * min(target[2:]):
        raise ValueError(f"the box {target} is too thin for this tracker: over {max_aspect:g} to 1")
    return target


def check_image_size(width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
        raise ValueError(
            f"a {width}x{height} image is too large: the limits are {MAX_PIXELS:,} pixels, "
            f"and {MAX_SIDE} a side"
        )


def _check_image(image: object) -> None:
    if not isinstance(image, np.ndarray):
        raise ValueError(f"an image is an HxWx3 uint8 BGR array, not {type(image).__name__}")
    if image.dtype != np.uint8 or image.shape[2:] != (3,) or image.size == 0:
        raise ValueError(f"an image is an HxWx3 uint8 BGR array, not {image.shape} {image.dtype}")
    check_image_size(image.shape[1], image.shape[0])


def _checked_stamp(stamp: float) -> float:
    if not math.isfinite(stamp):
        raise ValueError(f"a stamp is a finite number of seconds, not {stamp}")
    return stamp


def _is_blank(image: Image, box: Box) -> bool:
    """Whether the box and its surroundings are one flat colour, whatever a tracker scored."""
    x, y, width, height = (round(it) for it in box.scaled(1.5).clipped(*image.shape[1::-1]))
    rows = slice(y, y + height, 1 + height // BLANK_SAMPLES)
    columns = slice(x, x + width, 1 + width // BLANK_SAMPLES)
    patch = image[rows, columns]
    return patch.size == 0 or bool(cv2.meanStdDev(patch)[1].max() < BLANK_CONTRAST)

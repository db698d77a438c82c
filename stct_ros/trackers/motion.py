"""How the camera and the things that it sees move."""

import math

import cv2
import numpy as np

from stct_ros.trackers.boxes import Floats, in_frame
from stct_ros.trackers.contract import Image

THUMBNAIL = (96, 64)
MIN_RESPONSE = 0.25  # of the correlation's peak; unrelated pictures give about half of this
SMOOTHING = 0.2  # seconds over which a velocity is averaged
COAST = 0.7  # seconds for which an unseen thing keeps its velocity


class CameraMotion:
    """The shift of the whole picture from frame to frame, by phase correlation of thumbnails."""

    def __init__(self, image: Image) -> None:
        self._window = np.sqrt(cv2.createHanningWindow(THUMBNAIL, cv2.CV_32F))
        self._last = self._thumbnail(image)

    def shift(self, image: Image) -> complex | None:
        """x + iy since the last frame; None if the two have too little in common."""
        last, self._last = self._last, self._thumbnail(image)
        (x, y), response = cv2.phaseCorrelate(last, self._last)
        if not response > MIN_RESPONSE:
            return None
        return complex(x * image.shape[1] / THUMBNAIL[0], y * image.shape[0] / THUMBNAIL[1])

    def _thumbnail(self, image: Image) -> Floats:
        # Sampling first keeps the cost the same for any size of frame.
        sampled = cv2.resize(image, [2 * it for it in THUMBNAIL], interpolation=cv2.INTER_NEAREST)
        grey = cv2.cvtColor(sampled, cv2.COLOR_BGR2GRAY)
        grey = cv2.resize(grey, THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.float32)
        return np.asarray((grey - grey.mean()) * self._window)


class Path:
    """Where something is expected, from its own velocity against the background."""

    def __init__(self, centre: tuple[float, float]) -> None:
        self._place, self._velocity = complex(*centre), 0j
        self.unseen = 0.0  # seconds

    @property
    def centre(self) -> tuple[float, float]:
        return self._place.real, self._place.imag

    def advance(self, camera_shift: complex, seconds: float) -> None:
        before, after = (math.exp(-it / COAST) for it in (self.unseen, self.unseen + seconds))
        self._place += camera_shift + self._velocity * COAST * (before - after)
        self.unseen += seconds

    def keep_within(self, frame: tuple[int, int]) -> None:
        self._place = complex(*in_frame(self.centre, frame))

    def observe(self, centre: tuple[float, float]) -> None:
        self._velocity += (complex(*centre) - self._place) / (self.unseen + SMOOTHING)
        self._place, self.unseen = complex(*centre), 0.0

    def distance(self, centre: tuple[float, float]) -> float:
        return abs(self._place - complex(*centre))

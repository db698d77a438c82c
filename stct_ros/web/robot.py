"""What the page needs of a robot."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import cv2

from stct_ros.trackers import Box, Image
from stct_ros.web.parameters import OperatorParameters


@dataclass(frozen=True, eq=False)
class Picture:
    """One frame, with what the tracker said of that very frame."""

    stamp: int  # nanoseconds
    read: Callable[[], Image]
    rules: OperatorParameters
    state: str = ""
    box: Box | None = None

    @cached_property
    def encoded(self) -> tuple[bytes, tuple[int, int]]:
        """The JPEG, made once for all viewers, and the frame's own size. May raise ValueError."""
        image: Any = self.read()
        height, width = image.shape[:2]
        scale = self.rules.video_side / max(width, height)
        if scale < 1:
            size = max(1, round(width * scale)), max(1, round(height * scale))
            image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        _, jpeg = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, self.rules.video_quality))
        return jpeg.tobytes(), (width, height)


class Answer(NamedTuple):
    success: bool
    message: str


class Robot(Protocol):
    """The server's thread calls these. None may block."""

    rules: OperatorParameters
    picture: Picture | None
    viewers: int

    def news(self) -> dict[str, Any]:
        """The fields of `create_status`, `follower_seen`, and `camera`: why no frame arrives."""

    def set_target(self, box: Box, stamp: int) -> Future[Answer]: ...
    def clear_target(self) -> Future[Answer]: ...
    def follow(self, page: str, target_id: str) -> Future[Answer]: ...
    def disable(self) -> Future[Answer]: ...
    def heartbeat(self, page: str) -> None: ...

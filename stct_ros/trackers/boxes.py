"""Boxes in pixels: 0-based, with the origin at the top-left corner of the top-left pixel."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
MIN_SIDE = 4.0


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @classmethod
    def around(cls, centre: tuple[float, float], width: float, height: float) -> Box:
        return cls(centre[0] - width / 2, centre[1] - height / 2, width, height)

    @classmethod
    def parse(cls, text: str) -> Box:
        try:
            return cls(*(float(part) for part in re.split(r"\s*,\s*|\s+", text.strip("()[] "))))
        except (TypeError, ValueError):
            raise ValueError(f"{text!r} is not four numbers X,Y,W,H") from None

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    @property
    def side(self) -> float:
        """The side of a square of the same area."""
        return math.sqrt(self.width * self.height)

    def contains(self, point: tuple[float, float]) -> bool:
        return 0 <= point[0] - self.x <= self.width and 0 <= point[1] - self.y <= self.height

    def moved_to(self, centre: tuple[float, float]) -> Box:
        return Box.around(centre, self.width, self.height)

    def scaled(self, factor: float) -> Box:
        return Box.around(self.centre, self.width * factor, self.height * factor)

    def padded(self, context: float) -> Box:
        """Wider and higher by `context` times the side, so a thin box gains most across."""
        margin = context * self.side
        return Box.around(self.centre, self.width + margin, self.height + margin)

    def in_cells(self, region: Box, cells: int) -> Box:
        """This box on a square map of `cells` a side that covers `region`."""
        x, y = cells / region.width, cells / region.height
        return Box(
            (self.x - region.x) * x, (self.y - region.y) * y, self.width * x, self.height * y
        )

    def clipped(self, width: float, height: float) -> Box:
        """The part inside an image; it has no area if there is none."""
        left, right = (min(max(x, 0.0), width) for x in (self.x, self.x + self.width))
        top, bottom = (min(max(y, 0.0), height) for y in (self.y, self.y + self.height))
        return Box(float(left), float(top), float(right - left), float(bottom - top))

    def __str__(self) -> str:
        return ",".join(f"{value:.6g}" for value in self)


def in_frame(point: tuple[float, float], frame: tuple[int, int]) -> tuple[float, float]:
    """The nearest point in a frame of (width, height)."""
    return min(max(point[0], 0.0), frame[0]), min(max(point[1], 0.0), frame[1])


def trackable_box(values: Iterable[float], width: int, height: int) -> Box:
    """The part of a user's box that lies in the image. Raises ValueError if too little does."""
    try:
        given = Box(*(float(value) for value in values))
    except (TypeError, ValueError):
        raise ValueError(f"a box is four numbers (x, y, width, height), not {values!r}") from None
    if not all(math.isfinite(value) for value in given):
        raise ValueError(f"the box {given} is not finite")
    # A box dragged backwards has negative sides.
    box = Box(
        given.x + min(given.width, 0.0),
        given.y + min(given.height, 0.0),
        abs(given.width),
        abs(given.height),
    )
    if min(box.width, box.height) < MIN_SIDE:
        raise ValueError(f"the box {given} is too small: each side needs {MIN_SIDE:g} pixels")
    visible = box.clipped(width, height)
    if min(visible.width, visible.height) < MIN_SIDE - 1e-6:
        raise ValueError(
            f"the box {given} lies outside the {width}x{height} image: "
            f"{MIN_SIDE:g} pixels of each side must be inside"
        )
    return visible

"""Posing a thing, and pasting it into a view."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from stct_ros.training.photos import Pixels
from stct_ros.training.things import Thing

Numbers = NDArray[Any]
MAX_REACH = 150  # pixels from a sprite's centre; the rest is seldom in the view


class Sprite(NamedTuple):
    pixels: Pixels  # (H, W, 4), BGRA
    body: Pixels  # (H, W)
    box: Numbers  # the body's left, top, right, bottom


def random_pose(random: Generator, change: float, *, mirror: float = 0.0) -> Numbers:
    """(2, 2): a turn, stretch and shear. `change` 1 is what seconds of video bring."""
    angle = random.normal(0, change * (0.7 if random.random() < 0.1 else 0.12))
    stretch = math.exp(random.normal(0, 0.12 * change))
    shear = random.normal(0, 0.08 * change, 2)
    across = -stretch if random.random() < mirror else stretch
    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    return np.asarray(turn @ np.array([[across, shear[0]], [shear[1], 1 / stretch]]))


def posed(thing: Thing, pose: Numbers, side: float, bend: float, random: Generator) -> Sprite:
    """`thing` with a box of about `side`, each part of it moved by about `bend` of that side."""
    x, y, width, height = cv2.boundingRect(thing.body)
    centre = np.array([x + width / 2, y + height / 2])
    # A turned object's box grows as an ellipse's does.
    linear = pose * side / math.sqrt(np.linalg.norm(pose * (width, height), axis=1).prod())
    rows, columns = thing.body.shape
    corners = (np.array([[0, 0], [columns, 0], [0, rows], [columns, rows]]) - centre) @ linear.T
    margin = 2 + 2 * bend * side
    low = np.maximum(corners.min(0) - margin, -MAX_REACH)
    size = np.ceil(np.minimum(corners.max(0) + margin, MAX_REACH) - low).astype(int)

    if bend:
        # Each pixel's source is shifted at random at the knots of a grid, and smoothly between.
        knots = np.ceil(size[::-1] / (0.4 * side)).astype(int) + 1
        back = np.linalg.inv(linear)
        shifts = (random.normal(0, bend * side, (*knots, 2)) @ back.T + centre).astype(np.float32)
        xs, ys = (np.arange(size[it]) + low[it] for it in (0, 1))
        from_x, from_y = (
            cv2.resize(shifts[..., axis], size.tolist(), interpolation=cv2.INTER_CUBIC)
            + np.add.outer(ys * back[axis, 1], xs * back[axis, 0], dtype=np.float32)
            for axis in (0, 1)
        )
        pixels, body = (cv2.remap(it, from_x, from_y, cv2.INTER_LINEAR) for it in thing)
    else:
        forward = np.column_stack([linear, -low - linear @ centre])
        pixels, body = (cv2.warpAffine(it, forward, size.tolist()) for it in thing)
    x, y, width, height = cv2.boundingRect((body > 127).view(np.uint8))
    return Sprite(pixels, body, np.array([x, y, x + max(width, 2), y + max(height, 2)], float))


def paste(view: Pixels, sprite: Sprite, centre: Numbers, seen: Pixels, *, target: bool) -> Numbers:
    """Draw `sprite` into `view`, and return its box there.

    `seen` (H, W) marks the visible part of the target: a target adds to it, and others cover it.
    """
    shift = np.rint(centre - (sprite.box[:2] + sprite.box[2:]) / 2).astype(int)
    low = np.maximum(shift, 0)
    high = np.minimum(shift + sprite.body.shape[::-1], view.shape[1::-1])
    if (high > low).all():
        there = np.s_[low[1] : high[1], low[0] : high[0]]
        here = np.s_[low[1] - shift[1] : high[1] - shift[1], low[0] - shift[0] : high[0] - shift[0]]
        pixels = sprite.pixels[here]
        alpha = pixels[..., 3].astype(np.float32) / 255
        colours = cv2.cvtColor(pixels, cv2.COLOR_BGRA2BGR)
        view[there] = cv2.blendLinear(colours, view[there], alpha, 1 - alpha)
        seen[there] = sprite.body[here] if target else seen[there] * (1 - alpha)
    return np.asarray(sprite.box + np.tile(shift, 2))

"""Things to follow, cut out of photos: a whole object or a part of one."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from stct_ros.training.photos import Photo, PhotoFiles, Pixels, read_photo, shrunk

STORED_SIDE = 72  # a little over a target's side in a view, so that warping does not alias
POOL_SIZE = 400
TALL_ASPECT = 1.7  # most objects as tall as this are people standing
LOOK_ALIKE_DRAWS = 24


class Thing(NamedTuple):
    pixels: Pixels  # (H, W, 4), BGRA
    body: Pixels  # (H, W): 255 on what its box encloses


class Subject:
    """One photo's object, ready to paste."""

    def __init__(self, photo: Photo) -> None:
        self.photo = photo
        x, y, width, height = photo.box
        self.tall = height > TALL_ASPECT * width
        self._factor = factor = min(1.0, STORED_SIDE / math.sqrt(width * height))
        pixels = shrunk(cv2.merge([it[y : y + height, x : x + width] for it in photo[:2]]), factor)
        self.cut_out = Thing(pixels, pixels[..., 3].copy())
        thumbnail = cv2.resize(pixels, (4, 6), interpolation=cv2.INTER_AREA).astype(float) / 255
        thumbnail[..., :3] *= thumbnail[..., 3:]
        self.looks = np.append(thumbnail, 2.5 * math.log(width / height))

    def in_place(self) -> Thing:
        """With its own surroundings, so that no pasted edge gives its outline away."""
        image, body = (shrunk(it, self._factor) for it in self.photo[:2])
        return Thing(cv2.merge([image, cv2.max(body, _fading(body))]), body)

    def card(self, random: Generator) -> Thing:
        """A flat rectangle, such as a sign or a package. What it shows is not the target."""
        image, _, (x, y, width, height) = self.photo
        before, after = random.uniform(-0.3, 0.5, (2, 2)) * (width, height)
        left, top = np.maximum((x, y) - before, 0).astype(int)
        right, bottom = np.add((x + width, y + height), after).astype(int)
        pixels = image[top:bottom, left:right]
        return opaque(shrunk(pixels, min(1.0, STORED_SIDE / math.sqrt(pixels[..., 0].size))))

    def part(self, random: Generator, *, in_place: bool) -> Thing:
        """An oval of the object, most often its head; or, in place, perhaps of the scenery."""
        image, mask, (x, y, width, height) = self.photo
        side = max(14.0, math.sqrt(width * height) * random.uniform(0.2, 0.45))
        stretch = math.exp(random.normal(0.06, 0.18))
        if in_place and random.random() < 0.3:
            column, row = (round(it * random.uniform(0.2, 0.8)) for it in mask.shape[::-1])
        else:
            depth = 0.6 * side * stretch if random.random() < 0.6 else random.uniform(0, height)
            row = y + min(int(depth), height - 1)
            columns = np.flatnonzero(mask[row] > 127)
            column = int(np.quantile(columns, random.uniform(0.35, 0.65))) if len(columns) else x
        axes = round(side / stretch / 2), round(side * stretch / 2)
        body = cv2.ellipse(np.zeros_like(mask), (column, row), axes, 0, 0, 360, (255,), cv2.FILLED)
        alpha = cv2.max(mask, _fading(mask)) if in_place else mask
        pixels = cv2.merge([image, cv2.max(alpha, body) if in_place else alpha])
        return Thing(pixels, body)


class Pool:
    """The photos read most recently. Memory does not grow with the size of the folder."""

    def __init__(self, files: list[PhotoFiles], random: Generator) -> None:
        self._random = random
        self._stream = self._read(files)
        self._subjects: deque[Subject] = deque(maxlen=POOL_SIZE)
        self._tall: deque[Subject] = deque(maxlen=POOL_SIZE)
        for _ in range(min(POOL_SIZE, len(files))):
            self.fresh()

    def fresh(self) -> Subject:
        subject = next(self._stream)
        self._subjects.append(subject)
        if subject.tall:
            self._tall.append(subject)
        return subject

    def any(self, *, tall: bool = False, but: Subject | None = None) -> Subject:
        """`but` is passed over, unless there is nothing else."""
        subjects = self._tall if tall and len(self._tall) > 1 else self._subjects
        index = int(self._random.integers(len(subjects)))
        return subjects[index - 1 if subjects[index] is but else index]

    def look_alike(self, subject: Subject) -> Subject:
        others = (self.any(tall=subject.tall, but=subject) for _ in range(LOOK_ALIKE_DRAWS))
        return min(others, key=lambda it: np.square(it.looks - subject.looks).sum())

    def _read(self, files: list[PhotoFiles]) -> Iterator[Subject]:
        while True:
            usable = False
            for index in self._random.permutation(len(files)):
                if photo := read_photo(files[index]):
                    usable = True
                    yield Subject(photo)
            if not usable:
                raise ValueError(
                    f"no mask among {len(files)} in {files[0].mask.parent} shows an object: "
                    "it must be light on black, and not tiny"
                )


def opaque(image: Pixels) -> Thing:
    solid = np.full(image.shape[:2], 255, np.uint8)
    return Thing(cv2.merge([image, solid]), solid)


def recoloured(thing: Thing, random: Generator) -> Thing:
    """A twin in other clothes: the same shape, with other colours from some height down or up."""
    pixels = thing.pixels.copy()
    _, top, _, height = cv2.boundingRect(thing.body)
    cut = top + round(height * random.uniform(0, 0.35))
    rows = slice(cut, None) if random.random() < 0.7 else slice(None, top + height - (cut - top))
    colours = pixels[rows, :, :3]
    mean = np.array(cv2.mean(thing.pixels, thing.body)[:3])
    change = random.normal(size=3)
    change *= random.uniform(70, 130) / np.linalg.norm(change)
    change[(mean + change < 10) | (mean + change > 245)] *= -1
    mixing = np.eye(3)[random.permutation(3)] * random.uniform(0.6, 1.2)
    offset = mean + change - mixing @ mean
    colours[:] = cv2.transform(colours, np.column_stack([mixing, offset]))
    return Thing(pixels, thing.body)


def in_colours_of(thing: Thing, model: Thing) -> Thing:
    """`thing` with `model`'s colours from top to bottom: a stand-in for it seen from elsewhere."""
    size = thing.body.shape[::-1]
    wanted, present = (cv2.resize(_bands(it), size) for it in (model, thing))
    pixels = thing.pixels.copy()
    pixels[..., :3] = (0.7 * (pixels[..., :3] - present) + wanted).clip(0, 255)
    return Thing(pixels, thing.body)


def _bands(thing: Thing) -> Pixels:
    """(6, 1, 3): the mean colour of each horizontal band."""
    weight = thing.body[..., None].astype(np.float32) + 1
    total, mass = (
        cv2.resize(it, (1, 6), interpolation=cv2.INTER_AREA)
        for it in (thing.pixels[..., :3] * weight, weight)
    )
    return np.asarray(total / mass[..., None])


def _fading(like: Pixels) -> Pixels:
    """Opaque in the middle, and clear at the edges."""
    rows, columns = (
        np.minimum(np.arange(it), np.arange(it)[::-1]) / (0.12 * it) for it in like.shape
    )
    return np.asarray(255 * np.minimum.outer(rows, columns).clip(0, 1), np.uint8)

"""A clip is four made-up views of one target, as a tracker would crop them from a video.

The first is from long ago: another pose, light and, mostly, place. The other three are close
together in time, and in the last the target is often hidden, gone or replaced by a look-alike.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from stct_ros.trackers.stct_fast.backbone import CELLS, INPUT_SIZE, STRIDE
from stct_ros.trackers.stct_fast.matcher import CONTEXT
from stct_ros.training.camera import filmed, random_camera, relit, shaded, smeared
from stct_ros.training.photos import Pixels, shrunk
from stct_ros.training.sprites import Numbers, Sprite, paste, posed, random_pose
from stct_ros.training.things import Pool, Subject, Thing, in_colours_of, opaque, recoloured

VIEWS = 4
SIDE = INPUT_SIZE / CONTEXT
MIDDLE = INPUT_SIZE / 2
SCALE_SPREADS = (0.08, 0.13, 0.13, 0.3)  # a search sees sizes that following does not
TEMPLATE_VISIBLE = 0.55  # of the target, in the views that also serve as templates


class View(NamedTuple):
    pixels: Pixels  # (224, 224, 3)
    box: Numbers  # left, top, right, bottom in cells, hidden parts included
    decoy: Numbers  # a box on something else, to which a tracker might have drifted
    visible: float  # share of the target
    mask: Pixels  # (28, 28): 255 where it is seen


class Extra(NamedTuple):
    """Something else in the scene."""

    thing: Thing
    pose: Numbers
    side: float
    offset: Numbers  # from the target


class Scene(NamedTuple):
    background: Pixels
    centre: Numbers  # the background's pixel behind the target
    zoom: float
    extras: list[Extra]


class Clip:
    def __init__(self, pool: Pool, random: Generator) -> None:
        self._pool, self._random = pool, random
        fresh = pool.fresh()
        self._subject = pool.any(tall=True) if random.random() < 0.25 else fresh
        self._card = random.random() < (0.03 if self._subject.tall else 0.16)
        self._part = self._card or random.random() < (0.12 if self._subject.tall else 0.38)
        self._in_place = random.random() < 0.33 and not self._card
        self._target = self._thing_of(self._subject, in_place=self._in_place)
        self._camera = random_camera(random)
        # Squeezing some makes more of the narrow boxes that people have.
        stretch = math.exp(random.normal(0 if self._part else -0.06, 0.13))
        self._pose = random_pose(random, 0.4, mirror=0.5) @ np.diag([stretch, 1 / stretch])
        # Users draw boxes loosely or tightly, and the tracker must keep to their way.
        across, skew, top, bottom = random.normal(0, (0.06, 0.02, 0.04, 0.05))
        loose = random.normal(0.015, 0.04)
        sloppy = (
            np.array([-across - skew, -top, across - skew, bottom]) + np.repeat([-1, 1], 2) * loose
        )
        self._margins = (sloppy * random.choice([0, 1, 2.2], p=[0.45, 0.35, 0.2])).clip(-0.25, 0.25)
        self._side = SIDE / math.sqrt((1 + self._margins[2:] - self._margins[:2]).prod())
        # Half of the time, one occluder stays through the clip, and so is in the templates too.
        self._occluder = self._new_occluder() if random.random() < 0.5 else None
        self._cover_chance = 0.45 if self._occluder else 0.1

    def views(self) -> list[View]:
        random = self._random
        scene = self._scene()
        pace = 0.8 if random.random() < 0.25 else 0.35
        old = self._view(
            0, self._old_target(), scene if random.random() < 0.3 else self._scene(), 1
        )
        return [old, *(self._view(it, self._target, scene, pace) for it in range(1, VIEWS))]

    def _thing_of(self, subject: Subject, *, in_place: bool = False) -> Thing:
        if self._card:
            return subject.card(self._random)
        if self._part:
            return subject.part(self._random, in_place=in_place)
        return subject.in_place() if in_place else subject.cut_out

    def _old_target(self) -> Thing:
        if self._part or self._random.random() < 0.3:
            return self._target
        if self._random.random() < 0.25:
            return in_colours_of(
                self._pool.look_alike(self._subject).cut_out, self._subject.cut_out
            )
        return self._subject.cut_out

    def _other(self) -> Thing:
        draw = self._random.random()
        if draw < 0.25 and not (self._camera.grey or (self._part and self._in_place)):
            return recoloured(self._target if self._part else self._subject.cut_out, self._random)
        if draw < 0.7:
            return self._thing_of(self._pool.look_alike(self._subject))
        return self._pool.any(but=self._subject).cut_out

    def _scene(self) -> Scene:
        random = self._random
        background = self._pool.any(but=self._subject).photo.image
        extras = [
            Extra(
                self._other(),
                random_pose(random, 0.5, mirror=0.5) @ self._pose,
                SIDE * math.exp(random.normal(0, 0.2)),
                random.uniform(35, 110) * _direction(random.normal(0, 1) + math.pi * (it % 2)),
            )
            for it in range(random.integers(3 if self._part else 5))
        ]
        centre = random.uniform(0.25, 0.75, 2) * background.shape[1::-1]
        return Scene(background, centre, math.exp(random.uniform(-0.7, 0.4)), extras)

    def _view(self, index: int, target: Thing, scene: Scene, change: float) -> View:
        random, last = self._random, index == VIEWS - 1
        scale = math.exp(random.normal(0, SCALE_SPREADS[index]))
        near = random.random() < (0.4 if last else 0.65)
        centre = MIDDLE + (random.normal(0, 10, 2) if near else random.uniform(-80, 80, 2))
        pixels, decoy = self._stage(scene, centre, scale, change)
        seen = np.zeros(pixels.shape[:2], np.uint8)

        gone = last and random.random() < 0.4
        pose = random_pose(random, change, mirror=0.3 * change**2) @ self._pose
        sprite = self._sprite(self._other() if gone else target, pose, self._side * scale, change)
        box = np.concatenate([centre - SIDE / 2, centre + SIDE / 2])
        if not gone or random.random() < 0.6:
            box = paste(pixels, sprite, centre, seen, target=not gone)
        whole = max(cv2.sumElems(sprite.body)[0], 1)
        least = 0 if last else TEMPLATE_VISIBLE * whole
        box += self._margins * np.tile(box[2:] - box[:2], 2)
        for spoil, chance in (
            (self._cover, 0.6 if last else self._cover_chance if index else 0.1),
            (self._cut_off, 0.25),
        ):
            if random.random() < chance:
                trial = pixels.copy(), seen.copy(), box.copy()
                spoil(*trial)
                if cv2.sumElems(trial[1])[0] >= least:
                    pixels, seen, box = trial
        return View(
            filmed(pixels, self._camera, change, random),
            box / STRIDE,
            decoy / STRIDE,
            cv2.sumElems(seen)[0] / whole,
            shrunk(seen, 2 * CELLS / INPUT_SIZE),
        )

    def _stage(
        self, scene: Scene, centre: Numbers, scale: float, change: float
    ) -> tuple[Pixels, Numbers]:
        """The background and the extras, which all move against the target; and a decoy."""
        random, zoom = self._random, scene.zoom * scale
        shift = centre - zoom * scene.centre + random.normal(0, 40 * change, 2)
        pixels = cv2.warpAffine(
            scene.background,
            np.column_stack([zoom * np.eye(2), shift]),
            (INPUT_SIZE, INPUT_SIZE),
            borderMode=cv2.BORDER_REFLECT,
        )
        unused = np.zeros(pixels.shape[:2], np.uint8)
        place = centre + random.uniform(25, 70) * _direction(random.uniform(0, 2 * math.pi))
        decoy = np.concatenate([place - SIDE / 2, place + SIDE / 2])
        for thing, pose, side, offset in scene.extras:
            if random.random() < 0.8:  # they come and go, so a newcomer need not be the target
                sprite = self._sprite(thing, random_pose(random, change) @ pose, side * scale, 0.2)
                place = centre + scale * offset + random.normal(0, 35 * change, 2)
                box = paste(pixels, sprite, place, unused, target=False)
                if abs(place - MIDDLE).max() < 90 and random.random() < 0.7:
                    decoy = box
        return pixels, decoy

    def _sprite(self, thing: Thing, pose: Numbers, side: float, change: float) -> Sprite:
        random = self._random
        bends = change > 0.2 and random.random() < (0.4 if self._part else 0.75)
        sprite = posed(thing, pose, side, bends * random.uniform(0.03, 0.09) * change**0.7, random)
        pixels = relit(shaded(sprite.pixels, change, random), change / 2, random)
        return sprite._replace(pixels=smeared(pixels, random) if random.random() < 0.06 else pixels)

    def _new_occluder(self) -> tuple[Thing, Numbers, float]:
        """Another thing, or a pole, bush or wall; with its pose and side."""
        random = self._random
        if random.random() < 0.55:
            return (
                self._other(),
                random_pose(random, 1) @ self._pose,
                SIDE * random.uniform(0.6, 1.3),
            )
        texture = opaque(self._pool.any(but=self._subject).photo.image[:96, :96])
        stretch = np.diag(np.exp(random.normal(0.4, 0.5) * np.array([-1, 1])))
        return texture, random_pose(random, 1) @ stretch, random.uniform(40, 110)

    def _cover(self, pixels: Pixels, seen: Pixels, box: Numbers) -> None:
        """Something passes in front."""
        random = self._random
        thing, pose, side = self._occluder or self._new_occluder()
        sprite = posed(thing, random_pose(random, 0.2) @ pose, side, 0.04, random)
        centre = (box[:2] + box[2:]) / 2 + random.normal(0, 0.5, 2) * (box[2:] - box[:2])
        paste(pixels, sprite, centre, seen, target=False)

    def _cut_off(self, pixels: Pixels, seen: Pixels, box: Numbers) -> None:
        """The frame ends near the target, or within it, and the crop repeats its edge."""
        axis, far = (int(it) for it in self._random.integers(2, size=2))
        gap = self._random.uniform(-0.5 * (box[2 + axis] - box[axis]), 60)
        edge = round(box[2 + axis] + gap if far else box[axis] - gap)
        if 0 < edge < INPUT_SIZE - 1:
            beyond = np.s_[edge:] if far else np.s_[:edge]
            lines = pixels.swapaxes(0, 1 - axis)
            lines[beyond] = lines[edge]
            seen.swapaxes(0, 1 - axis)[beyond] = 0
            box[2 * far + axis] = (min if far else max)(box[2 * far + axis], edge)


def _direction(angle: float) -> Numbers:
    return np.array([math.cos(angle), math.sin(angle)])

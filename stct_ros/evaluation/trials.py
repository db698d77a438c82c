"""One run of a tracker: which frames it sees, and the box that it starts on."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, cycle, islice
from typing import NoReturn, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from stct_ros.evaluation.sequences import Sequence
from stct_ros.evaluation.tracks import Run, Track
from stct_ros.evaluation.truth import Truth
from stct_ros.media.frames import BadImageError, Shot
from stct_ros.media.outputs import report_write_errors
from stct_ros.trackers import Box, Image

CUT_BEFORE, CUT_AWAY, CUT_SKIPPED, CUT_AFTER = 30, 60, 20, 30  # frames
CUT_JUDGED = 10  # the last frames, in which the target must have been found again
ELSEWHERE = -1  # the number of a frame from other footage


@dataclass(frozen=True, eq=False)
class Trial:
    protocol: str
    sequence: Sequence
    span: range  # of the sequence's frames
    box: Box
    scale: float | None = None  # of an SRE start, against the true box
    noise: int | None = None  # the seed of VOT's region noise
    unrelated: Sequence | None = None  # what a cut-away shows

    @property
    def numbers(self) -> NDArray[np.int_]:
        """For each frame that is shown, its number in the sequence."""
        numbers = np.arange(self.span.start, self.span.stop, self.span.step)
        if self.unrelated is None:
            return numbers
        after = numbers[CUT_BEFORE + CUT_SKIPPED :][:CUT_AFTER]
        return np.concatenate([numbers[:CUT_BEFORE], np.full(CUT_AWAY, ELSEWHERE), after])

    @property
    def truth(self) -> Truth:
        away = self.numbers == ELSEWHERE
        truth = self.sequence.truth[self.numbers]
        truth.boxes[away], truth.labelled[away] = math.nan, True
        return truth

    def shots(self) -> Iterator[Shot]:
        footage = self.sequence.footage
        if self.unrelated:
            return _cut_away(footage.shots(), self.unrelated.footage.shots())
        if self.span.step < 0:
            return _backwards(islice(footage.shots(), len(self.span)))
        return islice(footage.shots(self.span.start), 0, None, self.span.step)

    def judged(self, track: Track) -> Run:
        run = Run.of(track, self.truth)
        if self.scale is not None:  # the tracker is not to blame for the size that it was given
            sides = run.boxes[:, 2:] / self.scale
            run.boxes[:, :2] += (run.boxes[:, 2:] - sides) / 2
            run.boxes[:, 2:], run.boxes[0] = sides, run.truth.boxes[0]
        return run


def _backwards(shots: Iterator[Shot]) -> Iterator[Shot]:
    with tempfile.TemporaryFile() as spool:  # a long video would not fit in memory

        def load_image(position: int) -> Image:
            spool.seek(position)
            return cast("Image", np.load(spool))

        def store_image(image: Image) -> Callable[[], Image]:
            with report_write_errors(f"a temporary file in {tempfile.gettempdir()}"):
                position = spool.tell()
                np.save(spool, image)
                spool.flush()
            return partial(load_image, position)

        stored_shots = [_store_shot(shot, store_image) for shot in shots]
        for shot in reversed(stored_shots):
            yield Shot(stored_shots[-1].stamp - shot.stamp, shot.read)


def _cut_away(shots: Iterator[Shot], others: Iterator[Shot]) -> Iterator[Shot]:
    before = [_store_shot(shot, lambda image: image.copy) for shot in islice(shots, CUT_BEFORE)]
    period = (before[-1].stamp - before[0].stamp) / (CUT_BEFORE - 1)
    size = before[0].read().shape[1::-1]

    def store_resized(image: Image) -> Callable[[], Image]:
        return cast("Image", cv2.resize(image, size)).copy

    away = (_store_shot(shot, store_resized) for shot in others)
    spliced_shots = chain(
        before, islice(cycle(away), CUT_AWAY), islice(shots, CUT_SKIPPED, CUT_SKIPPED + CUT_AFTER)
    )
    yield from (Shot(index * period, shot.read) for index, shot in enumerate(spliced_shots))


def _store_shot(shot: Shot, store_image: Callable[[Image], Callable[[], Image]]) -> Shot:
    """Return a shot that stays readable. For a damaged frame, reading it raises the same error."""
    try:
        return Shot(shot.stamp, store_image(shot.read()))
    except BadImageError as error:
        return Shot(shot.stamp, partial(_raise_bad_image, str(error)))


def _raise_bad_image(message: str) -> NoReturn:
    raise BadImageError(message)

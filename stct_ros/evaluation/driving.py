"""Taking a tracker through a trial."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stct_ros.evaluation.geometry import polygon_overlap, upright
from stct_ros.evaluation.pictures import take_picture
from stct_ros.evaluation.protocols import PROTOCOLS
from stct_ros.evaluation.tracks import Run, Track
from stct_ros.evaluation.trials import Trial
from stct_ros.media.frames import TIME_SLACK, BadImageError, Shot
from stct_ros.trackers import Box, Estimate, Image, State, Tracker
from stct_ros.trackers.contract import DEFAULT_FRAME_SECONDS

VOT_RESTART = 5  # frames after a failure
NOISE_SHIFT, NOISE_SCALE, NOISE_RADIANS = 0.1, 0.1, 0.1
MAX_PICTURES = 24


class _Session:
    """A tracker, and the record of what it has answered."""

    last: Estimate

    def __init__(self, trial: Trial, tracker: Tracker[Any], *, pictures: bool) -> None:
        self.track, self.truth = Track(starts=[]), trial.truth
        self._tracker, self._pictures, self._troubled = tracker, pictures, False

    @property
    def frame(self) -> int:
        return len(self.track.boxes)

    def start(self, shot: Shot, box: Box) -> None:
        image = shot.read()
        started = time.perf_counter()
        estimate = self._tracker.init(image, box, shot.stamp)
        seconds = time.perf_counter() - started
        self.track.starts.append(self.frame)
        self.track.size = image.shape[1], image.shape[0]
        # A true box counts as it was given, though the tracker clips it to the image.
        box = box if min(box[2:]) > 0 else estimate.box
        self._record(Estimate(box, estimate.confidence, estimate.state), seconds, image)

    def update(self, shot: Shot) -> bool:
        """False if the frame could not be decoded."""
        try:
            image = shot.read()
        except BadImageError:
            self.track.bad_frames += 1
            self.skip(self.last.unseen())
            return False
        started = time.perf_counter()
        try:
            estimate = self._tracker.update(image, shot.stamp)
        except ValueError as error:
            raise ValueError(f"at {shot.stamp:.6f} s, {error}") from error
        self._record(estimate, time.perf_counter() - started, image)
        return True

    def skip(self, estimate: Estimate) -> None:
        self.track.skipped.append(self.frame)
        self._record(estimate)

    def _record(self, estimate: Estimate, seconds: float = 0.0, image: Image | None = None) -> None:
        track, frame, self.last = self.track, self.frame, estimate
        if not all(map(math.isfinite, estimate.box)):  # as a plug-in's might be
            raise ValueError(f"the tracker's box in frame {frame} is {estimate.box}")
        track.boxes.append([float(it) for it in estimate.box])
        track.confidences.append(estimate.confidence)
        track.states.append(estimate.state.name)
        track.seconds.append(seconds)
        if self._pictures and len(track.pictures) < MAX_PICTURES:
            # The report would otherwise decode the recording again to show where trouble began.
            now = Run.of(Track(track.boxes[-1:], states=track.states[-1:]), self.truth[frame:][:1])
            was, self._troubled = self._troubled, bool(now.wrong[0] or now.lost[0])
            if image is not None and (frame == 0 or (self._troubled and not was)):
                boxes = np.concatenate([now.boxes, now.truth.boxes])
                track.pictures[str(frame)] = take_picture(image, boxes)


def run_trial(
    trial: Trial,
    tracker: Tracker[Any],
    on_frame: Callable[[], object] = lambda: None,
    *,
    pictures: bool = False,
) -> Track:
    def shots() -> Iterator[Shot]:
        for shot in trial.shots():
            yield shot
            on_frame()

    session = _Session(trial, tracker, pictures=pictures)
    if PROTOCOLS[trial.protocol].supervised:
        _supervised(session, shots(), trial)
    elif trial.protocol == "realtime":
        _in_real_time(session, shots(), trial.box)
    else:
        _one_pass(session, shots(), trial.box)
    return session.track


def _one_pass(session: _Session, shots: Iterator[Shot], box: Box) -> None:
    session.start(next(shots), box)
    for shot in shots:
        session.update(shot)


def _in_real_time(session: _Session, shots: Iterator[Shot], box: Box) -> None:
    """Skip each frame that arrives during an update, and record the last completed estimate for it.

    The clock starts after the first frame's training, during which the node buffers frames.
    """
    first = next(shots)
    session.start(first, box)
    previous_stamp, remaining_seconds = first.stamp, 0.0
    completed_estimate = pending_estimate = session.last
    for shot in shots:
        interval = shot.stamp - previous_stamp
        remaining_seconds -= interval if interval > 0 else DEFAULT_FRAME_SECONDS
        previous_stamp = shot.stamp
        if remaining_seconds > TIME_SLACK:
            session.skip(completed_estimate)
        else:
            session.last = completed_estimate = pending_estimate
            session.update(shot)
            pending_estimate, remaining_seconds = session.last, session.track.seconds[-1]


def _supervised(session: _Session, shots: Iterator[Shot], trial: Trial) -> None:
    track, truth, visible = session.track, session.truth, session.truth.visible

    def box_at(frame: int) -> Box:
        if trial.noise is None:
            return upright(truth.corners(frame))
        # From the frame, so that trackers which restart there meet the same noise.
        return upright(
            _disturbed(truth.corners(frame), np.random.default_rng([trial.noise, frame]))
        )

    session.start(next(shots), box_at(0) if visible[0] else trial.box)
    restart = None
    for frame, shot in enumerate(shots, start=1):
        if restart is None:
            judged = session.update(shot) and visible[frame]
            if judged and polygon_overlap(session.last.box, truth.corners(frame), track.size) == 0:
                track.failures.append(frame)
                restart = frame + VOT_RESTART
            continue
        if frame >= restart and visible[frame]:
            with suppress(ValueError):  # a box that is too small or blank: try the next frame
                session.start(shot, box_at(frame))
                restart = None
        if restart is not None:
            session.skip(Estimate(session.last.box, 0.0, State.LOST))


def _disturbed(corners: NDArray[np.float64], random: np.random.Generator) -> NDArray[np.float64]:
    """(4, 2) -> (4, 2): scaled along its own sides, turned about its centre, and shifted."""
    centre, sides = corners.mean(0), corners[[1, 3]] - corners[0]
    sides = sides * (1 + random.uniform(-NOISE_SCALE, NOISE_SCALE, (2, 1)))
    angle = random.uniform(-NOISE_RADIANS, NOISE_RADIANS)
    sides = sides @ [[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]]
    centre = centre + np.ptp(corners, axis=0) * random.uniform(-NOISE_SHIFT, NOISE_SHIFT, 2)
    return np.asarray(centre + np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) @ sides / 2)

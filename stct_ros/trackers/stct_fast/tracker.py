"""Which candidate is the target, given how it, the camera and its look-alikes have moved."""

from __future__ import annotations

import math

import torch

from stct_ros.trackers.boxes import MIN_SIDE, Box, in_frame
from stct_ros.trackers.confidence import UsualEvidence
from stct_ros.trackers.contract import Image, Sighting, Tracker
from stct_ros.trackers.device import resolve_device
from stct_ros.trackers.motion import CameraMotion, Path
from stct_ros.trackers.states import State
from stct_ros.trackers.stct_fast.appearance import Appearance, Candidate
from stct_ros.trackers.stct_fast.distractors import Distractors
from stct_ros.trackers.stct_fast.meetings import Meetings
from stct_ros.trackers.stct_fast.networks import Networks
from stct_ros.trackers.stct_fast.parameters import StctFastParameters
from stct_ros.trackers.stct_fast.search import Search

# A target is within REACH sides of its path, and REACH_SPEED more for each second unseen.
REACH, REACH_SPEED, BEYOND_REACH_PENALTY = 2.0, 6.0, 0.15
RESIZE_PENALTY = 0.25  # for each e-fold of the width or the height
# Confidence at which a new size has its full weight. Blur and neighbours only ever swell a box.
FULL_SHRINK, FULL_GROWTH = 0.7, 0.9
TWIN_INTERVAL = 0.15  # seconds
SAME_THING = 0.4  # target sides
LEAD_SHARE = 0.8  # of recover_threshold
LEAD_BONUS = 0.25  # so that the search does not hop between equals
RIVAL_SHARE, RIVAL_PENALTY = 0.75, 1.5  # a rival counts by what it has over this share
BROKEN_SHARE = 0.6  # of the usual confidence
USUAL_FLOOR, USUAL_RATE = 0.5, 0.75  # the rate is for a second


class StctFastTracker(Tracker[StctFastParameters]):
    """Turns inference mode off, since it learns even where the caller has disabled gradients."""

    parameters_type = StctFastParameters

    def __init__(self, parameters: StctFastParameters, device: str = "auto") -> None:
        resolved = resolve_device(device)
        super().__init__(parameters, str(resolved))
        self._networks = Networks(parameters.weights_dir, parameters.matcher_file, resolved)
        self._warm_up()

    @torch.inference_mode(False)
    def _start(self, image: Image, box: Box) -> None:
        self._box, self._frame = box, (image.shape[1], image.shape[0])
        self._appearance = Appearance(self._networks, image, box, self.parameters)
        self._camera, self._path = CameraMotion(image), Path(box.centre)
        self._distractors, self._since_twins = Distractors(), math.inf
        self._meetings = Meetings(self._appearance, box)
        self._usual = UsualEvidence(USUAL_FLOOR, USUAL_RATE)
        self._search: Search | None = None

    @torch.inference_mode(False)
    def _look(self, image: Image, state: State, seconds: float) -> Sighting:
        shift = self._camera.shift(image)
        self._distractors.advance(shift or 0, seconds)
        self._path.advance(shift or 0, seconds)
        self._path.keep_within(self._frame)
        expected = self._box.moved_to(self._path.centre)

        found = self._candidates(image, expected, seconds)
        self._best = best = max(found, key=self._rank)
        apart = SAME_THING * self._box.side
        self._others = [it for it in found if math.dist(it.box.centre, best.box.centre) > apart]
        self._seconds, trust, search = seconds, self._trust(best), self._search
        if not search:
            if state is State.TRACKING and (
                real := self._meetings.take_back(image, best, self._others)
            ):
                return self._return_to(real)
            # The whole picture has changed, and what is there now is a poorer match.
            broken = shift is None and self._usual.share(trust) < BROKEN_SHARE
            return Sighting(best.box, trust, best.overlay, broken)

        jumped = not search.is_lead(best.box)
        promising = trust > LEAD_SHARE * self.parameters.recover_threshold
        search.lead = self._fitted(best.box) if promising else None
        # Of two that look equally like the target, neither is known to be it.
        rivalry = self._distractors.strongest_rival(best.box) - RIVAL_SHARE * best.evidence
        return Sighting(best.box, trust - RIVAL_PENALTY * max(rivalry, 0), best.overlay, jumped)

    @torch.inference_mode(False)
    def _follow(self, sighting: Sighting, confidence: float, state: State) -> Box:
        if state is State.TRACKING:
            self._follow_target(confidence)
        else:
            self._follow_in_doubt(confidence, state)
        self._appearance.study()
        return self._box

    def _return_to(self, real: Candidate) -> Sighting:
        """Since the meeting, the target and its look-alike have had each other's records."""
        self._best, self._others = real, [self._best]
        self._box = self._fitted(real.box)
        self._path, self._distractors = Path(self._box.centre), Distractors()
        return Sighting(real.box, real.evidence, real.overlay, jumped=True)

    def _candidates(self, image: Image, expected: Box, seconds: float) -> list[Candidate]:
        places = [expected]
        if self._search:
            places = self._search.places(image, expected, self.parameters.search_views)
        # A twin may be only a faint second peak, which is too dear to examine in every frame.
        self._since_twins += seconds
        least = 1
        if self._since_twins > TWIN_INTERVAL:
            least, self._since_twins = 2, 0.0
        return self._appearance.look(image, places, least)

    def _follow_target(self, confidence: float) -> None:
        self._move_to(self._appearance.measure(self._best), confidence)
        self._search = None
        # Something that slides over the target lowers the confidence only a little at first.
        sure = (
            confidence > self.parameters.update_threshold
            and self._usual.share(confidence) > self.parameters.update_share
        )
        self._usual.add(confidence, self._seconds)
        self._appearance.learn(self._best, self._box, self._seconds, sure=sure)
        self._remember(self._others, beside_target=sure)
        self._meetings.note(self._box, self._seconds)

    def _follow_in_doubt(self, confidence: float, state: State) -> None:
        best, gallery = self._best, self._appearance.gallery
        known = self._distractors.explains(best.box, best.evidence, self._path)
        # A changed look lowers the confidence, but is no reason to stop following.
        likely = (confidence + best.strength) / 2 > self.parameters.move_threshold
        if state is State.LOST:
            if not self._search:
                gallery.forget_newest()
                self._search = Search(self._box, gallery.histogram(), self._frame)
        elif likely and confidence > 0 and not known:
            self._move_to(self._appearance.measure(best), confidence)
        else:
            self._box = self._box.moved_to(self._path.centre)
        self._appearance.doubt()
        self._remember([best, *self._others] if known else self._others, beside_target=False)

    def _remember(self, others: list[Candidate], *, beside_target: bool) -> None:
        for it in others:
            # A peak inside the target's box may be a part of it.
            proven = beside_target and not self._box.contains(it.box.centre)
            self._distractors.observe(it.box, it.evidence, it.likeness, proven=proven)

    def _trust(self, candidate: Candidate) -> float:
        """The candidate's evidence, less what its place says against it."""
        box, path = candidate.box, self._path
        reach = self._box.side * (REACH + REACH_SPEED * path.unseen)
        beyond = 1 - math.exp(-((path.distance(box.centre) / reach) ** 2))
        known = self._distractors.explains(box, candidate.evidence, path)
        return (
            candidate.evidence
            * (1 - known * self.parameters.distractor_penalty)
            * (1 - BEYOND_REACH_PENALTY * beyond)
        )

    def _rank(self, candidate: Candidate) -> float:
        """Smooth motion chooses between candidates, but makes none more certain."""
        parameters, box = self.parameters, candidate.box
        if self._search:
            prior = 1 + LEAD_BONUS * self._search.is_lead(box)
        else:
            offset = self._path.distance(box.centre) / self._box.side / parameters.motion_sigma
            prior = 1 - parameters.motion_weight * (1 - math.exp(-(offset**2) / 2))
        resize = sum(
            abs(math.log(new / old)) for new, old in zip(box[2:], self._box[2:], strict=True)
        )
        return (
            self._trust(candidate) * candidate.likeness * prior * math.exp(-RESIZE_PENALTY * resize)
        )

    def _move_to(self, box: Box, confidence: float) -> None:
        if self._search:  # it may be any size by now, and the jump to it is no motion
            self._box = self._fitted(box)
            self._path = Path(self._box.centre)
            return
        shrink = self.parameters.size_gain * min(confidence / FULL_SHRINK, 1)
        grow = shrink * min(confidence / FULL_GROWTH, 1) ** 3
        width, height = (
            old + (grow if new > old else shrink) * (new - old)
            for old, new in zip(self._box[2:], box[2:], strict=True)
        )
        self._box = self._fitted(Box.around(box.centre, width, height))
        self._path.observe(self._box.centre)

    def _fitted(self, box: Box) -> Box:
        """With its centre in the frame, and of a size that can be tracked."""
        sizes = (min(max(it, MIN_SIDE), end) for it, end in zip(box[2:], self._frame, strict=True))
        return Box.around(in_frame(box.centre, self._frame), *map(float, sizes))

"""Notices when the box has left a meeting on the wrong one of two look-alikes.

One that passes in front slides into the box, is learned on the way, and carries the box off. No
single frame looks wrong. So once the two part, both are held against what was known before.
"""

import math
from collections import deque
from typing import NamedTuple

from stct_ros.trackers.boxes import Box
from stct_ros.trackers.contract import Image
from stct_ros.trackers.stct_fast.appearance import Appearance, Candidate, Memory
from stct_ros.trackers.stct_fast.identity import product

MEETING_SECONDS, MEMORY_INTERVAL = 2.0, 0.25
PARTED = (0.4, 2.0)  # target sides, between which the two are compared
# The other must be very like the old target, and clearly more so than what the box is on.
LEAST_LIKENESS, LEAST_LEAD, LEAST_STRENGTH = 0.82, 0.06, 0.6
COLOUR_LEAD = 0.08  # two in one uniform differ by their poses, which prove nothing


class Moment(NamedTuple):
    seconds: float
    memory: Memory
    box: Box


class Meetings:
    def __init__(self, appearance: Appearance, box: Box) -> None:
        self._appearance, self._now = appearance, 0.0
        self._past = deque([Moment(0.0, appearance.memory(), box)])

    def note(self, box: Box, seconds: float) -> None:
        """A TRACKING frame."""
        self._now += seconds
        if self._now - self._past[-1].seconds >= MEMORY_INTERVAL:
            self._past.append(Moment(self._now, self._appearance.memory(), box))
        while len(self._past) > 1 and self._now - self._past[1].seconds >= MEETING_SECONDS:
            self._past.popleft()

    def take_back(self, image: Image, held: Candidate, others: list[Candidate]) -> Candidate | None:
        """The real target, if `held` has taken its place. What was learned since is then undone."""
        then = self._past[0]
        known = then.memory.gallery.stacked

        def likeness(candidate: Candidate) -> float:
            return known.likeness(candidate.signature)

        def has_parted(candidate: Candidate) -> bool:
            sides = math.dist(candidate.box.centre, held.box.centre) / held.box.side
            return PARTED[0] < sides < PARTED[1]

        twin = max(filter(has_parted, others), key=likeness, default=None)
        if twin is None or likeness(twin) < max(likeness(held), LEAST_LIKENESS - 2 * LEAST_LEAD):
            return None
        # The first look was sized and primed for the wrong one.
        place = twin.box.centre
        found = self._appearance.look(image, [then.box.moved_to(place)], 1, then.memory)
        twin = min(found, key=lambda it: math.dist(it.box.centre, place))
        needed = max(likeness(held) + LEAST_LEAD, LEAST_LIKENESS)
        if not (has_parted(twin) and twin.likeness > needed and twin.strength > LEAST_STRENGTH):
            return None
        own, other = (product(known.colours, it.signature.colours) for it in (held, twin))
        if other.max() < own.max() + COLOUR_LEAD:
            return None
        self._appearance.recall(then.memory)
        self._past = deque([then])
        return twin

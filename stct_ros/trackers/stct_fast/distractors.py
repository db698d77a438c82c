"""A short memory of the other things that look like the target, and of where they are going."""

from dataclasses import dataclass

from stct_ros.trackers.boxes import Box
from stct_ros.trackers.motion import Path

MAX_DISTRACTORS = 12
MIN_THREAT = 0.2
LIKENESS_POWER = 4
EVIDENCE_MARGIN = 0.25
SAME_PLACE = 0.6  # target sides
MEMORY_SECONDS = 0.6


@dataclass
class Distractor:
    path: Path
    evidence: float
    proven: float | None = None  # its threat when last seen beside the target, which it is not


class Distractors:
    def __init__(self) -> None:
        self._all: list[Distractor] = []

    def advance(self, camera_shift: complex, seconds: float) -> None:
        self._all = [it for it in self._all if it.path.unseen < MEMORY_SECONDS][-MAX_DISTRACTORS:]
        for it in self._all:
            it.path.advance(camera_shift, seconds)

    def explains(self, box: Box, evidence: float, target: Path) -> bool:
        """Whether a proven distractor is about this strong, and nearer `box` than the target."""
        reach = min(SAME_PLACE * box.side, target.distance(box.centre))
        near = (it.proven for it in self._all if it.path.distance(box.centre) < reach)
        return any(it and evidence < it + EVIDENCE_MARGIN for it in near)

    def strongest_rival(self, box: Box) -> float:
        """The evidence of the best other thing that may be the target."""
        others = (it for it in self._all if it.path.distance(box.centre) > box.side)
        return max((it.evidence for it in others if not it.proven), default=0.0)

    def observe(self, box: Box, evidence: float, likeness: float, *, proven: bool) -> None:
        # The networks discount a twin while they see the target too, but the gallery does not.
        threat = max(evidence, likeness**LIKENESS_POWER)
        if threat < MIN_THREAT:
            return
        nearest = min(self._all, key=lambda it: it.path.distance(box.centre), default=None)
        if not nearest or nearest.path.distance(box.centre) > SAME_PLACE * box.side:
            self._all.append(nearest := Distractor(Path(box.centre), evidence))
        nearest.path.observe(box.centre)
        nearest.evidence = evidence
        if proven:
            nearest.proven = threat

"""The one state machine that turns any tracker's score into TRACKING, UNCERTAIN or LOST."""

from dataclasses import dataclass
from enum import Enum

from stct_ros.trackers.parameters import Parameters, parameter

MAX_EVIDENCE_SECONDS = 0.05  # one frame proves no more because it came after a long gap


class State(Enum):
    TRACKING = "TRACKING"  # a robot may act on the box
    UNCERTAIN = "UNCERTAIN"  # the tracker follows its best guess, and does not learn
    LOST = "LOST"  # the tracker is searching


@dataclass(frozen=True)
class TrackerParameters(Parameters):
    """What every tracker has. A tracker redeclares the thresholds to suit its own score."""

    doubt_threshold: float = parameter(
        0.5,
        "Confidence under which TRACKING ends. Raise it to claim fewer doubtful boxes.",
        (0.0, 1.0),
        live=True,
    )
    recover_threshold: float = parameter(
        0.5,
        "Confidence that ends LOST. Raise it to return to look-alikes less often.",
        (0.0, 1.0),
        live=True,
    )
    doubt_timeout: float = parameter(
        0.5, "Seconds of UNCERTAIN after which the target is LOST.", (0.0, 60.0), live=True
    )
    hysteresis: float = parameter(
        0.0,
        "How far over doubt_threshold the confidence must rise to end UNCERTAIN.",
        (0.0, 1.0),
        live=True,
    )
    recover_evidence: float = parameter(
        0.0,
        "Confidence over recover_threshold, times seconds, that one candidate must gather before "
        "LOST ends; a deep doubt needs up to as much. 0 returns on one frame.",
        (0.0, 10.0),
        live=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.recover_threshold < self.doubt_threshold:
            raise ValueError(
                f"recover_threshold ({self.recover_threshold:g}) must not be under "
                f"doubt_threshold ({self.doubt_threshold:g})"
            )


class StateMachine:
    """Starts in TRACKING, on the frame in which the user pointed at the target."""

    def __init__(self) -> None:
        self.state = State.TRACKING
        self._doubt_seconds = 0.0
        self._debt = 0.0  # evidence that was missed while UNCERTAIN
        self._evidence: float | None = None  # for the candidate that may end LOST

    def lose(self) -> None:
        self.state, self._evidence = State.LOST, None

    def step(
        self, confidence: float, seconds: float, rules: TrackerParameters, *, jumped: bool = False
    ) -> State:
        """The state after a frame that came `seconds` after the one before."""
        if self.state is State.UNCERTAIN:
            self._doubt_seconds += seconds
            if self._doubt_seconds >= rules.doubt_timeout:
                self.lose()
        weight = min(seconds, MAX_EVIDENCE_SECONDS)
        if self.state is State.TRACKING and (jumped or confidence < rules.doubt_threshold):
            self.state, self._doubt_seconds = State.UNCERTAIN, 0.0
            self._debt = rules.recover_evidence if jumped else 0.0
        if self.state is State.UNCERTAIN:
            # A candidate that has jumped is UNCERTAIN for at least this frame, at any frame rate.
            if self._reassured(confidence, weight, rules) and not jumped:
                self.state = State.TRACKING
        elif self.state is State.LOST and self._convinced(confidence, weight, rules, jumped):
            self.state = State.TRACKING
        return self.state

    def _reassured(self, confidence: float, weight: float, rules: TrackerParameters) -> bool:
        """A shallow dip is forgiven at once. After a deep one, the best guess may be anything."""
        needed = min(rules.doubt_threshold + rules.hysteresis, rules.recover_threshold)
        self._debt = min(self._debt + (needed - confidence) * weight, rules.recover_evidence)
        return confidence >= needed and self._debt <= 0

    def _convinced(
        self, confidence: float, weight: float, rules: TrackerParameters, jumped: bool
    ) -> bool:
        """A cumulative sum: a strong candidate passes at once, and a weak one must last.

        Its first frame counts for nothing, so one frame is never enough.
        """
        margin = confidence - rules.recover_threshold
        total = 0.0 if self._evidence is None or jumped else self._evidence + margin * weight
        self._evidence = max(total, 0.0) if total > 0 or margin >= 0 else None
        return margin >= 0 and max(total, 0.0) >= rules.recover_evidence

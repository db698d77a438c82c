"""Judging a frame's evidence against what this target usually gives."""


class UsualEvidence:
    """A running mean over trusted frames.

    A look-alike scores as much as a hard target does on a good day, so no fixed threshold parts
    them. A sudden fall from the target's own level does.
    """

    def __init__(self, floor: float, rate: float) -> None:
        """`floor` stops a slow decline from making weak evidence usual."""
        self._floor, self._rate = floor, rate
        self._mean = floor  # the first frames match unusually well, so start low

    def share(self, evidence: float) -> float:
        return evidence / max(self._mean, self._floor)

    def add(self, evidence: float, steps: float = 1) -> None:
        self._mean += (1 - (1 - self._rate) ** steps) * (evidence - self._mean)

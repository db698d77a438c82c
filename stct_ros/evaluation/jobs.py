"""One tracker on one trial: the unit that is sent to a worker, and stored."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from stct_ros.evaluation.driving import run_trial
from stct_ros.evaluation.entrants import Description, Entrant, digest
from stct_ros.evaluation.protocols import PROTOCOLS
from stct_ros.evaluation.tracks import Track
from stct_ros.evaluation.trials import Trial

TRACK_DIRECTORY_NAME = "tracks"

Outcome = Track | str  # or the reason why there is no track


@dataclass(frozen=True, eq=False)
class Job:
    entrant: Entrant
    description: Description
    trial: Trial
    footage: str  # a digest of the files that the trial shows
    pictures: bool  # the report shows this run

    @property
    def frames(self) -> int:
        return len(self.trial.numbers)

    def path_in(self, out: Path) -> Path:
        """A stored track is found again only if all that made it is unchanged."""
        trial = self.trial
        parts = [self.description.fingerprint, self.footage, trial.protocol, trial.noise]
        parts.append(repr((trial.span, tuple(trial.box))))
        if PROTOCOLS[trial.protocol].supervised:  # the truth decides on restarts
            truth = trial.truth
            shapes = (it for it in (truth.boxes, truth.rotated) if it is not None)
            parts += [hashlib.sha256(it.tobytes()).hexdigest() for it in shapes]
        if trial.protocol == "realtime":
            parts.append(self.description.machine)
        file_name = f"{trial.sequence.name}.{digest(parts)}.json"
        return out / TRACK_DIRECTORY_NAME / self.entrant.name / file_name

    def run(self, on_frame: Callable[[], object] = lambda: None) -> Outcome:
        try:
            tracker = self.entrant.create()
            found = self.entrant.describe(tracker)
            if found.fingerprint != self.description.fingerprint:
                return (
                    f"on {found.machine}, the code, libraries, weights or device differ from "
                    "those that the run began with"
                )
            track = run_trial(self.trial, tracker, on_frame, pictures=self.pictures)
        except Exception as error:  # one bad sequence must not cost the others
            return reason_for(error)
        track.machine = found.machine
        return track


def reason_for(error: BaseException) -> str:
    return str(error) if isinstance(error, ValueError | OSError) else repr(error)

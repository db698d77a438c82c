"""One tracker's scores: for each sequence, and over all of them."""

from dataclasses import dataclass, field

import numpy as np

from stct_ros.evaluation import metrics
from stct_ros.evaluation.attributes import ATTRIBUTES
from stct_ros.evaluation.metrics import Figures, Floats
from stct_ros.evaluation.protocols import PROTOCOLS
from stct_ros.evaluation.sequences import Sequence
from stct_ros.evaluation.tracks import Run

Repeats = list[list[Run]]  # for each repeat, a run for each of the protocol's trials
CURVES = ("success_curve", "precision_curve")


@dataclass
class Scorecard:
    """Keeps figures and times, not runs, so that a large benchmark fits in memory."""

    protocol: str
    failed: dict[str, str] = field(default_factory=dict)
    _sequences: dict[str, Figures] = field(default_factory=dict)
    _figures: list[tuple[Sequence, Figures]] = field(default_factory=list)
    _repeats: list[list[Figures]] = field(default_factory=list)
    _times: list[tuple[Floats, Floats]] = field(default_factory=list)
    _calibration: list[Floats] = field(default_factory=list)
    _machines: set[str] = field(default_factory=set)

    def add(self, sequence: Sequence, repeats: Repeats, rivals: list[Run]) -> None:
        """`rivals` are the other trackers' first runs."""
        runs = [run for it in repeats for run in it]
        figures = self._measured(runs)
        self._repeats.append([self._measured(it) for it in repeats] if len(repeats) > 1 else [])
        if rivals and not sequence.truth.labelled.all():
            figures["disagreement"] = float(metrics.disagreement(runs[0], rivals).mean())
        tracks = list({id(it.track): it.track for it in runs}.values())  # repeats may share one
        self._figures.append((sequence, figures))
        self._times.append(metrics.frame_times(tracks))
        self._calibration.append(metrics.calibration_sums(runs))
        self._machines |= {it.machine for it in tracks if it.machine}
        self._sequences[sequence.name] = figures | metrics.timing(*self._times[-1])
        self._sequences[sequence.name] |= {
            "frames": len(runs[0].boxes),
            "labelled_frames": int(runs[0].truth.labelled.sum()),
            "bad_frames": runs[0].track.bad_frames,
        }

    def summary(self) -> Figures:
        machines = sorted(self._machines)
        details = {"machines": machines, "sequences": self._sequences, "failed": self.failed}
        # A mean over the sequences that happened to work would pass for the whole set's.
        if self.failed:
            return details
        means = _means(self._figures) | self._sum_frame_counts(self._figures)
        means |= metrics.timing(*(np.concatenate(it) for it in zip(*self._times, strict=True)))
        means["calibration"] = metrics.calibration(np.sum(self._calibration, axis=0))
        means["attributes"] = {
            name: _without_curves(_means(some))
            | {"sequences": len(some)}
            | self._sum_frame_counts(some)
            for name in ATTRIBUTES
            if (some := [it for it in self._figures if name in it[0].attributes])
        }
        sequences = [sequence for sequence, _ in self._figures]
        means["repeats"] = [
            _without_curves(_means(list(zip(sequences, figures, strict=True))))
            for figures in zip(*self._repeats, strict=False)
        ]
        return means | details

    def _sum_frame_counts(self, scored: list[tuple[Sequence, Figures]]) -> Figures:
        return {
            key: sum(self._sequences[sequence.name][key] for sequence, _ in scored)
            for key in ("frames", "labelled_frames")
        }

    def _measured(self, runs: list[Run]) -> Figures:
        if PROTOCOLS[self.protocol].supervised:
            return metrics.vot_figures(runs)
        if self.protocol == "cutaway":
            return metrics.cut_away_figures(runs)
        figures = metrics.accuracy(runs) | metrics.robot_figures(runs) | metrics.state_figures(runs)
        if self.protocol == "realtime":
            figures["skipped"] = metrics.skipped_share(runs)
        return figures


def _means(scored: list[tuple[Sequence, Figures]]) -> Figures:
    """Without weights. A figure that some sequence lacks has no mean."""
    means: Figures = {}
    for key in scored[0][1]:
        values = [figures.get(key) for _, figures in scored]
        means[key] = None if None in values else np.mean(np.array(values), axis=0).tolist()
    if "robustness" in means:
        frames = float(np.mean([len(sequence.truth) for sequence, _ in scored]))
        means["robustness"] = metrics.robustness(means["failures"], frames)
    return means


def _without_curves(figures: Figures) -> Figures:
    return {key: it for key, it in figures.items() if key not in CURVES}

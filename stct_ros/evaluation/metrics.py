"""OTB's scores (Wu, Lim and Yang, 2013), VOT2014's (Kristan et al.), a robot's, and frame times.

Each function pools the frames of its runs, which are all of one sequence. A figure for which no
frame qualifies is None.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stct_ros.evaluation.geometry import centre_errors, overlaps, polygon_overlap
from stct_ros.evaluation.tracks import ON_TARGET_OVERLAP, Run, Track, spells
from stct_ros.evaluation.trials import CUT_AWAY, CUT_BEFORE, CUT_JUDGED
from stct_ros.evaluation.truth import Mask
from stct_ros.trackers import Box, State

Figures = dict[str, Any]
Floats = NDArray[np.float64]

OVERLAP_THRESHOLDS = np.linspace(0, 1, 21)
PIXEL_THRESHOLDS = np.arange(51.0)
SUCCESS_PLACE, PRECISION_PIXELS = 10, 20  # overlap 0.5
FOUND_OVERLAP = 0.3
CONFIDENCE_BINS = 10
VOT_BURN_IN = 10  # frames from each start
VOT_SENSITIVITY = 100  # frames


def accuracy(runs: list[Run]) -> Figures:
    """Frames without the target are left out. One without a box misses every threshold."""
    overlap = np.concatenate([it.overlap[it.truth.visible] for it in runs])
    error = np.concatenate(
        [centre_errors(it.boxes, it.truth.boxes)[it.truth.visible] for it in runs]
    )
    if not overlap.size:
        return {}
    success = (overlap[:, None] > OVERLAP_THRESHOLDS).mean(0)
    precision = (error[:, None] <= PIXEL_THRESHOLDS).mean(0)
    return {
        "auc": float(success.mean()),
        "precision": float(precision[PRECISION_PIXELS]),
        "success": float(success[SUCCESS_PLACE]),
        "centre_error": _mean([error[~np.isnan(error)]]),
        "success_curve": success.tolist(),
        "precision_curve": precision.tolist(),
    }


def robot_figures(runs: list[Run]) -> Figures:
    """How often the target is lost, and whether the tracker admits it."""
    if not any(it.truth.labelled.any() for it in runs):
        return {}
    return {
        "missed": _mean([it.wrong[it.truth.visible] for it in runs]),
        "false_track": _mean([(it.wrong & it.claimed)[it.truth.labelled] for it in runs]),
        "claimed": _mean([it.claimed[it.truth.visible] for it in runs]),
    }


def state_figures(runs: list[Run]) -> Figures:
    """What the tracker says of itself. These need no truth."""
    shares = {it.name.lower(): _mean([run.states == it.name for run in runs]) for it in State}
    return shares | {
        "losses": float(np.mean([len(spells(it.lost)) for it in runs])),
        "confidence": _mean([np.array(it.track.confidences) for it in runs]),
    }


def skipped_share(runs: list[Run]) -> float:
    return sum(len(it.track.skipped) for it in runs) / sum(len(it.boxes) for it in runs)


def disagreement(run: Run, others: list[Run]) -> Mask:
    """Where it is TRACKING, and another is LOST or TRACKING something else."""
    disputed = np.zeros(len(run.boxes), bool)
    for other in others:
        apart = overlaps(run.boxes, other.boxes) < ON_TARGET_OVERLAP
        disputed |= other.lost | (other.claimed & apart)
    return run.claimed & disputed


def cut_away_figures(runs: list[Run]) -> Figures:
    found = [(it.claimed & (it.overlap > FOUND_OVERLAP))[-CUT_JUDGED:].mean() for it in runs]
    return {
        "cutaway_false_track": _mean([it.claimed[CUT_BEFORE:][:CUT_AWAY] for it in runs]),
        "found_again": float(np.mean(np.array(found) >= 0.5)),
    }


def vot_figures(runs: list[Run]) -> Figures:
    """A frame's overlap is first averaged over the repeats in which it counts."""
    overlap = np.array([_vot_overlaps(it) for it in runs])
    counted = ~np.isnan(overlap).all(0)
    failures = float(np.mean([len(it.track.failures) for it in runs]))
    return {
        "accuracy": _mean([np.nanmean(overlap[:, counted], axis=0)]) or 0.0,
        "failures": failures,
        "robustness": robustness(failures, overlap.shape[1]),
    }


def robustness(failures: float, frames: float) -> float:
    """The chance of lasting `VOT_SENSITIVITY` frames."""
    return math.exp(-VOT_SENSITIVITY * failures / frames)


def _vot_overlaps(run: Run) -> Floats:
    counts = run.truth.visible.copy()
    counts[run.track.skipped + run.track.failures] = False
    for start in run.track.starts:
        counts[start : start + VOT_BURN_IN] = False
    overlap = np.full(len(counts), math.nan)
    for frame in np.flatnonzero(counts).tolist():
        box = Box(*run.track.boxes[frame])
        overlap[frame] = polygon_overlap(box, run.truth.corners(frame), run.track.size)
    return overlap


def calibration_sums(runs: list[Run]) -> Floats:
    """(3, bins): labelled frames, their confidence, and those on target, by tenth of confidence.

    First frames are left out, since their box is given.
    """
    sums = np.zeros((3, CONFIDENCE_BINS))
    for run in (it for it in runs if it.track.confidences):
        confidence = np.array(run.track.confidences)[1:][run.truth.labelled[1:]].clip(0, 1)
        on_target = run.overlap[1:][run.truth.labelled[1:]] >= ON_TARGET_OVERLAP
        bins = (confidence * CONFIDENCE_BINS).astype(int).clip(max=CONFIDENCE_BINS - 1)
        sums += [np.bincount(bins, it, CONFIDENCE_BINS) for it in (None, confidence, on_target)]
    return sums


def calibration(sums: Floats) -> list[Figures]:
    return [
        {"frames": int(frames), "confidence": confidence / frames, "on_target": on_target / frames}
        for frames, confidence, on_target in sums.T.tolist()
        if frames
    ]


def frame_times(tracks: list[Track]) -> tuple[Floats, Floats]:
    """The seconds of each `init`, and of each `update`."""
    timed = [it for it in tracks if it.seconds]
    starts = [it.seconds[frame] for it in timed for frame in it.starts]
    updates = [np.delete(it.seconds, it.starts + it.skipped) for it in timed]
    return np.array(starts), np.concatenate([[], *updates])


def timing(starts: Floats, updates: Floats) -> Figures:
    median, slow = np.percentile(1000 * updates, (50, 99)).tolist() if updates.size else [None] * 2
    return {
        "first_frame_ms": _mean([1000 * starts]),
        "mean_ms": _mean([1000 * updates]),
        "p50_ms": median,
        "p99_ms": slow,
    }


def _mean(parts: list[NDArray[Any]]) -> float | None:
    values = np.concatenate(parts)
    return float(values.mean()) if values.size else None

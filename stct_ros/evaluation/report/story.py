"""What happened in one sequence: each tracker over time, and pictures of where it went wrong."""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stct_ros.evaluation.metrics import disagreement
from stct_ros.evaluation.pictures import opened, take_picture
from stct_ros.evaluation.tracks import Run, latest, spells
from stct_ros.evaluation.trials import ELSEWHERE, Trial
from stct_ros.evaluation.truth import Mask
from stct_ros.media.frames import TIME_SLACK, BadImageError
from stct_ros.trackers import Box, State
from stct_ros.trackers.boxes import in_frame

STEPS = 500  # across a timeline; longer runs show the lowest value of each step
MOMENTS = 3  # for each tracker
MIN_FRAME_SECONDS = 0.001  # assumed before the first frame, whose predecessor is unknown


class Lane(NamedTuple):
    """Places are in steps across, and in hundredths down."""

    tracker: str
    overlap: str  # SVG paths
    confidence: str
    bands: dict[str, str]


class Moment(NamedTuple):
    when: str
    caption: str
    region: Box | None
    jpeg: str
    boxes: dict[str, Box]  # of the trackers that are not LOST
    truth: Box | None


class Story(NamedTuple):
    name: str
    attributes: tuple[str, ...]
    frames: int
    labeled_frame_count: int
    ticks: list[tuple[float, str]]  # the share of the way across, and its label
    lanes: list[Lane]
    moments: list[Moment]
    has_offsets: bool  # Labels are times, not frame numbers.


def tell_story(trial: Trial, runs: dict[str, Run]) -> Story:
    count = len(trial.numbers)
    offsets = None if trial.unrelated else trial.sequence.offsets
    ticks = []
    for frame in np.unique(np.linspace(0, count - 1, 6).round().astype(int)).tolist():
        number = frame if trial.unrelated else int(trial.numbers[frame])
        label = number if offsets is None else format_offset(offsets, number)
        ticks.append(((frame + 0.5) / count, str(label)))
    lanes, events = [], {0: ["the start"]} if runs else {}
    involved: dict[int, set[str]] = {it: set() for it in events}
    for name, run in runs.items():
        others = [it for other, it in runs.items() if other != name]
        disputed = disagreement(run, others) & (not run.truth.labelled.all())
        lanes.append(_lane(name, run, disputed))
        for frame, text in _events(run, disputed):
            events.setdefault(frame, []).append(f"{name} {text}")
            involved.setdefault(frame, set()).update(runs if disputed[frame] else [name])
    pictures = _pictures(trial, runs, involved)
    moments = [_moment(trial, runs, it, events[it], pictures.get(it)) for it in sorted(events)]
    sequence, labeled_count = trial.sequence, int(trial.truth.labelled.sum())
    return Story(
        sequence.name,
        sequence.attributes,
        count,
        labeled_count,
        ticks,
        lanes,
        moments,
        offsets is not None,
    )


def format_offset(offsets: NDArray[np.float64], index: int) -> str:
    """Return a time for which `stct frame --at` selects the frame at `index`.

    That command takes the first frame at or after its time, so the offset is rounded down, with
    enough decimals to exclude the previous frame.
    """
    offset = float(offsets[index])
    previous_offset = float(offsets[index - 1]) if index else offset - MIN_FRAME_SECONDS
    for decimals in range(2, 7):
        rounded = math.floor((offset + TIME_SLACK / 2) * 10**decimals) / 10**decimals
        if rounded > previous_offset + 2 * TIME_SLACK:
            break
    return f"{rounded:.{decimals}f} s"


def _events(run: Run, disputed: Mask) -> list[tuple[int, str]]:
    """Where the longest spells of trouble begin."""
    found = []
    # What a labelled frame shows is taken to last until the next.
    for first, end in spells(run.wrong[latest(run.truth.labelled)] | run.lost):
        state = run.track.states[first]
        if run.truth.labelled[first] and not run.truth.visible[first]:
            text = f"is {state} while the target is absent"
        else:
            text = f"is {state} off the target" if run.wrong[first] else f"is {state}"
        found.append((end - first, first, f"{text}, and is not back"))
    found += [(end - first, first, "is disputed") for first, end in spells(disputed)]
    found.sort(key=lambda it: (-it[0], it[1]))
    return [(first, f"{text} for {n} frame{'s' * (n > 1)}") for n, first, text in found[:MOMENTS]]


def _lane(name: str, run: Run, disputed: Mask) -> Lane:
    overlap = np.where(run.truth.visible, run.overlap, np.nan)
    masks = {it.name.lower(): run.states == it.name for it in State}
    masks |= {"absent": run.truth.labelled & ~run.truth.visible, "disputed": disputed}
    bands = {key: _band(it) for key, it in masks.items() if it.any()}
    return Lane(name, _bars(overlap), _line(np.array(run.track.confidences)), bands)


def _stepped(values: NDArray[np.float64]) -> tuple[list[float], list[float]]:
    """The edges of at most `STEPS` steps, and the lowest value in each."""
    firsts = np.unique(np.arange(STEPS) * len(values) // STEPS)
    edges = np.append(firsts, len(values)) * STEPS / len(values)
    return edges.round(1).tolist(), np.fmin.reduceat(values, firsts).tolist()


def _bars(values: NDArray[np.float64]) -> str:
    edges, lows = _stepped(values)
    heights = [100 if np.isnan(it) else round(100 - 100 * it) for it in lows]
    steps = "".join(f"V{down}H{end:g}" for down, end in zip(heights, edges[1:], strict=True))
    return f"M0 100{steps}V100Z" if not np.isnan(values).all() else ""


def _line(values: NDArray[np.float64]) -> str:
    if not values.size:
        return ""
    edges, lows = _stepped(values.clip(0, 1))
    middles = (np.add(edges[1:], edges[:-1]) / 2).tolist()
    return "M" + " ".join(
        f"{x:.1f} {100 - 100 * y:.0f}" for x, y in zip(middles, lows, strict=True)
    )


def _band(mask: Mask) -> str:
    edges, lows = _stepped(np.where(mask, 0.0, 1.0))
    return "".join(f"M{edges[a]:g} 0H{edges[b]:g}" for a, b in spells(np.array(lows) == 0))


def _pictures(trial: Trial, runs: dict[str, Run], involved: dict[int, set[str]]) -> dict[int, str]:
    """Those that were taken during the runs, and the rest from the recording."""
    pictures = {}
    for frame, names in involved.items():
        wanted = [Box(*runs[it].track.boxes[frame]) for it in names]
        for run in runs.values():
            if picture := run.track.pictures.get(str(frame)):
                region, size = opened(picture)[0], run.track.size
                if all(region.contains(in_frame(it.centre, size)) for it in wanted):
                    pictures[frame] = picture
    numbers = trial.numbers
    missing = {int(numbers[it]): it for it in involved if it not in pictures}
    missing.pop(ELSEWHERE, None)
    truth = trial.truth.boxes
    with suppress(ValueError, OSError):  # the scores stand without a picture
        shots = trial.sequence.footage.picked(sorted(missing)) if missing else iter(())
        for (_, frame), shot in zip(sorted(missing.items()), shots, strict=True):
            boxes = [truth[frame], *(it.boxes[frame] for it in runs.values())]
            with suppress(BadImageError):
                pictures[frame] = take_picture(shot.read(), np.array(boxes))
    return pictures


def _moment(
    trial: Trial, runs: dict[str, Run], frame: int, events: list[str], picture: str | None
) -> Moment:
    number = int(trial.numbers[frame])
    stamps, offsets = trial.sequence.stamps, trial.sequence.offsets
    when = f"Frame {frame} of the cut-away" if trial.unrelated else f"Frame {number}"
    if stamps is not None and offsets is not None and number != ELSEWHERE:
        when = f"{format_offset(offsets, number)}, stamp {stamps[number]:.6f}"
    region, jpeg = opened(picture) if picture else (None, "")
    boxes = {name: Box(*it.track.boxes[frame]) for name, it in runs.items() if not it.lost[frame]}
    truth = next(iter(runs.values())).truth
    target = Box(*truth.boxes[frame].tolist()) if truth.visible[frame] else None
    return Moment(when, "; ".join(events), region, jpeg, boxes, target)

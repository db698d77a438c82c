"""The benchmarks' protocols and the robot's: which trials a sequence makes."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stct_ros.evaluation.sequences import Sequence
from stct_ros.evaluation.trials import CUT_BEFORE, CUT_JUDGED, CUT_SKIPPED, Trial
from stct_ros.trackers import Box
from stct_ros.trackers.boxes import MIN_SIDE

TRE_STARTS, TRE_MIN_FRAMES = 20, 20
SRE_SHIFT, SRE_SCALES = 0.1, (0.8, 0.9, 1.1, 1.2)
VOT_REPEATS = 15


class Protocol(NamedTuple):
    description: str
    vary: Callable[[Trial], list[Trial]] = lambda whole: [whole]
    supervised: bool = False  # a tracker that fails is started again


def plan_trials(
    protocol: str, sequence: Sequence, repeat: int = 0, unrelated: Sequence | None = None
) -> list[Trial]:
    if not sequence.truth.visible.any() and protocol not in ("ope", "realtime", "third"):
        raise ValueError(f"the protocol {protocol} needs truth, and {sequence.name} has none")
    noise = repeat if protocol == "vot_noise" else None
    span = range(len(sequence.truth))
    return PROTOCOLS[protocol].vary(
        Trial(protocol, sequence, span, sequence.box, noise=noise, unrelated=unrelated)
    )


def _from(whole: Trial, span: range) -> Trial:
    return replace(whole, span=span, box=Box(*whole.sequence.truth.boxes[span.start].tolist()))


def _startable(whole: Trial) -> list[int]:
    """The frames whose true box a tracker accepts."""
    sides = whole.sequence.truth.boxes[:, 2:]
    if not (numbers := np.flatnonzero((sides >= MIN_SIDE).all(1))).size:
        raise ValueError(f"{whole.sequence.name} has no box of {MIN_SIDE:g} pixels or more")
    return [int(it) for it in numbers]


def _temporal(whole: Trial) -> list[Trial]:
    """Spread as OTB's toolkit spreads them. A short sequence has fewer distinct starts."""
    end, numbers = len(whole.span), _startable(whole)
    numbers = [it for it in numbers if end - it >= TRE_MIN_FRAMES] or numbers[:1]
    places = [step * len(numbers) // (TRE_STARTS - 1) for step in range(TRE_STARTS - 1)]
    starts = sorted({numbers[it] for it in (*places, -1)})
    return [_from(whole, range(start, end)) for start in starts]


def _spatial(whole: Trial) -> list[Trial]:
    whole = _from(whole, range(_startable(whole)[0], len(whole.span)))
    x, y, width, height = box = whole.box
    across, down = SRE_SHIFT * width, SRE_SHIFT * height
    right, below = (math.ceil(round(it, 9)) for it in (across, down))  # 0.1 * 30 is over 3
    shifts = [(-right, 0), (right, 0), (0, -below), (0, below)]
    corners = [(-across, -down), (0, -down), (-across, 0), (0, 0)]
    boxes = [Box(x + dx, y + dy, width, height) for dx, dy in shifts]
    boxes += [Box(x + dx, y + dy, width + across, height + down) for dx, dy in corners]
    moved = [replace(whole, box=it, scale=1.0) for it in boxes]
    return moved + [replace(whole, box=box.scaled(it), scale=it) for it in SRE_SCALES]


def _from_middle(whole: Trial) -> list[Trial]:
    end = len(whole.span)
    return [_from(whole, range(min(_startable(whole), key=lambda it: abs(it - end // 2)), end))]


def _backwards(whole: Trial) -> list[Trial]:
    return [_from(whole, range(_startable(whole)[-1], -1, -1))]


def _every_third(whole: Trial) -> list[Trial]:
    return [replace(whole, span=whole.span[::3])]


def _cut_away(whole: Trial) -> list[Trial]:
    if len(whole.span) < (needed := CUT_BEFORE + CUT_SKIPPED + CUT_JUDGED):
        raise ValueError(f"a cut-away needs {needed} frames, not {len(whole.span)}")
    if not whole.truth.labelled[-CUT_JUDGED:].all():
        raise ValueError(f"a cut-away needs truth for the last {CUT_JUDGED} frames that it shows")
    return [whole]


PROTOCOLS = {
    "ope": Protocol("one pass, from the first box to the end"),
    "tre": Protocol("OTB's temporal robustness: 20 starts, each run to the end", _temporal),
    "sre": Protocol("OTB's spatial robustness: 12 shifted and scaled first boxes", _spatial),
    "vot": Protocol("VOT2014's baseline: a restart after each failure", supervised=True),
    "vot_noise": Protocol("VOT2014's region noise: restarts, on disturbed boxes", supervised=True),
    "realtime": Protocol("real time: frames are skipped while the tracker is busy"),
    "cutaway": Protocol("a cut to other footage, and back", _cut_away),
    "middle": Protocol("one pass, from the middle", _from_middle),
    "backwards": Protocol("one pass, in reverse", _backwards),
    "third": Protocol("one pass, on every third frame", _every_third),
}

"""Time the trackers on this machine, through Python, stct track, a bag and the node."""

import argparse
import itertools
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from stct_ros.bench.cases import FIXED_CODING, STANDARD, Case
from stct_ros.bench.command import record, time_command
from stct_ros.bench.library import time_library
from stct_ros.bench.timing import Timing
from stct_ros.cli import options as shared
from stct_ros.cli.demo import needing_ros
from stct_ros.cli.tracker_inputs import list_parameter_files
from stct_ros.evaluation.columns import Column
from stct_ros.evaluation.entrants import Entrant, versions
from stct_ros.media.outputs import check_outputs, write_atomically
from stct_ros.trackers import tracker_names
from stct_ros.trackers.contract import check_image_size

FORMAT_VERSION = 1
TRACKERS = ["stct_fast", "stct", "cnn_pf", "csrt"]
PEER, EMPTY = "csrt", "(empty)"
COLUMNS = (
    Column("mean ms", "mean_ms", ".1f", ""),
    Column("p50 ms", "p50_ms", ".1f", ""),
    Column("p99 ms", "p99_ms", ".1f", ""),
    Column("x csrt", "over_csrt", ".2f", ""),
    Column("tracking", "tracking", ".0%", ""),
    Column("answered", "answered", ".0%", ""),
    Column("start s", "startup_s", ".1f", ""),
    Column("first ms", "first_ms", ".0f", ""),
    Column("CPU", "cpu", ".0%", ""),
    Column("peak MB", "peak_mb", ".0f", ""),
)
Measure = Callable[[], Timing]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def several(name: str, text: str, **options: Any) -> None:
        parser.add_argument(f"--{name}", nargs="+", help=text, **options)

    names, listed = tracker_names(), f"default: {' '.join(TRACKERS)}"
    several("tracker", listed, default=TRACKERS, choices=names, metavar="NAME")
    shared.add_tracker_settings(parser)
    several("interface", "default: all, but the node only with ROS", choices=STANDARD)
    several("size", "this and the next three replace the standard cases", type=_size, metavar="WxH")
    several("target", "its side (default: 96)", type=shared.count, metavar="PIXELS")
    several("coding", "in a bag and for the node (default: raw)", choices=("raw", "jpeg"))
    several("phase", "default: tracking; a node may be idle", choices=("tracking", "lost", "idle"))
    add = parser.add_argument
    add("--frames", type=shared.count, default=90, help="timed in each case (default: 90)")
    add("--threads", type=shared.count, default=1, help="of each tracker (default: 1)")
    add("--out", type=Path, default=Path("bench.json"), help="default: bench.json")


def run(options: argparse.Namespace) -> int:
    names = list(dict.fromkeys(options.tracker))
    values = shared.parameter_values(options.set, names)
    entrants = [Entrant(it, it, values[it], options.device, options.threads) for it in names]
    plan = [(it, case) for it in _interfaces(options) for case in _cases(it, options)]
    if not plan:
        raise ValueError("only the node can be idle")
    check_outputs(list_parameter_files(options.set), [options.out])
    # Any download or refusal comes now, and is not timed.
    described = {it.label: it.describe() for it in entrants}
    rows: list[dict[str, Any]] = []
    result = {"format_version": FORMAT_VERSION, "versions": versions(), "frames": options.frames}
    result |= {"threads": options.threads, "rows": rows}
    result["trackers"] = {
        label: {key: getattr(it, key) for key in ("device", "machine", "parameters")}
        for label, it in described.items()
    }
    print(*dict.fromkeys(it.machine for it in described.values()), sep="; ")
    print(f"{'':12}", *(f"{it.heading:>8}" for it in COLUMNS))
    for interface, case in plan:
        width, height = case.size
        print(f"{interface}: {width}x{height} {case.coding}, {case.target} px, {case.phase}")
        measures = _measures(interface, case, entrants, options.frames)
        found = {label: _outcome(measure) for label, measure in measures}
        for label, row in found.items():
            if "mean_ms" in row and "mean_ms" in found.get(PEER, ()):
                row["over_csrt"] = row["mean_ms"] / found[PEER]["mean_ms"]
            cells = [row["failed"]] if "failed" in row else [f"{it.text(row):>8}" for it in COLUMNS]
            print(f"  {label:10}", *cells, flush=True)
            rows.append({"interface": interface, **asdict(case), "tracker": label, **row})
        write_atomically(options.out, json.dumps(result, indent=1))
    print(f"The figures are in {options.out}")
    return int(any("failed" in it for it in rows))


def _interfaces(options: argparse.Namespace) -> list[str]:
    interfaces = list(dict.fromkeys(options.interface or STANDARD))
    if not options.interface and not find_spec("rclpy"):
        print("stct: there is no ROS 2, so the node is not timed", file=sys.stderr)
        interfaces.remove("node")
    return interfaces


def _cases(interface: str, options: argparse.Namespace) -> list[Case]:
    cases, chosen = STANDARD[interface], {it: getattr(options, it) for it in asdict(Case())}
    if any(chosen.values()):
        choices = (given or [getattr(Case, name)] for name, given in chosen.items())
        cases = [Case(*it) for it in itertools.product(*choices)]
    coded = (replace(it, coding=FIXED_CODING.get(interface, it.coding)) for it in cases)
    return [it for it in dict.fromkeys(coded) if it.phase != "idle" or interface == "node"]


def _measures(
    interface: str, case: Case, entrants: list[Entrant], frames: int
) -> Iterator[tuple[str, Measure]]:
    if interface == "python":
        yield from ((it.label, partial(time_library, it, case, frames)) for it in entrants)
    elif interface == "node":
        with needing_ros():
            from stct_ros.ros.bench_camera import time_node  # noqa: PLC0415
        yield from ((it.label, partial(time_node, it, case, frames)) for it in entrants)
        yield EMPTY, partial(time_node, None, case, frames)
    else:
        with tempfile.TemporaryDirectory() as folder:
            recording = record(case, frames, Path(folder))
            for it in entrants:
                yield it.label, partial(time_command, it, case, frames, recording)


def _outcome(measure: Measure) -> dict[str, Any]:
    """One tracker's failure, as for lack of memory, leaves the others' figures."""
    try:
        return measure()._asdict()
    except (ValueError, OSError, RuntimeError) as error:
        return {"failed": f"failed: {error}"}


def _size(text: str) -> tuple[int, int]:
    try:
        width, height = map(int, text.lower().split("x"))
        check_image_size(width, height)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{text!r} is no size like 640x480: {error}") from None
    return width, height

"""Let a simulated robot follow a walker through the real nodes, and save a video and a plot."""

# ruff: noqa: PLC0415 - ROS and the simulator may be missing

import argparse
import json
import math
import statistics
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from stct_ros.cli import options as shared
from stct_ros.cli.demo import needing_ros, node_parameters
from stct_ros.demo.vehicles import VEHICLES
from stct_ros.media.outputs import check_outputs, write_atomically
from stct_ros.media.writers import VideoWriter

if TYPE_CHECKING:
    from stct_ros.demo.record import Score

HEAD = "seed  followed  distance error  nearest driving  losses  slowest stop  stop after kill"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--vehicle", choices=VEHICLES, default="ground", help="default: ground")
    add(
        "--range",
        choices=("depth", "height", "size"),
        default="depth",
        help="range from depth (default), from the target's height, or none but the box's size",
    )
    add("--seed", type=shared.count, default=1, help="of the first run (default: 1)")
    add("--runs", type=shared.count, default=1, help="with several, no videos are saved")
    add("--seconds", type=shared.rate, default=math.inf, help="end each run early")
    add("--manual", action="store_true", help="wait for you to point and follow on the page")
    add("--port", type=int, default=8080, help="of the operator page; 0 takes a free one")
    add("--out", type=Path, default=Path("follow"), metavar="DIR", help="default: follow")
    shared.add_tracker_options(parser)


def run(options: argparse.Namespace) -> int:
    with needing_ros():
        from stct_ros.ros import follow_demo
        from stct_ros.ros.processes import node_process, private_ros
    from stct_ros.demo.plot import save_plot

    if options.seconds < 1:
        raise ValueError("--seconds must be 1 or more")
    # The simulator needs a core too.
    tracker = node_parameters(options) | {"threads": 1}
    vehicle = VEHICLES[options.vehicle]
    scores: dict[int, Score] = {}
    plan = follow_demo.Plan(vehicle, tracker, options.range, options.seconds, options.manual)
    seeds = range(options.seed, options.seed + options.runs)
    scores_path = options.out / f"{options.vehicle}.json"
    first_name = options.out / f"{options.vehicle}_{options.seed}"
    check_outputs([], [scores_path, first_name.with_suffix(".png"), first_name.with_suffix(".mp4")])
    with (
        private_ros() as namespace,
        node_process("operator", namespace, {"port": options.port}, "info") as page,
    ):
        if options.manual:
            print("On the page, drag a box around the walker, and press Follow.", flush=True)
        for seed in seeds:
            name = options.out / f"{options.vehicle}_{seed}"
            with closing(VideoWriter(name.with_suffix(".mp4"), follow_demo.RATE)) as video:
                show = video.write if options.runs == 1 else None
                record = follow_demo.run(plan, seed, namespace, show, page)
            save_plot(record, name.with_suffix(".png"))
            print(f"{HEAD}\n" * (not scores), end="")
            scores[seed] = record.score()
            print(_row(seed, scores[seed]), flush=True)
            rows = [{"seed": key, **it._asdict()} for key, it in scores.items()]
            finite = [
                {key: None if it == math.inf else it for key, it in row.items()} for row in rows
            ]
            write_atomically(scores_path, json.dumps(finite, indent=1))
    print(_summary(list(scores.values()), vehicle.rules.min_range))
    print(f"The {'video and the plot' if options.runs == 1 else 'plots'} are in {options.out}")
    return 0


def _row(seed: int, it: "Score") -> str:
    return (
        f"{seed:4}  {'yes' if it.followed else 'NO':>8}  {it.distance_error:14.1%}  "
        f"{it.nearest_driving:13.2f} m  {it.losses:6}  {it.slowest_stop:10.2f} s  "
        f"{it.kill_stop:13.2f} s" + "  touched the pillar" * it.bumped
    )


def _summary(scores: list["Score"], min_range: float) -> str:
    return (
        f"Followed to the end in {sum(it.followed for it in scores)} of {len(scores)}. "
        f"Median distance error {statistics.median(it.distance_error for it in scores):.1%}. "
        f"Drove no nearer than {min(it.nearest_driving for it in scores):.2f} m "
        f"(min_range {min_range:g} m).\n"
        f"Zero came at most {max(it.slowest_stop for it in scores):.2f} s after each of "
        f"{sum(it.losses for it in scores)} losses, and "
        f"{max(it.kill_stop for it in scores):.2f} s after the tracker was killed."
    )

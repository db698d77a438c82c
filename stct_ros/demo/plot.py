"""A run's paths from above, and its distance over time."""

import io
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from stct_ros.demo.record import Record
from stct_ros.demo.story import PILLAR_RADIUS
from stct_ros.media.outputs import write_atomically
from stct_ros.trackers import State

SIGHT_EVERY = 40  # frames


def save_plot(record: Record, path: Path) -> None:
    figure = Figure((11, 5), layout="constrained")
    figure.suptitle(f"{record.vehicle.rules.vehicle}, seed {record.story.seed}")
    above, over_time = figure.add_subplot(121), figure.add_subplot(122)
    moments, rules = record.moments, record.vehicle.rules
    robot, target, double = (
        np.array([getattr(it.truth, name)[:2] for it in moments])
        for name in ("robot", "target", "double")
    )
    for start, end in zip(robot[::SIGHT_EVERY], target[::SIGHT_EVERY], strict=True):
        above.plot(*np.transpose([start, end]), color="0.88", linewidth=1)
    for name, points in (("robot", robot), ("target", target), ("look-alike", double)):
        above.plot(*points.T, label=name, marker="o", markevery=[0])
    x, y = record.story.pillar
    above.add_patch(Circle((x, y), PILLAR_RADIUS, color="0.3", label="pillar"))
    above.set(xlabel="x, m", ylabel="y, m", title="From above; each starts at its dot")
    above.set_aspect("equal", "datalim")

    seconds, distances = np.array([it.seconds for it in moments]), np.array(record.distances())
    blind = [bool(it.estimate and it.estimate.state is not State.TRACKING) for it in moments]
    over_time.plot(seconds, distances, label="robot to target")
    over_time.axhline(rules.distance, color="0.4", linestyle="--", label="distance")
    over_time.axhline(rules.min_range, color="tab:red", linestyle="--", label="min_range")
    if record.killed < seconds[-1]:
        over_time.axvline(record.killed, color="black", linestyle=":", label="tracker killed")
    for axes, points in ((above, robot), (over_time, np.column_stack([seconds, distances]))):
        axes.plot(*points[blind].T, "x", color="tab:red", markersize=4, label="not TRACKING")
        axes.legend(fontsize="small")
    over_time.set(xlabel="seconds", ylabel="m", title="Distance", ylim=(0, None))
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=100)
    write_atomically(path, buffer.getvalue())

"""Plot confidence against the share of frames on target, pooled over some runs of `stct eval`.

Usage: plot_confidence.py OUT.png SCORES.json...
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from stct_ros.evaluation.metrics import CONFIDENCE_BINS

MIN_FRAMES = 30  # fewer say nothing about a share

out, *files = sys.argv[1:]
sums = defaultdict(lambda: np.zeros((CONFIDENCE_BINS, 3)))
for file in files:
    for name, scores in json.loads(Path(file).read_bytes())["trackers"].items():
        for it in scores["calibration"]:
            tenth = min(int(it["confidence"] * CONFIDENCE_BINS), CONFIDENCE_BINS - 1)
            sums[name][tenth] += it["frames"] * np.array([1, it["confidence"], it["on_target"]])

figure = Figure(figsize=(6, 4), layout="constrained")
axes = figure.subplots()
axes.plot([0, 1], [0, 1], ":", color="grey")
for name, bins in sums.items():
    frames, confidence, on_target = bins[bins[:, 0] >= MIN_FRAMES].T
    points = confidence / frames, on_target / frames
    axes.plot(*points, label=name)
    axes.scatter(*points, s=1000 * frames / frames.sum())
axes.set(xlabel="confidence (a dot's area is its share of all frames)", ylabel="share on target")
axes.set(xlim=(-0.03, 1.05), ylim=(-0.06, 1.08))
axes.grid(alpha=0.3)
axes.legend(loc="upper left")
figure.savefig(out, dpi=110)

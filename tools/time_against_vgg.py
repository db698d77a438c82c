"""Time `stct` against one plain fp32 VGG pass at 361 px, in turns, on one thread.

Usage: ./run python tools/time_against_vgg.py SEQUENCE_FOLDER
"""

import statistics
import sys
import time
from pathlib import Path

import torch

from stct_ros.evaluation.datasets import find_sequences
from stct_ros.evaluation.driving import run_trial
from stct_ros.evaluation.entrants import Entrant
from stct_ros.evaluation.protocols import plan_trials
from stct_ros.trackers.vgg import plain_layers

tracker, vgg = Entrant("stct", "stct", {}, "cpu", threads=1).create(), plain_layers()


def plain_passes(count):
    for _ in range(count):
        image = torch.rand(1, 3, 361, 361)
        started = time.perf_counter()
        vgg(image)
        yield time.perf_counter() - started


passes, frames = list(plain_passes(6))[1:], []
for entry in find_sequences(Path(sys.argv[1])):
    frames += run_trial(plan_trials("ope", entry.load())[0], tracker).seconds[1:]
    passes += plain_passes(5)
frame, plain = statistics.mean(frames), statistics.median(passes)
print(f"stct {1000 * frame:.0f} ms, plain VGG {1000 * plain:.0f} ms, ratio {frame / plain:.2f}")

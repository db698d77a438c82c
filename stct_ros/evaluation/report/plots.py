"""The report's plots, as coordinates for its template to draw."""

import math
from typing import Any, NamedTuple

import numpy as np

from stct_ros.evaluation.columns import Column
from stct_ros.evaluation.metrics import OVERLAP_THRESHOLDS, PIXEL_THRESHOLDS, VOT_SENSITIVITY

Summaries = dict[str, dict[str, Any]]
WIDTH, HEIGHT = 340, 240  # of the area inside the axes


class Axis(NamedTuple):
    label: str
    ticks: tuple[float, ...] = (0, 0.2, 0.4, 0.6, 0.8, 1)
    logarithmic: bool = False

    def share(self, value: float) -> float:
        scale = math.log if self.logarithmic else float
        low, high = scale(self.ticks[0]), scale(self.ticks[-1])
        return (scale(value) - low) / (high - low)


class Series(NamedTuple):
    tracker: str
    note: str  # its figure, for the legend
    points: list[tuple[float, float]]


class Plot(NamedTuple):
    title: str
    x: Axis
    y: Axis
    series: list[Series]

    def across(self, value: float) -> float:
        return round(WIDTH * self.x.share(value), 1)

    def down(self, value: float) -> float:
        return round(HEIGHT * (1 - self.y.share(value)), 1)


def plots_for(summaries: Summaries, headline: Column | None) -> list[Plot]:
    """Those that some tracker has the figures for. The best comes first in each legend."""
    robustness = Axis(f"robustness: chance of lasting {VOT_SENSITIVITY} frames")
    pixels = Axis("centre error threshold, px", tuple(range(0, 51, 10)))
    plots = [
        Plot(
            "Success",
            Axis("overlap threshold"),
            Axis("share of frames above it"),
            _curves(summaries, "success_curve", OVERLAP_THRESHOLDS.tolist(), "auc"),
        ),
        Plot(
            "Precision",
            pixels,
            Axis("share of frames within it"),
            _curves(summaries, "precision_curve", PIXEL_THRESHOLDS.tolist(), "precision"),
        ),
        Plot(
            "Accuracy and robustness",
            robustness,
            Axis("accuracy"),
            [
                Series(name, f"{it['accuracy']:.3f}", [(it["robustness"], it["accuracy"])])
                for name, it in _ranked(summaries, "accuracy")
            ],
        ),
    ]
    if headline:
        plots.append(_against_speed(summaries, headline))
    return [it for it in plots if it.series]


def _ranked(summaries: Summaries, key: str) -> list[tuple[str, dict[str, Any]]]:
    known = [(name, it) for name, it in summaries.items() if it.get(key) is not None]
    return sorted(known, key=lambda pair: -pair[1][key])


def _curves(summaries: Summaries, key: str, xs: list[float], figure: str) -> list[Series]:
    return [
        Series(name, f"{it[figure]:.3f}", list(zip(xs, it[key], strict=True)))
        for name, it in _ranked(summaries, figure)
    ]


def _against_speed(summaries: Summaries, headline: Column) -> Plot:
    series = [
        Series(name, f"{rate:.0f} fps", [(rate, it[headline.key])])
        for name, it in _ranked(summaries, headline.key)
        if (rate := it.get("mean_ms") and 1000 / it["mean_ms"])
    ]
    powers = np.log10([it.points[0][0] for it in series] or [1])
    ticks = tuple(10.0**it for it in range(math.floor(powers.min()), math.floor(powers.max()) + 2))
    speed = Axis("frames a second", ticks, logarithmic=True)
    return Plot("Accuracy against speed", speed, Axis(headline.heading), series)

"""Scores and stories, filled into the template."""

from itertools import cycle, product
from pathlib import Path
from typing import Any

from stct_ros.evaluation.attributes import ATTRIBUTES
from stct_ros.evaluation.columns import columns_for
from stct_ros.evaluation.protocols import PROTOCOLS
from stct_ros.evaluation.report import plots
from stct_ros.evaluation.report.story import STEPS, Story

HEADLINES = ("auc", "accuracy", "found_again")
# Okabe and Ito's colours, which most colour-blind readers can tell apart, and two more.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#7f7f7f")
DASHES = ("none", "7 4", "2 3")


def render_report(scores: dict[str, Any], stories: list[Story]) -> str:
    import jinja2  # noqa: PLC0415 - the other commands do not need it

    summaries = scores["trackers"]
    columns = columns_for(summaries.values())
    headline = next((it for it in columns if it.key in HEADLINES), None)
    styles = {
        name: {"colour": colour, "dashes": dashes}
        for name, (dashes, colour) in zip(summaries, cycle(product(DASHES, COLOURS)))
    }
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html").render(
        scores=scores,
        summaries=summaries,
        protocol=PROTOCOLS[scores["protocol"]],
        columns=columns,
        headline=headline,
        styles=styles,
        plots=plots.plots_for(summaries, headline),
        plot_size=(plots.WIDTH, plots.HEIGHT),
        attributes=[
            (code, meaning, count)
            for code, meaning in ATTRIBUTES.items()
            if (count := sum(code in it.attributes for it in stories))
        ],
        stories=stories,
        steps=STEPS,
    )

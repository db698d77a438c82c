"""Train a tracker's network on photos. Run it again to resume."""

import argparse
import pkgutil
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from stct_ros.cli.diagnostics import print_warning
from stct_ros.cli.options import count
from stct_ros.trackers.device import limit_threads


class Recipe(NamedTuple):
    training: str  # by name, since it imports torch
    parameter: str  # the tracker's, which takes the file
    steps: int
    checkpoint_steps: int


RECIPES = {
    "stct_fast": Recipe("stct_ros.training.matcher:MatcherTraining", "matcher_file", 25000, 250),
    "cnn_pf": Recipe(
        "stct_ros.training.classifier:ClassifierTraining", "weights_file", 20000, 1000
    ),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tracker", choices=RECIPES)
    parser.add_argument(
        "photos",
        type=Path,
        metavar="DIR",
        help="stct_fast: a folder of photos and a folder of masks; cnn_pf: a folder for each class",
    )
    parser.add_argument("--out", type=Path, help="default: TRACKER.safetensors")
    parser.add_argument("--steps", type=count, help=_defaults("steps"))
    parser.add_argument(
        "--checkpoint-steps", type=count, help=f"between saves; {_defaults('checkpoint_steps')}"
    )
    parser.add_argument(
        "--workers", type=count, default=1, help="stct_fast: processes that make clips (1)"
    )
    parser.add_argument("--threads", type=count, help="CPU threads that learn (default: all)")
    parser.add_argument("--seed", type=int, default=0, help="default: %(default)s")
    parser.add_argument("--device", default="auto", help="auto (default), cpu or cuda[:N]")
    parser.add_argument("--weights-dir", default="", help="stct_fast: a folder from `stct weights`")


def run(options: argparse.Namespace) -> int:
    from stct_ros.training.run import Plan, Training  # noqa: PLC0415 - imports torch

    recipe = RECIPES[options.tracker]
    options.out = options.out or Path(f"{options.tracker}.safetensors")
    options.steps = options.steps or recipe.steps
    options.checkpoint_steps = options.checkpoint_steps or recipe.checkpoint_steps
    limit_threads(options.threads or 0)
    plan = Plan(**{name: getattr(options, name) for name in Plan.__dataclass_fields__})
    training: Training = pkgutil.resolve_name(recipe.training)(plan)
    print(f"{len(training.photos)} photos to train on, and {len(training.held_out)} held out")
    if training.step:
        print(f"Resuming after step {training.step} of {plan.steps}, from {plan.checkpoint}")
    if not training.is_resume_verified:
        print_warning(
            f"{plan.checkpoint} does not record its photos and seed, so they cannot be verified; "
            "if they differ from this run's, give another --out"
        )
    with tqdm(total=plan.steps, initial=training.step, unit="step", disable=None) as bar:
        losses = []
        for step, loss, score in training.run():
            losses.append(loss)
            bar.update()
            if score:
                bar.write(
                    f"step {step}, {training.seconds / 60:.0f} min: "
                    f"loss {sum(losses) / len(losses):.3f}; held out: {score}"
                )
                losses.clear()
    print(f"Set the parameter {options.tracker}.{recipe.parameter} to {plan.out.resolve()}")
    return 0


def _defaults(option: str) -> str:
    values = (f"{getattr(recipe, option)} for {name}" for name, recipe in RECIPES.items())
    return f"default: {', '.join(values)}"

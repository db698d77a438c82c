"""Options that several subcommands share."""

import argparse
import math

from stct_ros.media.frames import DEFAULT_FPS, WHOLE, Part
from stct_ros.trackers import DEFAULT_TRACKER, Box, tracker_names
from stct_ros.trackers.parameters import Value, unknown_parameter
from stct_ros.trackers.registry import default_parameters


def add_tracker_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--tracker",
        default=DEFAULT_TRACKER,
        choices=tracker_names(),
        metavar="NAME",
        help=f"%(choices)s (default: {DEFAULT_TRACKER})",
    )
    add_tracker_settings(parser)


def add_tracker_settings(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a parameter, such as seed=1 or nano.weights_dir=models; may be repeated",
    )
    parser.add_argument("--device", default="auto", help="auto (default), cpu or cuda[:N]")


def add_source_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--topic", help="a bag's image topic, if it has several")
    parser.add_argument(
        "--fps", type=rate, default=DEFAULT_FPS, help="rate of an image folder (default: 30)"
    )


def add_part_options(parser: argparse.ArgumentParser) -> None:
    for name, default in (("start", WHOLE.start), ("end", WHOLE.end)):
        parser.add_argument(
            f"--{name}",
            type=seconds,
            default=default,
            metavar="SECONDS",
            help=f"{name} this far into the recording, or at this stamp",
        )


def part(options: argparse.Namespace) -> Part:
    return Part(options.start, options.end)


def parameter_values(settings: list[str], trackers: list[str]) -> dict[str, dict[str, Value]]:
    """Each tracker's share of `--set`. A bare name goes to every tracker that has it."""
    specs = {tracker: default_parameters(tracker).specs() for tracker in trackers}
    values: dict[str, dict[str, Value]] = {tracker: {} for tracker in trackers}
    for setting in settings:
        full_name, equals, text = (it.strip() for it in setting.partition("="))
        if not equals:
            raise ValueError(f"--set takes NAME=VALUE, not {setting!r}")
        owner, _, name = full_name.rpartition(".")
        if owner and owner not in trackers:
            raise ValueError(f"--set {setting} is for {owner}, which --tracker does not name")
        chosen = [owner] if owner else trackers
        owners = [tracker for tracker in chosen if name in specs[tracker]]
        if not owners:
            raise unknown_parameter(name, sorted({key for it in chosen for key in specs[it]}))
        for tracker in owners:
            values[tracker][name] = specs[tracker][name].parsed(full_name, text)
    return values


def box(text: str) -> Box:
    try:
        return Box.parse(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def rate(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")
    return float(text)


def seconds(text: str) -> float:
    if not 0 <= float(text) < 1e10:
        raise argparse.ArgumentTypeError(f"{text!r} is not a time in seconds")
    return float(text)

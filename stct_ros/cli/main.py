"""Parses the command line, and turns expected failures into one line and an exit status."""

import argparse
import importlib
import signal
import sys
from contextlib import suppress

from stct_ros.media.outputs import check_standard_output
from stct_ros.media.signals import handle_termination_signals
from stct_ros.packages import describe_missing
from stct_ros.weights import WeightsError

SIGNAL_STATUS_OFFSET = 128  # As in a shell, the exit status after SIGINT is 130.
MODULES = {
    "track": "track",
    "eval": "evaluate",
    "bench": "bench",
    "frame": "frame",
    "train": "train",
    "weights": "weights",
    "doctor": "doctor",
    "demo": "demo",
    "demo follow": "demo_follow",
}


def main(arguments: list[str] | None = None) -> int:
    with handle_termination_signals():
        try:
            return _run_command(sys.argv[1:] if arguments is None else list(arguments))
        except (ValueError, OSError, WeightsError) as error:
            _print_diagnostic(f"error: {error}")
            return 1
        except ImportError as error:  # a colcon install brings no pip packages
            need = (
                describe_missing(error) or f"{error.name} ({error}); `stct doctor` says what to do"
            )
            _print_diagnostic(f"error: this needs the Python package {need}")
            return 1
        except KeyboardInterrupt as interrupt:
            _print_diagnostic("interrupted")
            return SIGNAL_STATUS_OFFSET + getattr(interrupt, "signal_number", signal.SIGINT)


def _run_command(arguments: list[str]) -> int:
    with check_standard_output():
        options = _parsed(arguments)
        return int(options.run(options))


def _print_diagnostic(message: str) -> None:
    with suppress(OSError):  # After SIGHUP, the terminal no longer exists.
        print(f"stct: {message}", file=sys.stderr)


def _parsed(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="stct", description="Follow one target through video.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    if " ".join(words[:2]) in MODULES:
        words[:2] = [" ".join(words[:2])]
    # Only the chosen command is imported, so that `doctor` runs where the others cannot.
    for name in [it for it in words[:1] if it in MODULES] or MODULES:
        module = importlib.import_module(f"stct_ros.cli.{MODULES[name]}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    while "--box" in words[:-1]:  # argparse would take a box such as -5,0,9,9 for an option
        at = words.index("--box")
        words[at : at + 2] = [f"--box={words[at + 1]}"]
    return parser.parse_args(words)

"""Warnings that several subcommands print."""

import sys


def print_warning(message: str) -> None:
    print(f"stct: warning: {message}", file=sys.stderr)


def warn_about_skipped_frames(read_errors: list[str]) -> None:
    """Print the count with the first error, and the last error, which names any truncation."""
    if read_errors:
        examples = "; ".join(dict.fromkeys((read_errors[0], read_errors[-1])))
        print_warning(f"{len(read_errors)} images were skipped; {examples}")

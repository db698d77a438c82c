"""Save the pretrained layers that the trackers need into a folder, for use without a network."""

import argparse
from pathlib import Path

from stct_ros.media.outputs import check_outputs, write_atomically
from stct_ros.weights import BACKBONES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, nargs="?", help="without one, only Hugging Face's cache is filled"
    )
    parser.add_argument(
        "--tracker",
        nargs="+",
        choices=list(BACKBONES),
        default=list(BACKBONES),
        help="default: all",
    )


def run(options: argparse.Namespace) -> int:
    if options.folder is not None:  # before any download
        check_outputs([], {options.folder / BACKBONES[name].file_name for name in options.tracker})
    for tracker in options.tracker:
        backbone = BACKBONES[tracker]
        if options.folder is None:
            backbone.fetch()
            print(f"{backbone.repository} is in Hugging Face's cache")
        else:
            path = options.folder / backbone.file_name
            write_atomically(path, backbone.serialize())
            print(f"{backbone.repository}: {path} ({path.stat().st_size / 1e6:.0f} MB)")
            print(f"Set the parameter {tracker}.weights_dir to {options.folder.resolve()}")
    return 0

"""Save one frame of a bag or video, to read the target's box from."""

import argparse
from pathlib import Path

import cv2

from stct_ros.cli import options as shared
from stct_ros.cli.diagnostics import print_warning, warn_about_skipped_frames
from stct_ros.media.drawing import annotate
from stct_ros.media.frames import FIRST_DATE, NANOSECONDS, BadImageError, Frame, Part, Shot
from stct_ros.media.outputs import check_outputs, report_write_errors, write_atomically
from stct_ros.media.sources import IMAGE_SUFFIXES, open_source
from stct_ros.trackers import Estimate, State
from stct_ros.trackers.contract import checked_target


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", help="a bag, a video, a folder of images, or a webcam's number")
    parser.add_argument(
        "--at",
        type=shared.seconds,
        default=0.0,
        metavar="SECONDS",
        help="the first frame this far into the recording, or at this stamp (default: 0)",
    )
    parser.add_argument("--out", type=Path, default=Path("frame.png"), help="default: frame.png")
    parser.add_argument("--box", type=shared.box, metavar="X,Y,W,H", help="draw it, to check it")
    shared.add_source_options(parser)


def run(options: argparse.Namespace) -> int:
    out, suffix = options.out, options.out.suffix.lower()
    check_outputs([Path(options.source)], [out], replaceable=[out])
    if suffix not in IMAGE_SUFFIXES:
        raise ValueError(f"the name {out} must end in {', '.join(sorted(IMAGE_SUFFIXES))}")
    (image, stamp), start = _read_frame(options)
    if options.box:
        image = annotate(image, Estimate(checked_target(image, options.box), 1.0, State.TRACKING))
    with report_write_errors(out, cv2.error):
        pixels = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if suffix == ".pgm" else image
        is_encoded, data = cv2.imencode(suffix, pixels)
        if not is_encoded:
            raise OSError(f"the image does not fit the format {suffix}")
    write_atomically(out, data.tobytes())
    print(f"{out} is the {image.shape[1]}x{image.shape[0]} frame with stamp {stamp:.6f}")
    print(f"To start on it: --start {start:.16g} --box {options.box or 'X,Y,W,H'}")
    return 0


def _read_frame(options: argparse.Namespace) -> tuple[Frame, float]:
    """Return the first decodable frame from `--at` on, and the `--start` that selects it."""
    errors: list[BadImageError] = []
    part = Part(options.at)
    source = open_source(options.source, options.fps, options.topic, part, on_damage=errors.append)
    start = options.at
    try:
        for index, shot in enumerate(source.shots):
            try:
                image = shot.read()
            except BadImageError as error:
                errors.append(error)
                continue
            if index:
                print_warning("the frame at --at cannot be decoded; the next one that can is saved")
                start = _compute_start(shot, options.source)
            return Frame(image, shot.stamp), start
    finally:
        warn_about_skipped_frames(list(dict.fromkeys(map(str, errors))))
    raise ValueError(f"{options.source} has no decodable image {part}")


def _compute_start(shot: Shot, source_name: str) -> float:
    """Return the value of `--start` that selects `shot`."""
    if shot.header is None or shot.stamp >= FIRST_DATE:
        return round(shot.stamp, 6)
    from stct_ros.media.bags import Bag  # noqa: PLC0415 - rosbags is slow to load

    with Bag(Path(source_name)) as bag:  # With simulated time, only an offset selects an image.
        return round((shot.header.recorded - bag.start) / NANOSECONDS, 6)

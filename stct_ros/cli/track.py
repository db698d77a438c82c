"""Follow one target through a bag, a video, an image folder or a webcam."""

import argparse
import os
import sqlite3
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing, nullcontext
from functools import partial
from pathlib import Path

from tqdm import tqdm

from stct_ros.cli import options as shared
from stct_ros.cli.diagnostics import warn_about_skipped_frames
from stct_ros.cli.tracker_inputs import list_parameter_files
from stct_ros.evaluation.entrants import Entrant
from stct_ros.media.drawing import annotate
from stct_ros.media.frames import BadImageError, Shot
from stct_ros.media.outputs import check_outputs, is_stream, report_write_errors, restore_on_error
from stct_ros.media.signals import defer_termination_signals
from stct_ros.media.sources import open_source
from stct_ros.media.writers import TrackWriter, VideoWriter, is_track_csv
from stct_ros.trackers import Estimate, State
from stct_ros.trackers.device import limit_threads
from stct_ros.trackers.memory import reuse_large_blocks

BAG_FILE_SUFFIXES = (".mcap", ".db3")

WriteResult = Callable[[int, Shot, Estimate], None]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", help="a bag, a video, a folder of images, or a webcam's number")
    parser.add_argument(
        "--box",
        type=shared.box,
        required=True,
        metavar="X,Y,W,H",
        help="the target in the first frame: 0-based pixels, top-left corner",
    )
    parser.add_argument(
        "--out",
        metavar="FILE",
        help="FILE.csv, or a bag of detections: FILE.mcap, FILE.db3 or FOLDER/ "
        "(default: CSV on standard output)",
    )
    parser.add_argument("--video", type=Path, metavar="FILE.mp4", help="save an annotated video")
    parser.add_argument(
        "--threads", type=shared.count, default=0, help="CPU threads (default: all)"
    )
    shared.add_source_options(parser)
    shared.add_part_options(parser)
    shared.add_tracker_options(parser)


def run(options: argparse.Namespace) -> int:
    output_path = Path(options.out) if options.out else None
    is_bag_directory = bool(options.out) and options.out.endswith(("/", os.sep))
    values = shared.parameter_values(options.set, [options.tracker])[options.tracker]
    _check_track_outputs(options, output_path, is_bag_directory=is_bag_directory)
    limit_threads(options.threads)  # for the video's decoder
    source = open_source(options.source, options.fps, options.topic, shared.part(options))
    video = VideoWriter(options.video, source.fps) if options.video else None
    reuse_large_blocks()
    tracker = Entrant("", options.tracker, values, options.device, options.threads).create()
    first = next(source.shots)
    try:
        image = first.read()
    except BadImageError as error:
        raise ValueError(f"{error}; choose another first frame with --start") from error
    estimate = tracker.init(image, options.box, first.stamp)

    states: Counter[State] = Counter()
    read_errors: list[str] = []
    # A write to a pipe can block without limit, so a signal must be able to interrupt it.
    is_piped = output_path is None or is_stream(output_path)
    keep_outputs_consistent = nullcontext if is_piped else defer_termination_signals
    with ExitStack() as stack:
        with keep_outputs_consistent():
            for path in filter(None, (output_path, options.video)):
                stack.enter_context(restore_on_error(path))
            if video:
                stack.enter_context(closing(video))
            write_result = _open_result_writer(output_path, stack, is_directory=is_bag_directory)
        # Rows on the terminal show the progress.
        hidden = True if not options.out and sys.stdout.isatty() else None
        progress = stack.enter_context(tqdm(total=source.count, unit="frame", disable=hidden))

        def record(shot: Shot) -> None:
            with keep_outputs_consistent():
                write_result(states.total(), shot, estimate)
                if video:
                    video.write(annotate(image, estimate, options.tracker))
            states[estimate.state] += 1
            progress.update()

        record(first)
        for shot in source.shots:
            try:
                image = shot.read()
                estimate = tracker.update(image, shot.stamp)
            except BadImageError as error:
                read_errors.append(str(error))
                estimate = estimate.unseen()
            record(shot)
        with defer_termination_signals():
            stack.close()

    shares = ", ".join(f"{states[state]} {state.name}" for state in State)
    print(f"{states.total()} frames: {shares}", file=sys.stderr)
    warn_about_skipped_frames(read_errors)
    # A video reports its own truncation. A bag has only the count in its metadata.
    if first.header and source.count and states.total() < 0.99 * source.count - 1:
        print(
            f"stct: warning: the source claims {source.count} frames; is it cut off?",
            file=sys.stderr,
        )
    return 0


def _check_track_outputs(
    options: argparse.Namespace, output_path: Path | None, *, is_bag_directory: bool
) -> None:
    files = [options.video] if options.video else []
    directories, replaceable = [], list(files)
    if output_path and is_bag_directory:
        directories.append(output_path)
    elif output_path:
        files.append(output_path)
        replaceable += [output_path] if is_track_csv(output_path) else []
    inputs = [Path(options.source), *list_parameter_files(options.set)]
    check_outputs(inputs, files, directories, replaceable=replaceable)
    if output_path and output_path.suffix.lower() == ".bag" and not is_bag_directory:
        raise ValueError(f"ROS 1 bags are not written; try {output_path.with_suffix('.mcap')}")
    if output_path and _is_bag(output_path, is_directory=is_bag_directory) and output_path.exists():
        raise ValueError(f"{output_path} exists, and a bag is never overwritten")


def _is_bag(path: Path, *, is_directory: bool) -> bool:
    return is_directory or path.suffix.lower() in BAG_FILE_SUFFIXES


def _open_result_writer(path: Path | None, stack: ExitStack, *, is_directory: bool) -> WriteResult:
    if path is None or not _is_bag(path, is_directory=is_directory):
        return stack.enter_context(closing(TrackWriter(path))).write
    from stct_ros.media.bag_detections import DetectionWriter  # noqa: PLC0415 - slow to load

    # Characters that the bag's metadata cannot encode raise UnicodeError.
    report_errors = partial(report_write_errors, path, sqlite3.Error, UnicodeError)
    with report_errors():
        writer = DetectionWriter(path, folder=is_directory)

    def write_result(index: int, shot: Shot, estimate: Estimate) -> None:
        with report_errors():
            writer.write(index, shot, estimate)

    @stack.callback
    def close_bag() -> None:
        with defer_termination_signals(), report_errors():
            writer.close()

    return write_result

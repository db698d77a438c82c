"""Play a video into the ROS 2 node, and save what it reports. `demo follow` drives a robot."""

import argparse
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from stct_ros.cli import options as shared
from stct_ros.cli.diagnostics import warn_about_skipped_frames
from stct_ros.cli.tracker_inputs import list_parameter_files
from stct_ros.demo import clip
from stct_ros.media.drawing import annotate
from stct_ros.media.frames import BadImageError, Frame, Source
from stct_ros.media.outputs import check_outputs, restore_on_error
from stct_ros.media.sources import open_source
from stct_ros.media.writers import VideoWriter
from stct_ros.packages import describe_missing
from stct_ros.ros.settings import choosing
from stct_ros.trackers import State, create_tracker
from stct_ros.trackers.parameters import Value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", nargs="?", help="your own video or image folder; needs --box")
    parser.add_argument(
        "--box", type=shared.box, metavar="X,Y,W,H", help="the target in its first frame"
    )
    parser.add_argument(
        "--video",
        type=Path,
        default=Path("demo.mp4"),
        help="the annotated video (default: demo.mp4)",
    )
    shared.add_tracker_options(parser)


def run(options: argparse.Namespace) -> int:
    if options.source and not options.box:
        raise ValueError("your own video needs --box X,Y,W,H: the target in its first frame")
    inputs = list_parameter_files(options.set) + ([Path(options.source)] if options.source else [])
    check_outputs(inputs, [options.video], replaceable=[options.video])
    with needing_ros():
        from stct_ros.ros.demo_player import play  # noqa: PLC0415
    source = open_source(options.source) if options.source else clip.open_clip()
    parameters = node_parameters(options)

    print(f"Starting the node with {options.tracker}, and setting the target through its service")
    state, frames, detections = None, 0, 0
    read_errors: list[str] = []
    decodable_frames = _read_decodable_frames(source, read_errors)
    with (
        restore_on_error(options.video),
        closing(VideoWriter(options.video, source.fps)) as video,
        closing(play(decodable_frames, options.box or clip.BOX, parameters)) as answers,
    ):
        for frame, estimate in answers:
            if estimate.state is not state:
                state = estimate.state
                box = ",".join(f"{value:.0f}" for value in estimate.box)
                print(
                    f"frame {frames:4}  {state.name:9}  {estimate.confidence:.2f}  box {box}",
                    flush=True,
                )
            video.write(annotate(frame.image, estimate, options.tracker))
            frames += 1
            detections += state is State.TRACKING
    print(f"{detections} detections in {frames} frames. The annotated video is {options.video}")
    warn_about_skipped_frames(read_errors)
    return 0


def _read_decodable_frames(source: Source, read_errors: list[str]) -> Iterator[Frame]:
    """Append an error for each skipped frame. The first frame, which the box is in, must decode."""
    for index, shot in enumerate(source.shots):
        try:
            image = shot.read()
        except BadImageError as error:
            if index == 0:
                raise
            read_errors.append(str(error))
        else:
            yield Frame(image, shot.stamp)


@contextmanager
def needing_ros() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        if describe_missing(error):
            raise
        raise ValueError(
            f"this needs ROS 2 ({error}); source it, or use `./run` in a checkout"
        ) from error


def node_parameters(options: argparse.Namespace) -> dict[str, Value]:
    values = shared.parameter_values(options.set, [options.tracker])[options.tracker]
    # Any download happens here, where its progress shows and no time-out runs.
    create_tracker(options.tracker, options.device, **values)
    return choosing(options.tracker, options.device, values)

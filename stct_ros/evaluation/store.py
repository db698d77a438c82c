"""Each finished trial on disk, so that a run can resume."""

import json
from pathlib import Path

import numpy as np

from stct_ros.evaluation.pictures import opened
from stct_ros.evaluation.tracks import Track
from stct_ros.evaluation.trials import Trial
from stct_ros.media.outputs import write_atomically
from stct_ros.trackers import State

FORMAT_VERSION = 1


def load_track(path: Path, frame_count: int | None = None) -> Track | None:
    """Return None if the file is missing, damaged, or not a track of `frame_count` frames."""
    try:
        track = Track(**json.loads(path.read_bytes())["track"])
        return track if _is_valid_track(track, frame_count or len(track.boxes)) else None
    except (
        FileNotFoundError,
        NotADirectoryError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
    ):
        return None


def save_track(path: Path, trial: Trial, track: Track) -> None:
    record = {
        "format_version": FORMAT_VERSION,
        "sequence": trial.sequence.name,
        "protocol": trial.protocol,
        "first_frame": trial.span.start,
        "track": vars(track),
    }
    write_atomically(path, json.dumps(record, allow_nan=False) + "\n")


def _is_valid_track(track: Track, frame_count: int) -> bool:
    frame_lists = track.starts, track.skipped, track.failures
    return (
        _is_finite_array(track.boxes, (frame_count, 4))
        and _is_finite_array(track.confidences, (frame_count,))
        and _is_finite_array(track.seconds, (frame_count,))
        and _is_finite_array(track.size, (2,))
        and all(isinstance(values, list) for values in (track.states, *frame_lists))
        and len(track.states) == frame_count
        and set(track.states) <= State.__members__.keys()
        and all(
            type(frame) is int and 0 <= frame < frame_count
            for frames in frame_lists
            for frame in frames
        )
        and type(track.bad_frames) is int
        and isinstance(track.machine, str)
        and all(map(opened, track.pictures.values()))
    )


def _is_finite_array(values: object, shape: tuple[int, ...]) -> bool:
    array = np.array(values)
    return array.shape == shape and array.dtype.kind in "if" and bool(np.isfinite(array).all())

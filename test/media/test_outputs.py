import os
import re
import resource
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

from stct_ros.media.outputs import (
    OutputConflictError,
    OutputWriteError,
    check_outputs,
    restore_on_error,
    write_atomically,
)
from stct_ros.media.signals import (
    TerminationSignal,
    defer_termination_signals,
    handle_termination_signals,
)

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


@pytest.fixture(autouse=True)
def recordings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = "a.mp4 frames/1.png frames/truth.csv otb/img/1.png bag/metadata.yaml bag/bag_0.mcap"
    for path in map(Path, names.split()):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("input")
    Path("symbolic.mp4").symlink_to("a.mp4")
    Path("alias").symlink_to("frames")
    Path("dangling.csv").symlink_to("frames/2.png")
    Path("linked_frames").mkdir()
    Path("linked_frames/1.png").symlink_to("../frames/1.png")
    os.link("a.mp4", "hard.mp4")
    os.link("frames/1.png", "hard.png")


@pytest.fixture
def signal_handlers():
    original_handlers = {number: signal.signal(number, signal.SIG_DFL) for number in SIGNALS}
    yield
    for number, handler in original_handlers.items():
        signal.signal(number, handler)


@contextmanager
def limit_file_size(byte_count):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (byte_count, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(
    ("source", "outputs"),
    [
        ("a.mp4", "a.mp4"),
        ("a.mp4", "symbolic.mp4"),
        ("a.mp4", "hard.mp4"),
        ("a.mp4", "missing/../a.mp4"),
        (".", "a.mp4"),
        ("frames", "hard.png"),
        ("frames", "alias/2.png"),
        ("frames", "dangling.csv"),
        ("frames", "frames/out.mp4"),
        ("frames", "frames/truth.csv"),
        ("frames", "frames/img/out.csv"),
        ("linked_frames", "frames/1.png"),
        ("otb", "otb/img/2.png"),
        ("bag", "bag/detections.mcap"),
        ("bag/bag_0.mcap", "bag/metadata.yaml"),
        ("bag/metadata.yaml", "bag/bag_0.mcap"),
        ("a.mp4", "new.mp4 frames/../new.mp4"),
        ("a.mp4", "hard.png frames/1.png"),
        ("a.mp4", "new new/out.mp4"),
    ],
)
def test_conflicting_output_is_refused(source, outputs):
    with pytest.raises(OutputConflictError):
        check_outputs([Path(source)], map(Path, outputs.split()))


@pytest.mark.parametrize(
    ("source", "outputs"),
    [
        ("a.mp4", "a.csv b.mp4 frame.png hard.png"),
        ("frames", "frames/track.csv frames/out/a.mp4 frames/out.mcap"),
        ("bag", "bag/frame.png bag/out.mp4"),
        ("0", "/dev/null /dev/null"),
    ],
)
def test_ordinary_output_is_accepted(source, outputs):
    check_outputs([Path(source)], map(Path, outputs.split()), [Path("results")])


def test_output_directory_may_not_contain_an_input():
    with pytest.raises(OutputConflictError, match="contains the source"):
        check_outputs([Path("otb/img")], [], [Path("otb")])


@pytest.mark.parametrize("output", ["frames", "a.mp4/out.csv", "x" * 300])
def test_unwritable_output_is_named_in_advance(output):
    with pytest.raises(OutputWriteError, match=re.escape(f"cannot write {output}")):
        check_outputs([], [Path(output)])


def test_read_only_directory_is_named_in_advance(monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # Permissions do not restrict root.

    with pytest.raises(OutputWriteError, match=r"frames/a\.csv: .*frames is read-only"):
        check_outputs([], [Path("frames/a.csv")])


def test_atomic_write_follows_a_link_and_keeps_permissions():
    Path("a.mp4").chmod(0o640)

    write_atomically(Path("symbolic.mp4"), "new")

    assert (Path("a.mp4").read_text(), Path("a.mp4").stat().st_mode & 0o777) == ("new", 0o640)


def test_failed_atomic_write_keeps_the_old_file_and_no_other():
    with pytest.raises(OutputWriteError, match=r"truth\.csv: File too large"), limit_file_size(99):
        write_atomically(Path("frames/truth.csv"), bytes(100))

    assert [path.read_text() for path in Path("frames").iterdir()] == ["input"] * 2


@pytest.mark.parametrize(("error", "expected"), [(ValueError, "input"), (KeyboardInterrupt, "new")])
def test_old_file_is_restored_after_an_error_but_not_an_interrupt(error, expected):
    path = Path("otb/img/1.png")
    with pytest.raises(error), restore_on_error(path):  # noqa: PT012
        path.write_text("new")
        raise error

    assert [path.read_text() for path in path.parent.iterdir()] == [expected]


@pytest.mark.usefixtures("signal_handlers")
@pytest.mark.parametrize("signal_number", SIGNALS)
def test_signal_is_deferred_and_later_ones_do_not_abort_cleanup(signal_number):
    steps = []
    with pytest.raises(TerminationSignal) as raised, handle_termination_signals():  # noqa: PT012
        try:
            with defer_termination_signals():
                signal.raise_signal(signal_number)
                steps.append("write")
            steps.append("next frame")
        finally:
            for number in SIGNALS:
                signal.raise_signal(number)
            steps.append("cleanup")

    assert (steps, raised.value.signal_number) == (["write", "cleanup"], signal_number)


@pytest.mark.usefixtures("signal_handlers")
def test_ignored_sighup_stays_ignored_and_handlers_are_restored():
    signal.signal(signal.SIGHUP, signal.SIG_IGN)

    with handle_termination_signals():
        assert signal.getsignal(signal.SIGHUP) == signal.SIG_IGN

    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL

"""Output protection: a check against the inputs, atomic writes, and errors that name the file.

A command calls `check_outputs` before it writes anything. `cli.main` turns every termination
signal into a KeyboardInterrupt with `media.signals`, so `with` blocks finalize the outputs.
"""

# ruff: noqa: PLC0415 - `stct doctor` loads this module where OpenCV is missing

from __future__ import annotations

import io
import os
import shutil
import sys
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from itertools import combinations
from pathlib import Path
from typing import Any, TextIO, cast

from stct_ros.media.signals import defer_termination_signals

STANDARD_OUTPUT = "standard output"
BAG_SUFFIXES = {".bag", ".db3", ".mcap", ".zstd"}
BACKUP_NAME_LENGTH = 48  # In characters; the whole name must fit in 255 bytes.


class OutputConflictError(ValueError):
    """An output would overwrite or alter an input or another output. Nothing was written."""


class OutputWriteError(OSError):
    """An output could not be written completely. The message names it."""


def check_outputs(
    inputs: Iterable[Path],
    output_files: Iterable[Path],
    output_directories: Iterable[Path] = (),
    *,
    replaceable: Collection[Path] = (),
) -> None:
    """Raise OutputConflictError or OutputWriteError unless every output is safe to write.

    Paths are compared after resolving symbolic links and `..`, and files by inode.

    - `inputs` are files and recordings: videos, bags, and image or sequence directories.
      Those that do not exist are ignored.
    - `output_directories` are those in which the command may replace any file, so none may
      contain an input or another output. For a directory that the user may share with inputs,
      pass the files and subdirectories that are written in it instead.
    - Directly inside an input directory, an output may not have a name that would later be read
      as part of the recording, and may replace an existing file only if it is in `replaceable`.
    """
    files, directories = list(output_files), list(output_directories)
    outputs = files + directories
    input_files, input_directories = _expand_inputs(inputs)
    _check_collisions(outputs)
    if existing_files := {
        _get_inode(path): path for path in files if _resolve_path(path).is_file()
    }:
        for input_file in input_files:
            if input_file.exists() and (output := existing_files.get(_get_inode(input_file))):
                raise OutputConflictError(
                    f"writing {output} would overwrite the source {input_file}"
                )
    for output in outputs:
        for directory, suffixes in input_directories.items():
            _check_directory_entry(output, directory, suffixes, replaceable=output in replaceable)
    for directory in filter(Path.is_dir, map(_resolve_path, directories)):
        for input_path in (*input_directories, *input_files):
            if _resolve_path(input_path).is_relative_to(directory):
                raise OutputConflictError(
                    f"the output directory {directory} contains the source {input_path}, "
                    "which it could overwrite"
                )
    for output in outputs:
        _check_writable(output, is_directory=output in directories)


def write_atomically(path: Path, data: bytes | str) -> None:
    """Replace `path` with `data`, or leave it unchanged and raise OutputWriteError.

    Text is encoded as UTF-8. Parent directories are created, a symbolic link is followed, and an
    existing file keeps its permissions. A device or a pipe is written directly.
    """
    content = data.encode(errors="backslashreplace") if isinstance(data, str) else data
    with report_write_errors(path):
        if is_stream(path):
            path.write_bytes(content)
            return
        target = _resolve_path(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary_path = target.with_name(f".{uuid.uuid4().hex}.partial")
        with defer_termination_signals():
            try:
                with temporary_path.open("xb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
                with suppress(OSError):  # The target may be new, or on a file system without modes.
                    shutil.copymode(target, temporary_path)
                temporary_path.replace(target)
            finally:
                temporary_path.unlink(missing_ok=True)


@contextmanager
def restore_on_error(path: Path) -> Iterator[None]:
    """Keep the existing file at `path` while the block writes a new one incrementally.

    The old file is restored if the block raises an Exception or writes nothing. After a
    KeyboardInterrupt the new file is kept, since its writer has finalized it.
    """
    target = _resolve_path(path)
    backup_path = target.with_name(f".{target.name[:BACKUP_NAME_LENGTH]}.{uuid.uuid4().hex}.old")
    has_failed = False
    try:
        if target.is_file():
            with report_write_errors(path):
                target.rename(backup_path)
        yield
    except Exception:
        has_failed = True
        raise
    finally:
        with defer_termination_signals(), report_write_errors(path):
            if backup_path.exists() and (has_failed or not target.exists()):
                backup_path.replace(target)
            elif backup_path.exists():
                with suppress(OSError):  # The file system may have no modes.
                    shutil.copymode(backup_path, target)
                backup_path.unlink()


@contextmanager
def report_write_errors(name: Path | str, *library_errors: type[Exception]) -> Iterator[None]:
    """Convert an OSError, or one of `library_errors`, to an OutputWriteError about `name`."""
    error_types: tuple[type[Exception], ...] = (OSError, *library_errors)
    try:
        yield
    except OutputWriteError:
        raise
    except error_types as error:
        reason = getattr(error, "strerror", None) or error
        raise OutputWriteError(f"cannot write {name}: {reason}") from error


@contextmanager
def check_standard_output() -> Iterator[None]:
    """Raise OutputWriteError for text that the block cannot write to standard output."""
    if sys.stdout is None:  # The descriptor is closed, and `print` discards its text.
        yield
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        # File names need not be valid in the locale's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    stream = _CheckedStream(sys.stdout)
    with redirect_stdout(cast("TextIO", stream)):
        try:
            yield
        finally:
            stream.flush()


class _CheckedStream:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with report_write_errors(STANDARD_OUTPUT):
            return self._stream.write(text)

    def flush(self) -> None:
        with report_write_errors(STANDARD_OUTPUT):
            try:
                self._stream.flush()
            except OSError:
                # The interpreter flushes again at exit, and would print that exception.
                os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
                raise


def is_stream(path: Path) -> bool:
    """Return whether `path` is a device or a pipe, which has no content to replace."""
    return path.is_char_device() or path.is_fifo()


def _resolve_path(path: Path) -> Path:
    # Path.resolve raises RuntimeError for a symbolic link loop before Python 3.13.
    return Path(os.path.realpath(path))


def _get_inode(path: Path) -> tuple[int, int]:
    status = _resolve_path(path).stat()
    return status.st_dev, status.st_ino


def _is_same_path(first: Path, second: Path) -> bool:
    first, second = _resolve_path(first), _resolve_path(second)
    return first == second or (first.exists() and second.exists() and first.samefile(second))


def _expand_inputs(inputs: Iterable[Path]) -> tuple[list[Path], dict[Path, set[str]]]:
    """Return the input files, and each input directory with the suffixes that are read in it."""
    from stct_ros.media.bag_files import METADATA, is_bag
    from stct_ros.media.sources import IMAGE_FOLDERS, IMAGE_SUFFIXES, VIDEO_SUFFIXES

    files: list[Path] = []
    directories: dict[Path, set[str]] = {}
    frame_suffixes = IMAGE_SUFFIXES | VIDEO_SUFFIXES
    for path in dict.fromkeys(inputs):
        if path.is_dir() and (path / METADATA).exists():
            directories[path] = BAG_SUFFIXES
        elif path.is_dir():
            directories[path] = frame_suffixes | BAG_SUFFIXES if is_bag(path) else frame_suffixes
            directories |= {path / name: frame_suffixes for name in IMAGE_FOLDERS}
        elif path.exists():
            files.append(path)
            if is_bag(path) and path.with_name(METADATA).exists():
                directories[path.parent] = BAG_SUFFIXES
    for directory in filter(Path.is_dir, directories):
        files += [
            path
            for path in directory.iterdir()
            if path.suffix.lower() in directories[directory] or path.name == METADATA
        ]
    return files, directories


def _check_collisions(outputs: list[Path]) -> None:
    for first, second in combinations(outputs, 2):
        is_nested = _resolve_path(first) in _resolve_path(second).parents
        is_nested |= _resolve_path(second) in _resolve_path(first).parents
        if is_nested or (_is_same_path(first, second) and not first.is_char_device()):
            raise OutputConflictError(f"writing {second} would overwrite another output, {first}")


def _check_directory_entry(
    output: Path, directory: Path, suffixes: set[str], *, replaceable: bool
) -> None:
    target = _resolve_path(output)
    # A new `img` subdirectory would take precedence over the frames beside it.
    if not directory.exists() and target.is_relative_to(_resolve_path(directory)):
        raise OutputConflictError(
            f"{directory} would count as the source's frames; save {output} elsewhere"
        )
    if not _is_same_path(target.parent, directory):
        return
    if target.suffix.lower() in suffixes:
        raise OutputConflictError(
            f"{output} would count as part of the source {directory}; save it elsewhere"
        )
    if target.is_file() and not replaceable:
        raise OutputConflictError(
            f"writing {output} would overwrite a file in the source {directory}; save it elsewhere"
        )


def _check_writable(output: Path, *, is_directory: bool) -> None:
    if is_stream(output):
        return
    target = _resolve_path(output)
    with report_write_errors(output):
        with suppress(FileNotFoundError):  # Other errors: a name that is too long, or a link loop.
            target.stat()
        existing_path = next(path for path in (target, *target.parents) if path.exists())
        if existing_path.is_dir() != (is_directory or existing_path != target):
            kind = "a directory" if existing_path.is_dir() else "not a directory"
            raise OSError(f"{existing_path} is {kind}")
        if not os.access(existing_path, os.W_OK):
            raise OSError(f"{existing_path} is read-only")

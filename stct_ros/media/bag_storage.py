"""Opens one storage file of a bag, and distinguishes damage from an unsupported format."""

import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rosbags import rosbag1, rosbag2

from stct_ros.media.bag_files import UnsupportedBagError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # A CDR message starts with a zero.
MCAP_MAGIC = b"\x89MCAP0\r\n"
MCAP_PROFILE_OFFSET = 17  # after the magic, the header's opcode and its length
FORMAT_NAMES = {
    ZSTD_MAGIC: "zstd",
    MCAP_MAGIC: "mcap",
    b"SQLite format 3\0": "sqlite3",
    b"#ROSBAG V": "ROS 1 bag",
    b"\x1f\x8b": "gzip",
    b"BZh": "bzip2",
    b"\xfd7zXZ\0": "xz",
    b"\x04\x22\x4d\x18": "lz4",
    b"PK\x03\x04": "zip",
    b"7z\xbc\xaf\x27\x1c": "7z",
}
STORAGE_SUFFIXES = {"mcap": ".mcap", "sqlite3": ".db3", "ROS 1 bag": ".bag"}
REPAIR_COMMANDS = {
    ".mcap": "mcap recover",
    ".bag": "rosbag reindex",
    ".active": "rosbag reindex",
    ".db3": "sqlite3 FILE .recover",
}
# rosbags has one exception type for every cause, and puts a database's path into a URI unescaped.
UNSUPPORTED_FEATURE_MESSAGE = re.compile(r"is not supported\.$|^Unsupported ")
URI_UNSAFE_CHARACTER = re.compile(r"[?#%\udc80-\udcff]")

Reader = rosbag1.Reader | rosbag2.Reader


class DamagedBagError(ValueError):
    """A storage file is empty, truncated or corrupt."""


def open_storage(file: Path, stack: ExitStack) -> Reader:
    """Open `file` until `stack` closes. Raises DamagedBagError or UnsupportedBagError."""
    with report_read_errors(file):
        path = _decompress_file(file, stack) if _identify_format(file) == "zstd" else file
        format_name = _identify_format(path)
        if format_name is None:
            raise ValueError("it has no bag header" if path.stat().st_size else "it is empty")
        if format_name not in STORAGE_SUFFIXES:
            raise UnsupportedBagError(
                f"{file} is compressed with {format_name}, which is not supported; decompress it"
            )
        suffix = STORAGE_SUFFIXES[format_name]
        if suffix == ".bag":
            return stack.enter_context(rosbag1.Reader(path))
        if suffix == ".mcap":
            _validate_mcap_profile(path, file)
        if path.suffix != suffix or URI_UNSAFE_CHARACTER.search(str(path)):
            link = _create_temporary_directory(stack) / f"storage{suffix}"
            link.symlink_to(path.absolute())
            path = link
        return stack.enter_context(rosbag2.Reader(path))


@contextmanager
def report_read_errors(file: Path) -> Iterator[None]:
    """Convert the errors of rosbags, sqlite, zstd, lz4 and struct to ones that name `file`."""
    try:
        yield
    except UnsupportedBagError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno:  # such as a full TMPDIR, which is no damage
            raise OSError(f"cannot read the bag {file}: {error}") from error
        if UNSUPPORTED_FEATURE_MESSAGE.search(str(error)):
            raise UnsupportedBagError(f"cannot read the bag {file}: {error}") from error
        command = REPAIR_COMMANDS.get(file.suffix)
        advice = f"; if it was cut off, try `{command}`" if command else ""
        reason = str(error) or repr(error)
        raise DamagedBagError(f"cannot read the bag {file} ({reason}){advice}") from error


def _identify_format(path: Path) -> str | None:
    with path.open("rb") as file:
        prefix = file.read(max(map(len, FORMAT_NAMES)))
    return next((name for magic, name in FORMAT_NAMES.items() if prefix.startswith(magic)), None)


def _validate_mcap_profile(path: Path, original_path: Path) -> None:
    with path.open("rb") as file:
        file.seek(MCAP_PROFILE_OFFSET)
        profile = file.read(min(int.from_bytes(file.read(4), "little"), 64))
        file.seek(-len(MCAP_MAGIC), 2)
        is_complete = file.tell() > 0 and file.read() == MCAP_MAGIC
    if not is_complete:
        raise ValueError("it has no MCAP footer")
    if profile != b"ros2":
        raise UnsupportedBagError(
            f"{original_path} is an MCAP file with the profile "
            f"{profile.decode(errors='replace')!r}, which is not supported; only 'ros2' is"
        )


def _decompress_file(file: Path, stack: ExitStack) -> Path:
    path = _create_temporary_directory(stack) / file.stem  # Every reader needs to seek.
    with zstd.open(file) as compressed_file, path.open("wb") as output_file:
        shutil.copyfileobj(compressed_file, output_file)
    return path


def _create_temporary_directory(stack: ExitStack) -> Path:
    return Path(stack.enter_context(tempfile.TemporaryDirectory()))

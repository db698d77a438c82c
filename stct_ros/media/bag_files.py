"""Which files make up a bag."""

import re
from itertools import pairwise
from pathlib import Path

STORAGE = re.compile(
    r"(?P<base>(?P<stem>[^.].*?)\.(mcap|db3|bag))(\.(active|zstd?|7z|bz2|gz|lz4|xz|zip))?",
    re.IGNORECASE | re.DOTALL,
)
SPLIT_NAMES = (
    re.compile(r"(\d+)_.*\d{4}_\d\d_\d\d-\d\d_\d\d_\d\d"),  # from Lyrical on
    re.compile(r".*_(\d+)"),
)
METADATA = "metadata.yaml"
METADATA_KEY = "rosbag2_bagfile_information"
SUPPORTED_METADATA_VALUES = {
    "storage_identifier": ("mcap", "sqlite3", "rosbag_v2"),
    "compression_format": ("zstd",),
}


class UnsupportedBagError(ValueError):
    """The bag may be intact, but has a format that is not read. The message names the format."""


def is_bag(path: Path) -> bool:
    if not path.is_dir():
        return path.is_file() and (path.name == METADATA or bool(STORAGE.fullmatch(path.name)))
    return any(STORAGE.fullmatch(file.name) and file.is_file() for file in path.iterdir()) or (
        (path / METADATA).is_file() and METADATA_KEY.encode() in (path / METADATA).read_bytes()
    )


def has_metadata(directory: Path) -> bool:
    """Return False also for the empty file that a power loss can leave."""
    return (directory / METADATA).is_file() and (directory / METADATA).stat().st_size > 0


def storage_files(path: Path) -> list[Path]:
    """Return a bag's files in order. An interrupted recorder leaves no metadata; none is needed."""
    directory = path.parent if path.name == METADATA else path
    if not directory.is_dir():
        return [path]
    if has_metadata(directory):
        return _read_listed_files(directory)
    # An uncompressed file sorts first, and is preferred to its possibly incomplete compressed copy.
    splits: dict[str, tuple[int, Path]] = {}
    for file in sorted(directory.iterdir()):
        if (match := STORAGE.fullmatch(file.name)) and file.is_file():
            splits.setdefault(match["base"], (_parse_split_index(match["stem"]), file))
    indices = sorted(index for index, _ in splits.values())
    if len(indices) > 1 and (indices[0] < 0 or {b - a for a, b in pairwise(indices)} != {1}):
        names = ", ".join(file.name for _, file in splits.values())
        raise ValueError(f"{directory} holds several bags; name one of {names}")
    return [file for _, file in sorted(splits.values())]


def _parse_split_index(stem: str) -> int:
    """Return -1 for a name without an index."""
    matches = (pattern.fullmatch(stem) for pattern in SPLIT_NAMES)
    return next((int(match[1]) for match in matches if match), -1)


def _read_listed_files(directory: Path) -> list[Path]:
    import yaml  # noqa: PLC0415 - only bags need it

    path = directory / METADATA
    try:
        metadata = yaml.load(path.read_bytes(), yaml.BaseLoader)[METADATA_KEY]
        if not isinstance(names := metadata["relative_file_paths"], list):
            raise TypeError("relative_file_paths is not a list")
        files = [directory / Path(name).name for name in names]
    except (yaml.YAMLError, LookupError, TypeError) as error:
        reason = (
            f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        )
        raise ValueError(f"{path} is damaged ({reason}); the bag can be read without it") from error
    for key, supported_values in SUPPORTED_METADATA_VALUES.items():
        if str(metadata.get(key, "")).lower() not in ("", "null", "~", *supported_values):
            raise UnsupportedBagError(
                f"the bag {directory} has the {key} {metadata[key]}, which is not supported; "
                f"convert it to {supported_values[0]} with `ros2 bag convert`"
            )
    if missing_names := [file.name for file in files if not file.is_file()]:
        raise ValueError(f"the bag {directory} lacks its files {', '.join(missing_names)}")
    return files

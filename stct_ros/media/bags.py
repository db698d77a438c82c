"""Messages from rosbag2 and ROS 1 bags, as a stream, without ROS."""

from __future__ import annotations

import itertools
import sys
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

from rosbags import rosbag1
from rosbags.interfaces import MessageDefinitionFormat
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from stct_ros.media.bag_files import UnsupportedBagError, has_metadata, storage_files
from stct_ros.media.bag_storage import (
    ZSTD_MAGIC,
    DamagedBagError,
    open_storage,
    report_read_errors,
)
from stct_ros.media.frames import NANOSECONDS
from stct_ros.media.vision_types import VISION_TYPES

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_SPLIT_GAP = 10 * NANOSECONDS


class Bag:
    """Each storage file is opened by itself.

    rosbags' folder reader gives no messages, and no error, for a topic whose QoS is spelt
    differently in the metadata.

    Damaged files at the end of a split bag, which a power loss leaves, are listed in `warnings`.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._files: dict[Any, Path] = {}  # by reader, in recording order
        errors: list[DamagedBagError] = []
        with ExitStack() as stack:
            for file in storage_files(path):
                try:
                    reader = open_storage(file, stack)
                except DamagedBagError as error:
                    errors.append(error)
                    continue
                if reader.message_count:
                    if errors:
                        raise errors[0]
                    self._files[reader] = file
            self._readers = list(self._files)
            if errors and not self._readers:
                raise errors[0]
            if path.is_dir() and not has_metadata(path):
                self._check_continuous()
            self._stack = stack.pop_all()
        self.warnings = [f"a file at the end of the bag is skipped: {error}" for error in errors]
        connections = [it for reader in self._readers for it in reader.connections if it.msgcount]
        self.types: dict[str, str] = {it.topic: it.msgtype for it in connections}
        self.counts: Counter[str] = Counter()
        for it in connections:
            self.counts[it.topic] += it.msgcount
        # Nanoseconds, by the recorder's clock.
        self.start: int = min((it.start_time for it in self._readers), default=0)
        self.end: int = max((it.end_time for it in self._readers), default=0)

    def __enter__(self) -> Bag:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def choose(self, types: Collection[str], topic: str | None, kind: str, how: str) -> str:
        """`topic`, or the only topic of those types. `how` says how a user names one."""
        found = sorted(name for name, it in self.types.items() if it in types)
        named = [it for it in found if topic is None or it.strip("/") == topic.strip("/")]
        if len(named) == 1:
            return named[0]
        listed = ", ".join(f"{it} ({self.counts[it]})" for it in found or sorted(self.types))
        if named:
            raise ValueError(f"{self.path} has several {kind} topics; choose with {how}: {listed}")
        place = f" on {topic}" if topic else ""
        reason = f"{self.path} holds no {kind}{place}; it has {listed or 'no messages'}"
        if not found and self.types:
            type_names = ", ".join(sorted(set(self.types.values())))
            reason += f". These types are not read as {kind}s: {type_names}"
        raise ValueError(reason)

    def messages(self, topic: str, start: int | None = None) -> Iterator[tuple[int, Any]]:
        """The time of recording and the message, for each from `start` on."""
        for reader in self._readers:
            if connections := [it for it in reader.connections if it.topic == topic]:
                _validate_serialization(connections, self.path)
                records = _read_records(reader, self._files[reader], connections, start)
                for connection, recorded, data in records:
                    try:
                        message = _deserialised(data, connection, reader)
                    except (SerdeError, TypesysError, zstd.ZstdError) as error:
                        raise ValueError(
                            f"the message on {topic} that {self.path} recorded at "
                            f"{recorded / NANOSECONDS:.6f} is damaged, or is of another release "
                            f"of {connection.msgtype} ({error})"
                        ) from error
                    yield recorded, message

    def _check_continuous(self) -> None:
        for first, second in itertools.pairwise(self._readers):
            if abs(second.start_time - first.end_time) > MAX_SPLIT_GAP:
                raise ValueError(
                    f"{self._files[first].name} and {self._files[second].name} in {self.path} "
                    "are not parts of one recording; name one file"
                )


@cache
def ros2_types() -> Typestore:
    types = get_typestore(Stores.ROS2_HUMBLE)
    for name, fields in VISION_TYPES.items():
        types.register(get_types_from_msg("\n".join(fields), f"vision_msgs/msg/{name}"))
    return types


@cache
def _stored_types(name: str, definition: str) -> Typestore:
    types = get_typestore(Stores.EMPTY)
    types.register(get_types_from_msg(definition, name))
    return types


def _read_records(
    reader: Any, file: Path, connections: list[Any], start: int | None
) -> Iterator[Any]:
    with report_read_errors(file):
        yield from reader.messages(connections, start)


def _validate_serialization(connections: list[Any], path: Path) -> None:
    for connection in connections:
        # ROS 1 connections have no such field.
        if (name := getattr(connection.ext, "serialization_format", "cdr")) != "cdr":
            raise UnsupportedBagError(
                f"{connection.topic} in {path} has the serialization format {name}, "
                "which is not supported; only cdr is"
            )


def _deserialised(data: bytes, connection: Any, reader: Any) -> Any:
    """By the bag's own definition if it has one: vision_msgs has changed between releases."""
    stored = connection.msgdef.format == MessageDefinitionFormat.MSG and connection.msgdef.data
    types = _stored_types(connection.msgtype, stored) if stored else ros2_types()
    if isinstance(reader, rosbag1.Reader):
        return types.deserialize_ros1(data, connection.msgtype)
    if data[:4] == ZSTD_MAGIC:
        data = zstd.decompress(data)
    return types.deserialize_cdr(data, connection.msgtype)

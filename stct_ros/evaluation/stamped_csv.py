"""CSV files whose rows name their frame by a stamp: truth, and the output of `stct track`."""

import math
import re
from itertools import islice
from typing import NamedTuple

from stct_ros.evaluation.delimited import (
    NumberParser,
    Record,
    count_numbers,
    normalize_column_name,
    parse_flag,
    parse_number,
    parse_records,
)
from stct_ros.evaluation.polygons import MOT_ADVICE, MOT_COLUMN_COUNTS
from stct_ros.media.frames import NANOSECONDS
from stct_ros.trackers import State

COLUMN_NAMES = {
    "stamp": ("stamp", "timestamp", "time_stamp", "time", "t", "sec"),
    "x": ("x", "left"),
    "y": ("y", "top"),
    "w": ("w", "width"),
    "h": ("h", "height"),
    "theta": ("theta", "angle"),
    "nanosec": ("nanosec", "nsec"),
    "confidence": ("confidence", "score"),
    "state": ("state",),
    "visible": ("visible", "present"),
    "absent": ("absent",),
}
REQUIRED_COLUMNS = ("stamp", "x", "y", "w", "h")
STATES = {state.name: state for state in State} | {"ABSENT": State.LOST, "VISIBLE": State.TRACKING}
COORDINATE_NAME = re.compile(r"(c_?|cent\w*_)?[xy]_?(\d|min|max|c|cent\w*)?|left|top")
MAX_TITLE_RECORD_COUNT = 20
MIN_NANOSECOND_STAMP = 1e14
MIN_EPOCH_SECONDS, MAX_EPOCH_SECONDS = 1e9, 4e9  # the years 2001 and 2096
NO_BOX = [math.nan] * 4


class Row(NamedTuple):
    stamp: float
    box: list[float]
    confidence: float
    state: State


def parse_rows(text: str) -> list[Row]:
    """Parse the rows under a header that names `stamp,x,y,w,h`, or else exactly those columns."""
    header, records = _split_header(text)
    if not records:
        raise ValueError("there is no row of stamp,x,y,w,h in it")
    named_rows = [_name_cells(record, header) for record in records]
    numbers = NumberParser(
        (cell for cells in named_rows for cell in cells.values()), records[0].delimiter
    )
    rows = []
    for record, cells in zip(records, named_rows, strict=True):
        try:
            rows.append(_parse_row(cells, numbers))
        except ValueError as error:
            raise record.create_error(error) from None
    return rows


def has_stamps(text: str) -> bool:
    """Return whether `text` has a header that names the required columns."""
    return any(map(_parse_header, islice(parse_records(text), MAX_TITLE_RECORD_COUNT)))


def _split_header(text: str) -> tuple[list[str] | None, list[Record]]:
    """Return the column keys, if there is a header, and the data records."""
    header: list[str] | None = None
    records: list[Record] = []
    for record in parse_records(text):
        is_text = parse_number(record.cells[0]) is None
        keys = _parse_header(record) if is_text or not records else None
        if keys and (not records or keys == header):  # Concatenated files repeat their header.
            header = keys
        elif record.is_comment and count_numbers(record.cells) < len(REQUIRED_COLUMNS):
            if header is None and not records:
                _validate_comment(record)
        elif header is None and not records and is_text:
            _validate_title(record)
        elif records or count_numbers(record.cells):  # A row of units may follow the header.
            records.append(record)
    return header, records


def _parse_header(record: Record) -> list[str] | None:
    """Return the key of each column, "" for an unused one; None if `record` is not a header."""
    names = [normalize_column_name(cell) for cell in record.cells]
    if record.delimiter == " " and record.cells[0] == "#":
        names = names[1:]
    keys = [""] * len(names)
    for key, spellings in COLUMN_NAMES.items():
        if name := next((name for name in spellings if name in names), None):
            keys[names.index(name)] = key
    if not set(keys) >= set(REQUIRED_COLUMNS):
        return None
    for key, name in zip(keys, names, strict=True):
        if key and names.count(name) > 1:
            raise record.create_error(f"has several columns named {name}")
    return keys


def _validate_comment(record: Record) -> None:
    """Refuse a commented header that gives five columns another meaning."""
    if len(record.cells) == len(REQUIRED_COLUMNS):
        _validate_title(record)


def _validate_title(record: Record) -> None:
    """Refuse a header with other columns, or a damaged row, which must not pass for a title."""
    names = map(normalize_column_name, record.cells)
    coordinate_count = sum(bool(COORDINATE_NAME.fullmatch(name)) for name in names)
    if coordinate_count > 1 or count_numbers(record.cells) > 2:
        raise record.create_error("must name the columns stamp,x,y,w,h")


def _name_cells(record: Record, header: list[str] | None) -> dict[str, str]:
    cells = record.cells
    if header is None and count_numbers(cells) == len(cells) and len(cells) in MOT_COLUMN_COUNTS:
        raise record.create_error(
            f"has {len(cells)} numbers and no header that names stamp,x,y,w,h. {MOT_ADVICE}"
        )
    keys = header or list(REQUIRED_COLUMNS)
    if len(cells) > len(keys):  # as when unquoted decimal commas stand between commas
        raise record.create_error(f"has more than {len(keys)} cells")
    if header is None and sum(map(bool, cells)) != len(keys):
        raise record.create_error("is not stamp,x,y,w,h")
    padded_cells = cells + [""] * (len(keys) - len(cells))
    return {key: cell for key, cell in zip(keys, padded_cells, strict=True) if key}


def _parse_row(cells: dict[str, str], numbers: NumberParser) -> Row:
    def parse_column(key: str) -> float:
        if (value := numbers.parse_cell(cells[key])) is None:
            raise ValueError(f"has no number for {key}")
        return value

    state, stamp = parse_state(cells), parse_column("stamp")
    if "nanosec" in cells:
        stamp += parse_column("nanosec") / NANOSECONDS
    if not stamp >= 0:
        raise ValueError("has no stamp")
    stamp = _convert_to_seconds(stamp)
    if cells.get("theta") and abs(parse_column("theta")) > 0:
        raise ValueError("has a rotated box; give the axis-aligned box that encloses it")
    if any(cells[key] for key in "xywh"):
        box = [parse_column(key) for key in "xywh"]
    elif state is State.LOST:
        box = NO_BOX
    else:  # A frame that has not been labeled yet looks the same.
        raise ValueError("has an empty box; write NaN if the target is absent, or drop the row")
    if any(map(math.isnan, box)) or min(box[2:]) <= 0:
        box, state = NO_BOX, State.LOST
    confidence = parse_column("confidence") if cells.get("confidence") else math.nan
    return Row(stamp, box, confidence, state)


def _convert_to_seconds(stamp: float) -> float:
    """Infer the unit of a stamp since 1970 from its magnitude."""
    for ticks_per_second in (1e3, 1e6):
        if MIN_EPOCH_SECONDS <= stamp / ticks_per_second < MAX_EPOCH_SECONDS:
            return stamp / ticks_per_second
    return stamp / NANOSECONDS if stamp > MIN_NANOSECOND_STAMP else stamp


def parse_state(cells: dict[str, str]) -> State:
    """Return the state that the optional columns visible, absent and state give a row."""
    for key, visible_value in (("visible", True), ("absent", False)):
        if cells.get(key):
            if (flag := parse_flag(cells[key])) is None:
                raise ValueError(f"has neither 1 nor 0 for {key}")
            if flag != visible_value:
                return State.LOST
    name = cells.get("state", "").upper() or State.TRACKING.name
    if name not in STATES:
        raise ValueError(f"has a state that is not one of {', '.join(STATES)}")
    return STATES[name]

"""Where the target is in each frame, and text files with one box on each line."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stct_ros.evaluation.delimited import (
    BOX_VALUE_COUNT,
    NumberParser,
    Record,
    count_numbers,
    normalize_column_name,
    parse_file,
    parse_number,
    parse_records,
)
from stct_ros.evaluation.geometry import Boxes, corners_of, upright
from stct_ros.evaluation.polygons import MOT_ADVICE, MOT_COLUMN_COUNTS, validate_corners
from stct_ros.evaluation.stamped_csv import COLUMN_NAMES, parse_state
from stct_ros.trackers import State

Mask = NDArray[np.bool_]
COLUMN_KEYS = {name: key for key, names in COLUMN_NAMES.items() for name in names}
COLUMN_KEYS["frame"] = "frame"
COORDINATE_NAME = re.compile(
    r"(c_?|cent\w*_)?[xywh]_?(min|max|\d|c|cent\w*)?|left|top|right|bottom|width|height"
)


@dataclass(frozen=True, eq=False)
class Truth:
    boxes: Boxes  # NaN where the target is absent or the frame has no label
    labelled: Mask
    rotated: NDArray[np.float64] | None = None  # (frames, 4, 2), if the file gave corners

    @classmethod
    def of(cls, boxes: ArrayLike, rotated: NDArray[np.float64] | None = None) -> Truth:
        """With a label for every frame."""
        boxes = np.asarray(boxes, np.float64)
        return cls(boxes, np.ones(len(boxes), bool), rotated)

    @cached_property
    def visible(self) -> Mask:
        return ~np.isnan(self.boxes[:, 0])

    def corners(self, frame: int) -> NDArray[np.float64]:
        return corners_of(self.boxes[frame]) if self.rotated is None else self.rotated[frame]

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, frames: slice | NDArray[np.int_]) -> Truth:
        rotated = None if self.rotated is None else self.rotated[frames]
        return Truth(self.boxes[frames], self.labelled[frames], rotated)


def read_truth(path: Path) -> Truth:
    """Read 1-based `x,y,w,h` lines, or lines of a polygon's four corners.

    NaN, or a box without area, marks a frame in which the target is absent.
    """
    return parse_file(path, parse_truth)


def parse_truth(text: str) -> Truth:
    return truth_from(parse_number_rows(text))


def truth_from(lines: list[list[float]]) -> Truth:
    if not lines:
        raise ValueError("there is no box in it")
    boxes = np.array([it if len(it) == 4 else upright(np.reshape(it, (4, 2))) for it in lines])
    boxes[np.isnan(boxes).any(1) | (boxes[:, 2:] <= 0).any(1)] = math.nan
    rotated = None
    if any(len(it) == 8 for it in lines):
        shapes = [corners_of(it) if len(it) == 4 else np.reshape(it, (4, 2)) for it in lines]
        rotated = np.array(shapes) - 1
    return Truth.of(boxes - (1, 1, 0, 0), rotated)


def parse_number_rows(text: str, lengths: tuple[int, ...] = (4, 8)) -> list[list[float]]:
    """Return each line's numbers, without titles, headers, comments and blank lines."""
    records: list[Record] = []
    header: list[str] | None = None
    for record in map(_split_line, parse_records(text)):
        # A line of mostly numbers is a damaged box. Skipping it would shift every frame.
        is_title = parse_number(next(filter(None, record.cells))) is None and (
            2 * count_numbers(record.cells) <= len(record.cells)
        )
        is_title &= count_numbers(record.cells) < BOX_VALUE_COUNT
        if not records and (is_title or record.is_comment):
            header = _parse_header(record) or header
        elif not record.is_comment:
            records.append(record)
    if header:
        _validate_frame_numbers(records, header)
    records = [record._replace(cells=_select_box_cells(record, header)) for record in records]
    if not records:
        return []
    cells = (cell for record in records for cell in record.cells)
    numbers = NumberParser(cells, records[0].delimiter)
    rows = [_parse_numbers(record, numbers, lengths) for record in records]
    if polygon_indices := [index for index, row in enumerate(rows) if len(row) == 8]:
        try:
            validate_corners(np.array([rows[index] for index in polygon_indices]))
        except ValueError as error:
            raise records[polygon_indices[0]].create_error(error) from None
    return rows


def _split_line(record: Record) -> Record:
    """Split a line again if it has another delimiter than its file."""
    if count_numbers(record.cells) < BOX_VALUE_COUNT:
        line_record = next(parse_records(record.line), record)
        if len(record.cells) == 1 or count_numbers(line_record.cells) >= BOX_VALUE_COUNT:
            record = line_record._replace(line_number=record.line_number)
    return record


def _select_box_cells(record: Record, header: list[str] | None) -> list[str]:
    """Return x,y,w,h by the header's names, or else the cells from the first that is not empty."""
    # Under a plain header, a line may also be a polygon or a VOT status code.
    if header is None or header == list("xywh"):
        return list(dropwhile(lambda cell: not cell, record.cells))
    if len(record.cells) > len(header):
        raise record.create_error(f"has more than the header's {len(header)} cells")
    cells = dict(zip(header, record.cells, strict=False))
    try:
        is_absent = parse_state(cells) is State.LOST
    except ValueError as error:
        raise record.create_error(error) from None
    return ["NaN" if is_absent else cells.get(key, "") for key in "xywh"]


def _validate_frame_numbers(records: list[Record], header: list[str]) -> None:
    """Refuse a `frame` column that contradicts the rule of one line for each frame, in order."""
    if "frame" not in header:
        return
    index = header.index("frame")
    numbers = [parse_number("".join(record.cells[index : index + 1])) for record in records]
    for record, (previous, number) in zip(records[1:], pairwise(numbers), strict=True):
        if previous is not None and number != previous + 1:
            raise record.create_error(
                f"is not of frame {previous + 1:.0f}; every frame needs a line"
            )


def _parse_numbers(record: Record, numbers: NumberParser, lengths: tuple[int, ...]) -> list[float]:
    try:
        values = [value for value in map(numbers.parse_cell, record.cells) if value is not None]
    except ValueError as error:
        raise record.create_error(error) from None
    is_numeric = len(values) == len(record.cells)
    if is_numeric and len(values) in lengths:
        return values
    reason = "is not 4 numbers (x,y,w,h) or 8 (corners)"
    if not is_numeric:
        text = next(cell for cell in record.cells if parse_number(cell) is None)
        reason += f", as {text[:40]!r} is not a number"
    elif len(values) in MOT_COLUMN_COUNTS and values[0] % 1 == values[1] % 1 == 0:
        reason += f", but {len(values)}. {MOT_ADVICE}"
    raise record.create_error(reason)


def _parse_header(record: Record) -> list[str] | None:
    """Return the key of each column if `record` names x,y,w,h; None for a title or for corners.

    Raises ValueError for a header whose columns describe a box in another way.
    """
    names = [normalize_column_name(cell) for cell in record.cells]
    if record.delimiter == " " and record.cells[0] in ("#", "%"):
        names = names[1:]
    coordinate_count = sum(bool(COORDINATE_NAME.fullmatch(name)) for name in names)
    keys = [COLUMN_KEYS.get(re.sub(r"(?<=[xy])_?(min|[01])$", "", name), "") for name in names]
    if coordinate_count >= 4 and keys[0] == "frame" and names[1].endswith("id"):
        raise record.create_error(f"names the columns of MOT rows. {MOT_ADVICE}")
    is_sentence = (record.is_comment or record.delimiter == " ") and coordinate_count < len(names)
    if coordinate_count < 3 or coordinate_count == 8 or (is_sentence and not all(keys)):
        return None
    if all(keys.count(key) == 1 for key in "xywh") and "theta" not in keys:
        if "stamp" in keys:
            raise record.create_error(
                "names a stamp column; such 0-based truth is given with --truth"
            )
        return keys
    raise ValueError(f"line {record.line_number} names the columns {','.join(names)}, not x,y,w,h")

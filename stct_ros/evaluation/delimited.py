"""Delimited text: records, column names, numbers and flags, as spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeVar

MAX_FILE_MEGABYTES = 200  # one day at 30 Hz
DELIMITERS = ("\t", ";", ",", "|", " ")  # in order of preference
SAMPLE_RECORD_COUNT = 100  # records that determine the delimiter
BOX_VALUE_COUNT = 4
FLAG_WORDS = {"true": True, "yes": True, "y": True, "false": False, "no": False, "n": False}
DECIMAL_COMMA_NUMBER = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
AMBIGUOUS_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is 1234 or 1.234
GROUPED_NUMBER = re.compile(
    r"(?P<integer>[-+]?[1-9]\d{0,2}(?P<separator>[.,'\xa0\u202f])\d{3}((?P=separator)\d{3})*)"
    r"((?!(?P=separator))[.,](?P<fraction>\d+))?"
)
SPREADSHEET_ERROR = re.compile(r"#(N/A|NV|[A-Z/0]+[!?])")

_Result = TypeVar("_Result")


class Record(NamedTuple):
    line_number: int
    line: str  # the record's first line, for error messages
    cells: list[str]  # stripped, without the empty cells at the end
    delimiter: str

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith("#") and not SPREADSHEET_ERROR.fullmatch(self.cells[0])

    def create_error(self, reason: object) -> ValueError:
        return ValueError(f"line {self.line_number} {reason}: {self.line[:200]!r}")


class NumberParser:
    """Parses the numeric cells of one file, whose decimal separator it infers from `cells`."""

    def __init__(self, cells: Iterable[str], delimiter: str) -> None:
        comma_cells = [cell for cell in cells if DECIMAL_COMMA_NUMBER.fullmatch(cell)]
        # Spreadsheets delimit with semicolons in the locales that have a decimal comma.
        self._has_decimal_comma = any(
            delimiter == ";" or not AMBIGUOUS_NUMBER.fullmatch(cell) for cell in comma_cells
        )

    def parse_cell(self, cell: str) -> float | None:
        """Return None for text. Raise ValueError if a separator might be grouping thousands."""
        if AMBIGUOUS_NUMBER.fullmatch(cell) and ("," in cell) != self._has_decimal_comma:
            raise ValueError(
                f"has {cell}, which may be {cell.replace(',', '.')} or {re.sub('[.,]', '', cell)}; "
                "save the numbers with a decimal point and without thousands separators"
            )
        return parse_number(cell)


def parse_file(path: Path, parse: Callable[[str], _Result]) -> _Result:
    """Apply `parse` to the UTF-8 text of `path`, and add `path` to any ValueError."""
    if path.stat().st_size > MAX_FILE_MEGABYTES * 10**6:
        raise ValueError(f"{path} is over {MAX_FILE_MEGABYTES} MB, too large for a list of boxes")
    try:
        return parse(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from error


def parse_records(text: str) -> Iterator[Record]:
    """Yield the records that are not blank, split at the delimiter that separates the numbers."""
    lines = io.StringIO(text, newline=None).readlines()

    def score_delimiter(delimiter: str) -> tuple[int, int]:
        sample = list(islice(_split_records(lines, delimiter), SAMPLE_RECORD_COUNT))
        number_count = sum(min(count_numbers(record.cells), BOX_VALUE_COUNT) for record in sample)
        return number_count, sum(len(record.cells) >= BOX_VALUE_COUNT for record in sample)

    return _split_records(lines, max(DELIMITERS, key=score_delimiter))


def parse_words(text: str) -> list[list[str]]:
    """Return the words of each line of a list in which any mix of delimiters separates them."""
    lines = text.translate(dict.fromkeys(map(ord, (*DELIMITERS, '"')), " ")).splitlines()
    return [record.cells for record in _split_records(lines, " ")]


def parse_number(cell: str) -> float | None:
    """Return None unless `cell` is NaN or a finite number, with a decimal point or comma."""
    cell = cell.replace("\N{MINUS SIGN}", "-")
    if (match := GROUPED_NUMBER.fullmatch(cell)) and _is_grouping_certain(match):
        cell = f"{match['integer'].replace(match['separator'], '')}.{match['fraction'] or 0}"
    try:
        value = float(cell.replace(",", ".") if DECIMAL_COMMA_NUMBER.fullmatch(cell) else cell)
    except ValueError:
        return None
    return None if math.isinf(value) else value


def count_numbers(cells: list[str]) -> int:
    return sum(parse_number(cell) is not None for cell in cells)


def parse_flag(cell: str) -> bool | None:
    """Return None unless `cell` is a word for true or false, or a number equal to 1 or 0."""
    value = parse_number(cell)
    return value == 1 if value in (0, 1) else FLAG_WORDS.get(cell.lower())


def normalize_column_name(cell: str) -> str:
    """Return the lowercase name without a comment mark, a unit such as `(px)`, or `bbox_`."""
    name = re.sub(r"^[#%\s]+|\s*[(\[].*|[\s*:]+$", "", cell.lower(), flags=re.DOTALL)
    return re.sub(r"^(bb|b?box)_", "", re.sub(r"[\s-]+", "_", name))


def _is_grouping_certain(match: re.Match[str]) -> bool:
    """Return False for 1,234, and for 100,200,300,400, which is more likely an unsplit box."""
    return bool(match["fraction"]) or match["separator"] not in ".,"


def _split_records(lines: list[str], delimiter: str) -> Iterator[Record]:
    index = 0
    while index < len(lines):
        remaining_lines = (lines[position] for position in range(index, len(lines)))
        reader = csv.reader(
            remaining_lines, delimiter=delimiter, skipinitialspace=True, strict=True
        )
        line = lines[index].rstrip("\n")
        try:
            cells, line_count = next(reader), reader.line_num
        except csv.Error:  # An unbalanced quote must not absorb the following records.
            unquoted_line = line.replace('"', "")
            cells = next(csv.reader([unquoted_line], delimiter=delimiter, skipinitialspace=True))
            line_count = 1
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if "".join(cells).strip("".join(DELIMITERS)):
            yield Record(index + 1, line, cells, delimiter)
        index += line_count

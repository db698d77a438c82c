"""The order of image files by the numbers in their names: counters, or decimal seconds."""

import re
import statistics
from collections.abc import Callable
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

# In a chain such as 10.15.30.5, only the last separator can be a decimal point.
NUMBER = re.compile(r"(\d+)(?:[.,](\d+)(?![.,]?\d))?", re.ASCII)
MIN_REGULAR_FILES = 3
MIN_STEP_RATIO = Decimal("0.75")  # Of the median step, in a regular series of times.

Number = tuple[int, int | Decimal]
SortKey = tuple[str | Number, ...]


class AmbiguousOrderError(ValueError):
    """The file names do not determine one order of the frames."""


def sort_frame_files(files: list[Path]) -> list[Path]:
    """Sort by name, with `2` before `10`, and `7.05` before `7.5`.

    The digits after a point are a decimal fraction, or a second counter as in `cam1.9`, `cam1.10`.
    Where that changes the order, zeros decide: a counter has no leading zeros unless it is padded,
    and a fraction has no trailing zeros unless it is. Raises AmbiguousOrderError otherwise.
    """
    counter_keys = {file: _build_sort_key(file, int) for file in files}
    decimal_keys = {file: _build_sort_key(file, _parse_fraction) for file in files}
    _check_unique_numbers(counter_keys, decimal_keys)
    counter_order = sorted(files, key=lambda file: (counter_keys[file], decimal_keys[file]))
    decimal_order = sorted(files, key=lambda file: (decimal_keys[file], counter_keys[file]))
    if counter_order == decimal_order:
        return counter_order
    fractions = [fraction for file in files for _, fraction in NUMBER.findall(file.stem)]
    has_leading_zeros = any(re.match(r"0\d", fraction) for fraction in fractions)
    has_trailing_zeros = any(re.search(r"[1-9]0+$", fraction) for fraction in fractions)
    if has_trailing_zeros:
        has_equal_decimals = len(set(decimal_keys.values())) < len(files)
        is_counter = not has_leading_zeros or has_equal_decimals
        if is_counter and len(set(counter_keys.values())) == len(files):
            return counter_order
    elif has_leading_zeros or _has_regular_steps([decimal_keys[file] for file in decimal_order]):
        return decimal_order
    first, second = next(
        pair for pair in zip(decimal_order, counter_order, strict=True) if pair[0] != pair[1]
    )
    raise AmbiguousOrderError(
        f"the order of the images in {first.parent} is ambiguous: {first.name} precedes "
        f"{second.name} as a decimal number, and follows it as a counter; "
        "rename them with a fixed number of digits"
    )


def _parse_fraction(digits: str) -> Decimal:
    return Decimal(f"0.{digits}")


def _build_sort_key(file: Path, parse_digits: Callable[[str], int | Decimal]) -> SortKey:
    """Return text and numbers alternately, so that keys compare like with like."""
    parts = NUMBER.split(file.stem.lower())
    key: list[str | Number] = [parts[0]]
    for integer, digits, text in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        key += [(int(integer), parse_digits(digits or "0")), text]
    return tuple(key)


def _check_unique_numbers(
    counter_keys: dict[Path, SortKey], decimal_keys: dict[Path, SortKey]
) -> None:
    """Refuse two files for one frame, such as 1.jpg and 1.png, or left_1.png and right_1.png."""
    files_by_number: dict[SortKey, Path] = {}
    for file in sorted(counter_keys):
        numbers = counter_keys[file][1::2] + decimal_keys[file][1::2]
        if numbers and (other_file := files_by_number.setdefault(numbers, file)) != file:
            raise AmbiguousOrderError(
                f"the order of the images in {file.parent} is ambiguous: {other_file.name} and "
                f"{file.name} have the same frame number; keep one series in each directory"
            )


def _has_regular_steps(keys: list[SortKey]) -> bool:
    """Return whether the names hold times at a constant rate, possibly with dropped frames."""
    times = [
        sum((part[0] + part[1] for part in key if isinstance(part, tuple)), Decimal())
        for key in keys
    ]
    steps = [later - earlier for earlier, later in pairwise(times)]
    if len(keys) < MIN_REGULAR_FILES:
        return False
    return min(steps) >= MIN_STEP_RATIO * statistics.median_high(steps)

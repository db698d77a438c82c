"""OTB's attributes, from the lists that accompany a dataset."""

import re
from pathlib import Path

from stct_ros.evaluation.delimited import parse_file, parse_words

ATTRIBUTES = {
    "IV": "illumination variation",
    "OPR": "out-of-plane rotation",
    "SV": "scale variation",
    "OCC": "occlusion",
    "DEF": "deformation",
    "MB": "motion blur",
    "FM": "fast motion",
    "IPR": "in-plane rotation",
    "OV": "out of view",
    "BC": "background clutter",
    "LR": "low resolution",
}
LISTS = ("attributes.tsv", "tb_100.txt", "tb_50.txt")  # the last two are the OTB toolkit's
OWN_LIST = "attrs.txt"


def plain_name(name: str) -> str:
    """Toolkits write `Jogging-1`, `Jogging.1` and `jogging_1`."""
    return re.sub(r"[._]", "-", name.lower())


def list_attribute_files(directory: Path) -> list[Path]:
    """Return the possible paths of a sequence's own list, and then of its dataset's lists."""
    parents = directory.parent, directory.resolve().parent
    return [directory / OWN_LIST, *(parent / name for parent in parents for name in LISTS)]


def read_attributes(folder: Path, names: tuple[str, ...]) -> tuple[str, ...]:
    """From the sequence's own list, or from the line with one of its names in its dataset's."""
    sequence_file, *dataset_files = list_attribute_files(folder)
    if sequence_file.is_file():
        return _known([word for line in parse_file(sequence_file, parse_words) for word in line])
    for file in dataset_files:
        if file.is_file():
            lines = {plain_name(it): line for line in parse_file(file, parse_words) for it in line}
            for name in map(plain_name, names):
                if name in lines:
                    return _known(lines[name])
    return ()


def _known(words: list[str]) -> tuple[str, ...]:
    return tuple(it for it in ATTRIBUTES if it in map(str.upper, words))

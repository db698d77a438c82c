"""The user's photos in class folders: finding them, holding some out, and reading them."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from stct_ros.media.sources import IMAGE_SUFFIXES, files_in
from stct_ros.trackers.cnn_pf.patches import PATCH
from stct_ros.training.photos import read_pixels
from stct_ros.training.run import hold_out

TRAINING_FOLDERS = ("train", "training")
HELD_OUT_FOLDERS = ("val", "valid", "validation", "test", "testing")  # the first with classes
MAX_PHOTOS = 5_000_000  # 15 GB of patches


class Example(NamedTuple):
    file: Path
    label: int


class Classes(NamedTuple):
    names: list[str]
    photos: list[Example]
    held_out: list[Example]


def find_classes(folder: Path) -> Classes:
    """`folder` holds a folder for each class, or `train` and `test` folders that do."""
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder")
    trained, tested = _part(folder, TRAINING_FOLDERS), {}
    if trained:
        tested = _part(folder, HELD_OUT_FOLDERS)
    else:
        trained = _class_files(folder)
    if len(trained) < 2:
        raise ValueError(
            f"{folder} has photos in {len(trained)} class folders; training needs 2, "
            "such as cat/1.png and dog/1.png"
        )
    if strangers := sorted(tested.keys() - trained.keys()):
        raise ValueError(f"{folder} holds out classes that it does not train on: {strangers[:5]}")
    classes = Classes(sorted(trained), [], [])
    for label, name in enumerate(classes.names):
        files, held_out = trained[name], tested.get(name, [])
        if not tested:
            if len(files) < 2:
                raise ValueError(f"{files[0].parent} has one photo; a class needs one to hold out")
            files, held_out = hold_out(files, lambda it: it.name, 1)
        classes.photos.extend(Example(it, label) for it in files)
        classes.held_out.extend(Example(it, label) for it in held_out)
    if (count := len(classes.photos) + len(classes.held_out)) > MAX_PHOTOS:
        raise ValueError(f"{folder} has {count:,} photos; the limit is {MAX_PHOTOS:,}")
    return classes


def read_examples(examples: list[Example]) -> tuple[Tensor, Tensor]:
    """(N, 32, 32, 3) BGR bytes and (N,) labels. A photo is squeezed square, as a target is."""
    images = np.empty((len(examples), PATCH, PATCH, 3), np.uint8)
    for index, it in enumerate(tqdm(examples, "reading", leave=False, unit="photo", disable=None)):
        pixels = read_pixels(it.file, cv2.IMREAD_COLOR)
        images[index] = cv2.resize(pixels, (PATCH, PATCH), interpolation=cv2.INTER_AREA)
    return torch.from_numpy(images), torch.tensor([it.label for it in examples])


def _part(folder: Path, names: tuple[str, ...]) -> dict[str, list[Path]]:
    parts = {it.name.lower(): it for it in _subfolders(folder)}
    return next(filter(None, (_class_files(parts[it]) for it in names if it in parts)), {})


def _class_files(folder: Path) -> dict[str, list[Path]]:
    found = {it.name: files_in(it, IMAGE_SUFFIXES) for it in _subfolders(folder)}
    return {name: files for name, files in found.items() if files}


def _subfolders(folder: Path) -> list[Path]:
    return [it for it in folder.iterdir() if it.is_dir() and not it.name.startswith(".")]

"""The user's photos with masks: finding them, holding some out, and reading one."""

from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
from numpy.typing import NDArray

from stct_ros.media.encodings import decode_pixels
from stct_ros.training.run import hold_out

Pixels = NDArray[Any]  # uint8, with one, three or four channels

SUFFIXES = {".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
MIN_PHOTOS = 8
MAX_SIDE = 400
MIN_OBJECT_SIDE = 16
MAX_ASPECT = 6


class PhotoFiles(NamedTuple):
    image: Path
    mask: Path


class Photo(NamedTuple):
    image: Pixels  # (H, W, 3), BGR
    mask: Pixels  # (H, W): 255 on the largest object
    box: tuple[int, int, int, int]  # the object's x, y, width, height


def find_photos(folder: Path) -> list[PhotoFiles]:
    """Pairs files by name. Masks are those in a subfolder with "mask" in its name."""
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder")
    images: dict[str, Path] = {}
    masks: dict[str, Path] = {}
    for path in sorted(folder.glob("*/*")):
        hidden = path.name.startswith(".") or path.parent.name.startswith(".")
        if path.suffix.lower() in SUFFIXES and not hidden:
            found = masks if "mask" in path.parent.name.lower() else images
            if found.setdefault(path.stem, path) != path:
                raise ValueError(f"{found[path.stem]} and {path} have one name; rename one")
    pairs = [PhotoFiles(path, masks[name]) for name, path in images.items() if name in masks]
    if len(pairs) < MIN_PHOTOS:
        raise ValueError(
            f"{folder} has {len(images)} photos and {len(masks)} masks, which make {len(pairs)} "
            f"pairs; training needs {MIN_PHOTOS}, such as images/dog.jpg with masks/dog.png"
        )
    return pairs


def split_photos(photos: list[PhotoFiles]) -> tuple[list[PhotoFiles], list[PhotoFiles]]:
    return hold_out(photos, lambda it: it.image.stem, 2)


def read_photo(files: PhotoFiles) -> Photo | None:
    """None if the mask shows no object of a useful size and shape."""
    image = read_pixels(files.image, cv2.IMREAD_COLOR)
    mask = _read_mask(files.mask)
    if image.shape[:2] != mask.shape:
        raise ValueError(
            f"{files.image} is {image.shape[1]}x{image.shape[0]}, but its mask {files.mask} is "
            f"{mask.shape[1]}x{mask.shape[0]}"
        )
    # Tools write the object as 1, as 255 or as a palette's colour.
    mask = cv2.convertScaleAbs(mask, alpha=255 / max(int(mask.max()), 1))
    if (factor := MAX_SIDE / max(mask.shape)) < 1:
        image, mask = shrunk(image, factor), shrunk(mask, factor)
    outlines, _ = cv2.findContours(
        (mask > 127).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    if not outlines:
        return None
    outline = max(outlines, key=cv2.contourArea)
    x, y, width, height = cv2.boundingRect(outline)
    if min(width, height) < max(MIN_OBJECT_SIDE, max(width, height) / MAX_ASPECT):
        return None
    largest = cv2.drawContours(np.zeros_like(mask), [outline], 0, (255,), cv2.FILLED)
    return Photo(image, cv2.min(mask, largest), (x, y, width, height))


def shrunk(pixels: Pixels, factor: float) -> Pixels:
    size = [max(1, round(it * factor)) for it in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def _read_mask(path: Path) -> Pixels:
    """A picture that is partly transparent is a cut-out, whatever colours it hides."""
    stored = read_pixels(path, cv2.IMREAD_UNCHANGED)
    if stored.shape[2:] == (4,) and np.ptp(stored[..., 3]):
        # OpenCV ignores the EXIF orientation when it keeps the alpha channel.
        with PIL.Image.open(path) as image:
            upright_image = PIL.ImageOps.exif_transpose(image)
        return np.array(upright_image.convert("RGBA").getchannel("A"))
    return read_pixels(path, cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH)


def read_pixels(path: Path, flags: int) -> Pixels:
    """Decode with OpenCV's `flags`. All but IMREAD_UNCHANGED apply the EXIF orientation."""
    try:
        return decode_pixels(path.read_bytes(), flags)
    except (ValueError, OSError) as error:
        raise ValueError(f"{path} is not a readable image: {error}") from error

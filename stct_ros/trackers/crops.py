"""Cutting a region out of a frame, at a cost that does not grow with the frame."""

import math
from typing import cast

import cv2
import numpy as np

from stct_ros.trackers.boxes import Box
from stct_ros.trackers.contract import Image

MAX_SUPERSAMPLING = 3


def crop(
    image: Image, region: Box, size: int, *, angle: float = 0.0, mirror: bool = False
) -> Image:
    """`region` as a (size, size, 3) image, turned by `angle` radians about its centre.

    Pixels beyond the frame repeat its edge.
    """
    # Shrinking with four taps aliases, so sample more finely and average.
    shrink = max(region.width, region.height) / size
    fine = size * min(MAX_SUPERSAMPLING, math.ceil(shrink / 1.5))
    cos, sin = math.cos(angle), math.sin(angle)
    steps = (-region.width / fine if mirror else region.width / fine, region.height / fine)
    linear = np.array([[cos, -sin], [sin, cos]]) * steps
    # OpenCV counts from the middle of a pixel, boxes from its corner.
    offset = np.array(region.centre) - 0.5 - linear @ np.full(2, (fine - 1) / 2)
    patch = cv2.warpAffine(
        image,
        np.column_stack([linear, offset]),
        (fine, fine),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    if fine > size:
        patch = cv2.resize(patch, (size, size), interpolation=cv2.INTER_AREA)
    return cast("Image", patch)

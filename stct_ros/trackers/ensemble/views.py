"""The first frame as the target may look later."""

from typing import cast

import cv2

from stct_ros.trackers.boxes import Box
from stct_ros.trackers.contract import Image
from stct_ros.trackers.crops import crop
from stct_ros.trackers.ensemble.parameters import EnsembleParameters


def first_views(
    image: Image, region: Box, size: int, parameters: EnsembleParameters
) -> list[Image]:
    """Crops with the target in the middle, the plain one first."""
    plain, mirrored = crop(image, region, size), crop(image, region, size, mirror=True)
    return [
        plain,
        mirrored,
        _blurred(plain, parameters.view_blur),
        *(crop(image, region, size, angle=it * parameters.view_angle) for it in (1, -1)),
        *(crop(image, region.scaled(parameters.view_zoom**it), size) for it in (1, -1)),
        _blurred(mirrored, 2 * parameters.view_blur),
    ][: parameters.first_views]


def _blurred(image: Image, sigma: float) -> Image:
    return cast("Image", cv2.GaussianBlur(image, (0, 0), sigma))

"""What light and a cheap camera do to a view."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from stct_ros.training.photos import Pixels, shrunk

COARSEST = 0.17  # a target of 10 pixels


class Camera(NamedTuple):
    resolution: float  # real pixels for each of the view's
    grey: bool
    quality: int  # of JPEG; 0 is none
    contrast: float
    black: float


def random_camera(random: Generator) -> Camera:
    small = random.random() < 0.55
    contrast = random.uniform(0.4, 1) if random.random() < 0.35 else 1.0
    return Camera(
        resolution=COARSEST ** random.random() if small else random.uniform(0.6, 1.2),
        grey=random.random() < 0.12,
        quality=int(random.integers(30, 90)) if random.random() < 0.5 else 0,
        contrast=contrast,
        black=255 * (1 - contrast) * random.uniform(0, 0.6),
    )


def filmed(view: Pixels, camera: Camera, change: float, random: Generator) -> Pixels:
    """`view` through `camera`, in light and at a distance that vary by `change`."""
    size = view.shape[1::-1]
    if random.random() < 0.12:
        view = smeared(view, random)
    resolution = max(camera.resolution * math.exp(random.normal(0, 0.3 * change)), COARSEST)
    if resolution < 0.9:
        view = shrunk(view, resolution)
    view = relit(view, change, random, camera.contrast, camera.black)
    if camera.grey:
        view = cv2.cvtColor(cv2.cvtColor(view, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    if camera.quality:
        packed = cv2.imencode(".jpg", view, [cv2.IMWRITE_JPEG_QUALITY, camera.quality])[1]
        view = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
    return cv2.resize(view, size)


def relit(
    pixels: Pixels, change: float, random: Generator, contrast: float = 1.0, black: float = 0.0
) -> Pixels:
    """Another exposure and white balance. A fourth channel is left alone."""
    channels = pixels.shape[2]
    matrix = np.eye(channels, channels + 1)
    gain = math.exp(random.normal(0, 0.22 * change))
    matrix[:3, :3] = contrast * gain * (np.eye(3) + random.normal(0, 0.03 * change, (3, 3)))
    matrix[:3, -1] = black + random.normal(0, 10 * change)
    return cv2.transform(pixels, matrix)


def shaded(pixels: Pixels, change: float, random: Generator) -> Pixels:
    """BGRA `pixels` under uneven light."""
    gains = np.full((4, 3, 4), 100, np.uint8)
    gains[..., :3] = (100 * np.exp(random.normal(0, 0.22 * change, (4, 3, 1)))).clip(0, 255)
    return cv2.multiply(pixels, cv2.resize(gains, pixels.shape[1::-1]), scale=0.01)


def smeared(pixels: Pixels, random: Generator) -> Pixels:
    """Motion blur, most often near the horizontal."""
    reach, angle = int(random.integers(2, 10)), random.normal(0, 0.8)
    x, y = round(reach * math.cos(angle)), round(reach * math.sin(angle))
    kernel = np.zeros((2 * abs(y) + 1, 2 * abs(x) + 1), np.float32)
    cv2.line(kernel, (abs(x) - x, abs(y) - y), (abs(x) + x, abs(y) + y), (1.0,))
    return cv2.filter2D(pixels, -1, kernel / kernel.sum())

"""Small pictures of the moments that matter."""

import base64

import cv2
import numpy as np

from stct_ros.evaluation.geometry import Boxes
from stct_ros.trackers import Box, Image

WIDTH, HEIGHT = 288, 216
CONTEXT = 2.0
MIN_REGION = 160  # pixels across
JPEG_QUALITY = 75


def region_around(boxes: Boxes, size: tuple[int, int]) -> Box:
    """A part of the image that shows all of the boxes, in whole pixels."""
    boxes = boxes[~np.isnan(boxes).any(1)]
    if len(boxes) == 0:
        return Box(0, 0, *size)
    low, high = (
        boxes[:, :2].min(0).clip(0, size),
        (boxes[:, :2] + boxes[:, 2:]).max(0).clip(0, size),
    )
    across = max(MIN_REGION, *(CONTEXT * (high - low) * (1, WIDTH / HEIGHT)))
    sides = np.minimum((across, across * HEIGHT / WIDTH), size).astype(int)
    corner = ((low + high - sides) / 2).clip(0, size - sides).astype(int)
    return Box(*corner.tolist(), *sides.tolist())


def take_picture(image: Image, boxes: Boxes) -> str:
    """`X,Y,W,H` of a region around the boxes, a space, and that region as JPEG in base 64."""
    x, y, width, height = map(int, region_around(boxes, (image.shape[1], image.shape[0])))
    scale = min(1, WIDTH / width, HEIGHT / height)
    size = max(1, round(scale * width)), max(1, round(scale * height))
    small = cv2.resize(image[y : y + height, x : x + width], size, interpolation=cv2.INTER_AREA)
    _, jpeg = cv2.imencode(".jpg", small, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))
    return f"{x},{y},{width},{height} {base64.b64encode(jpeg.tobytes()).decode()}"


def opened(picture: str) -> tuple[Box, str]:
    region, jpeg = picture.split(" ")
    return Box(*map(int, region.split(","))), jpeg

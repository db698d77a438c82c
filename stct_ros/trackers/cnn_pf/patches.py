"""What the network sees: locally normalised patches, cut from a picture in one batch."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from stct_ros.trackers.steps import constant

PATCH = 32
NEIGHBOURHOOD = 17  # pixels a side, over which brightness and contrast are evened out
MIN_CONTRAST = 8.0  # grey levels; keeps noise in a flat place from being raised to a texture
MIN_BRIGHTNESS = 40.0  # and noise in a dark place from being raised to a colour
COLOUR_GAIN = 4.0  # brings the colours of photos to about the spread of their grey
# From blue, green and red to grey, red against green, and blue against both.
OPPONENTS = ((0.114, 0.587, 0.299), (0.0, -0.7, 0.7), (0.6, -0.3, -0.3))


class Planes(NamedTuple):
    """A batch of normalised pictures. Colour has half the resolution, as in a video."""

    grey: Tensor  # (N, 1, H, W)
    colour: Tensor  # (N, 2, H / 2, W / 2)


def joined(*batches: Planes) -> Planes:
    return Planes(*map(torch.cat, zip(*batches, strict=True)))


def normalised(images: Tensor) -> Planes:
    """`images` is (N, H, W, 3), BGR in 0..255. The result changes little with the light."""
    pixels = images.float()
    planes = (pixels @ constant(OPPONENTS, pixels.device).T).permute(0, 3, 1, 2)
    grey, colour = planes[:, :1].contiguous(), planes[:, 1:]
    rows, columns = (_averaging(it, grey) for it in grey.shape[2:])
    brightness = rows @ grey @ columns.T
    detail = grey - brightness
    contrast = (rows @ detail.square() @ columns.T + MIN_CONTRAST**2).sqrt()
    colour = COLOUR_GAIN * colour / (brightness + MIN_BRIGHTNESS)
    return Planes(detail / contrast, functional.avg_pool2d(colour, 2))


def cut(pictures: Planes, boxes: Tensor) -> Planes:
    """B * N patches from B pictures. `boxes` is (B, N, 4): centre x, y, width and height.

    They count in halves of the picture from its middle, so the whole of it is 0, 0, 2, 2.
    """
    return Planes(_cut(pictures.grey, boxes, PATCH), _cut(pictures.colour, boxes, PATCH // 2))


def _cut(pictures: Tensor, boxes: Tensor, size: int) -> Tensor:
    steps = (torch.arange(size, device=boxes.device) + 0.5) / size - 0.5
    x, y = (boxes[..., axis, None] + boxes[..., axis + 2, None] * steps for axis in (0, 1))
    # As complex numbers, the pairs (x, y) of a whole grid are laid out by one sum.
    grid = torch.view_as_real(x[:, :, None, :] + 1j * y[:, :, :, None])  # (B, N, size, size, 2)
    strips = functional.grid_sample(
        pictures, grid.flatten(1, 2), padding_mode="border", align_corners=False
    )  # (B, C, N * size, size)
    return strips.view(*strips.shape[:2], -1, size, size).transpose(1, 2).flatten(0, 1)


def _averaging(length: int, like: Tensor) -> Tensor:
    """(length, length): takes the mean of each pixel's neighbourhood along one axis."""
    places = torch.arange(length, device=like.device)
    near = ((places[:, None] - places).abs() <= NEIGHBOURHOOD // 2).float()
    return near / near.sum(1, keepdim=True)

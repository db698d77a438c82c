"""A region of a frame at the network's resolution, and boxes in it.

A batch of boxes is a tensor (..., 4) of centre x, y, width and height.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

from stct_ros.trackers.boxes import Box
from stct_ros.trackers.cnn_pf.patches import PATCH, Planes, cut, normalised
from stct_ros.trackers.contract import Image
from stct_ros.trackers.crops import crop


class View(NamedTuple):
    """Only its own pixels go to the device, where they are normalised once for all its patches."""

    pixels: Tensor  # (S, S, 3) uint8
    region: Tensor  # (1, 4)
    context: float

    def planes(self) -> Planes:
        return normalised(self.pixels[None])

    def patches(self, planes: Planes, boxes: Tensor) -> Planes:
        """`boxes` is (N, 4), in the frame's pixels."""
        (centres, sizes), (middle, extent) = boxes.chunk(2, 1), self.region.chunk(2, 1)
        padded = sizes + self.context * sides(boxes)
        return cut(planes, 2 * torch.cat([(centres - middle) / extent, padded / extent], 1)[None])


def view_around(
    image: Image, box: Box, context: float, patches: float, angle: float = 0.0
) -> tuple[View, Box, Box]:
    """A view about `patches` times as wide and high as the patch of `box`, with its region, and
    the field where a patch's centre may be for the patch to lie in it.
    """
    size, patch = 2 * round(patches * PATCH / 2), box.padded(context)
    region = patch.scaled(size / PATCH)
    field = patch.scaled(size / PATCH - 1).clipped(image.shape[1], image.shape[0])
    pixels = torch.from_numpy(crop(image, region, size, angle=angle))
    return View(pixels, as_batch(region), context), region, field


def as_batch(box: Box) -> Tensor:
    """(1, 4)."""
    return torch.tensor([[*box.centre, *box[2:]]], dtype=torch.float32)


def sides(boxes: Tensor) -> Tensor:
    """(..., 1): of squares with the same areas."""
    return _areas(boxes[..., 2:]).sqrt()[..., None]


def resized(sizes: Tensor, scale: Tensor, aspect: Tensor) -> Tensor:
    """(..., 2), with the side and the ratio of width to height changed by so many e-folds."""
    return sizes * torch.stack([scale + aspect / 2, scale - aspect / 2], -1).exp()


def overlaps(boxes: Tensor, others: Tensor) -> Tensor:
    """Intersection over union."""
    (centres, sizes), (other_centres, other_sizes) = boxes.chunk(2, -1), others.chunk(2, -1)
    reach = (sizes + other_sizes) / 2 - (centres - other_centres).abs()
    common = _areas(reach.minimum(sizes.minimum(other_sizes)).clamp(min=0))
    return common / (_areas(sizes) + _areas(other_sizes) - common)


def _areas(sizes: Tensor) -> Tensor:
    return torch.mul(*sizes.unbind(-1))  # on a GPU, `prod` is compiled at its first use

"""The network of the paper's section 2.2, up to the softmax."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from stct_ros.trackers.cnn_pf.patches import Planes

KERNELS_1, KERNELS_2 = 10, 16
MAPS = KERNELS_1 * KERNELS_2
POOLED = MAPS * 4 * 4
UNITS = 1024


class Features(nn.Module):
    """32x32 - 22x22x10 - 11x11x10 - 7x7x160 - 4x4x160 - 1024."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Conv2d(1, KERNELS_1, 11)
        # The same field of view at half the resolution, for a thirteenth of the work a channel.
        self.first_colour = nn.Conv2d(2, KERNELS_1, 6, bias=False)
        self.second = nn.Conv2d(KERNELS_1, MAPS, 5, groups=KERNELS_1)
        self.hidden = nn.Linear(POOLED, UNITS)

    def forward(self, patches: Planes) -> Tensor:
        """(N, UNITS)."""
        return functional.relu(self.hidden(self.pooled(patches)))

    def pooled(self, patches: Planes) -> Tensor:
        """(N, POOLED). Each ReLU follows its pooling, which gives the same for less."""
        maps = self._first_pooled(patches.grey) + self.first_colour(patches.colour)
        maps = self.second(maps.relu_().contiguous(memory_format=torch.channels_last))
        maps = functional.max_pool2d(maps, 2, ceil_mode=True)
        return maps.permute(0, 2, 3, 1).flatten(1).relu()

    def _first_pooled(self, grey: Tensor) -> Tensor:
        """max_pool2d(self.first(grey), 2), in less time.

        Ten kernels fill vector registers badly. Forty do well: each kernel in each of the four
        places of a pooling window, at stride 2.
        """
        weight = self.first.weight
        shifted = [functional.pad(weight, (x, 1 - x, y, 1 - y)) for y in (0, 1) for x in (0, 1)]
        maps = functional.conv2d(grey, torch.cat(shifted), stride=2)  # (N, 40, 11, 11)
        maps = torch.maximum(*torch.maximum(*maps.chunk(2, 1)).chunk(2, 1))
        assert self.first.bias is not None
        return maps + self.first.bias[:, None, None]

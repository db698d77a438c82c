"""A 3x3 convolution by Winograd's F(4x4, 3x3), for frozen networks on the CPU.

It gives the same values as the direct form with a quarter of the multiplications
(Lavin and Gray, Fast Algorithms for Convolutional Neural Networks, 2016).
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

TILE = 4
WINDOW = TILE + 2
TILES_PER_BAND = 128  # a band's temporaries stay in the cache

# Interpolation at 0, 1, -1, 2, -2 and infinity.
_INPUT_TRANSFORM = (
    (4, 0, -5, 0, 1, 0),
    (0, -4, -4, 1, 1, 0),
    (0, 4, -4, -1, 1, 0),
    (0, -2, -1, 2, 1, 0),
    (0, 2, -1, -2, 1, 0),
    (0, 4, 0, -5, 0, 1),
)
_KERNEL_TRANSFORM = (
    (1 / 4, 0, 0),
    (-1 / 6, -1 / 6, -1 / 6),
    (-1 / 6, 1 / 6, -1 / 6),
    (1 / 24, 1 / 12, 1 / 6),
    (1 / 24, -1 / 12, 1 / 6),
    (0, 0, 1),
)
_OUTPUT_TRANSFORM = (
    (1, 1, 1, 1, 1, 0),
    (0, 1, -1, 2, -2, 0),
    (0, 1, 1, 4, 4, 0),
    (0, 1, -1, 8, -8, 1),
)


def _along_both_axes(matrix: Tensor, tiles: Tensor) -> Tensor:
    """matrix (m, n), tiles (n, n, ...) -> matrix @ tile @ matrix.T for each tile, (m, m, rest)."""
    m, n = matrix.shape
    rows = (matrix @ tiles.reshape(n, -1)).view(m, n, -1)
    return torch.bmm(matrix.expand(m, m, n), rows)


class WinogradConv(nn.Module):
    """Stands in for a frozen `nn.Conv2d` with a bias, a 3x3 kernel, stride 1 and padding 1."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        assert conv.bias is not None
        weight = conv.weight.detach()
        self._bias = conv.bias.detach()
        self._to_spectrum = weight.new_tensor(_INPUT_TRANSFORM)
        self._from_spectrum = weight.new_tensor(_OUTPUT_TRANSFORM)
        kernels = _along_both_axes(weight.new_tensor(_KERNEL_TRANSFORM), weight.permute(2, 3, 1, 0))
        self._kernels = kernels.view(WINDOW**2, conv.in_channels, conv.out_channels)

    def forward(self, maps: Tensor) -> Tensor:
        """(N, C, H, W) -> (N, O, H, W), stored channels last."""
        count, channels, height, width = maps.shape
        padding = (0, 0, 1, 1 + -width % TILE, 1, 1 + -height % TILE)
        padded = functional.pad(maps.permute(0, 2, 3, 1), padding)
        # (N, 6, 6, tile rows, tile columns, C), a view
        windows = padded.unfold(1, WINDOW, TILE).unfold(2, WINDOW, TILE).permute(0, 4, 5, 1, 2, 3)
        rows, columns = windows.shape[3:5]
        result = maps.new_empty(count, rows, TILE, columns, TILE, len(self._bias))
        band = max(1, TILES_PER_BAND // columns)
        for index in range(count):
            for top in range(0, rows, band):
                spectrum = _along_both_axes(
                    self._to_spectrum, windows[index, :, :, top : top + band]
                )
                product = torch.bmm(spectrum.view(WINDOW**2, -1, channels), self._kernels)
                tiles = _along_both_axes(self._from_spectrum, product)
                tiles = tiles.view(TILE, TILE, -1, columns, len(self._bias)).permute(2, 0, 3, 1, 4)
                torch.add(tiles, self._bias, out=result[index, top : top + band])
        whole = result.view(count, rows * TILE, columns * TILE, -1)
        return whole[:, :height, :width].permute(0, 3, 1, 2)

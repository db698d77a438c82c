"""CNN-A: two convolutions in which each hidden channel is one base learner."""

import itertools

import torch
from torch import Tensor
from torch.nn import functional

INITIAL_BIAS = 0.1  # keeps every ReLU open at the start
INITIAL_GAIN = 0.5
INITIAL_NOISE = 0.03


def random_masks(count: int, grid: int, probability: float, generator: torch.Generator) -> Tensor:
    """Section 3.3: (count, grid, grid) Bernoulli blocks. A mask of zeros is drawn again."""
    masks = torch.zeros(count, grid, grid, dtype=torch.bool)
    while (empty := ~masks.flatten(1).any(1)).any():
        masks[empty] = torch.rand(int(empty.sum()), grid, grid, generator=generator) < probability
    return masks


class MaskedConvolution:
    """Equation 10: F^c = sum_k w_k^c * (M^c . X^k) + b_c.

    A mask is constant on each block, and convolution is linear. So each block of X is convolved
    once, with the kernels whose masks keep it, and the results are added up.
    """

    def __init__(self, masks: Tensor, device: torch.device) -> None:
        """masks: (K, G, G) booleans, one for each block."""
        self._grid = masks.shape[1]
        self._keepers = {
            (row, column): masks[:, row, column].nonzero()[:, 0].to(device)
            for row, column in itertools.product(range(self._grid), repeat=2)
            if masks[:, row, column].any()
        }

    def __call__(self, features: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        """features (N, C, H, W), weight (K, C, k, k), bias (K) -> (N, K, H, W)."""
        count, _, height, width = features.shape
        reach = weight.shape[-1] // 2
        total = bias.view(1, -1, 1, 1).repeat(count, 1, height, width)
        for (row, column), keepers in self._keepers.items():
            top, bottom = (height * it // self._grid for it in (row, row + 1))
            left, right = (width * it // self._grid for it in (column, column + 1))
            # The result spills `reach` cells past the block, as far as the map goes.
            margins = (left, width - right, top, height - bottom)
            padding = [reach + min(reach, it) for it in margins]
            block = functional.pad(features[:, :, top:bottom, left:right], padding)
            part = functional.conv2d(block, weight.index_select(0, keepers))
            total.index_add_(
                1, keepers, functional.pad(part, [max(it - reach, 0) for it in margins])
            )
        return total


class BaseLearners:
    """Equation 7: learner k answers f(X; gamma_k) = w_k * relu(F_1^k(X)) + b_k."""

    def __init__(
        self,
        masks: Tensor,
        channels: int,
        kernel_sizes: tuple[int, int],
        generator: torch.Generator,
        device: torch.device,
    ) -> None:
        count, (first, second) = len(masks), kernel_sizes
        self._masked_convolution = MaskedConvolution(masks, device)
        # Drawn on the CPU, so that a seed means the same on every device.
        hidden = torch.randn(count, channels, first, first, generator=generator)
        output = torch.randn(count, 1, second, second, generator=generator) * INITIAL_NOISE
        output[:, :, second // 2, second // 2] = INITIAL_GAIN
        self.weights = [
            weight.to(device).requires_grad_()
            for weight in (
                hidden * INITIAL_NOISE / (first * channels**0.5),
                torch.full((count,), INITIAL_BIAS),
                output,
                torch.full((count,), -INITIAL_BIAS * INITIAL_GAIN),
            )
        ]

    def masked(self, features: Tensor) -> Tensor:
        """Every learner's answer in training. (N, C, H, W) -> (N, K, H, W)."""
        hidden, hidden_bias, output, output_bias = self.weights
        first = self._masked_convolution(features, hidden, hidden_bias).relu()
        return functional.conv2d(first, output, output_bias, padding="same", groups=len(output))

    @torch.no_grad()
    def mean(self, features: Tensor, members: Tensor) -> Tensor:
        """The members' mean answer in testing, without masks. (N, C, H, W) -> (N, H, W).

        `members` is (K): 1 for a member, and 0 for a candidate.
        """
        hidden, hidden_bias, output, output_bias = self.weights
        shares = members / members.sum()
        first = functional.conv2d(features, hidden, hidden_bias, padding="same").relu()
        kernels = (output * shares.view(-1, 1, 1, 1)).transpose(0, 1)
        return functional.conv2d(first, kernels, padding="same")[:, 0] + output_bias @ shares

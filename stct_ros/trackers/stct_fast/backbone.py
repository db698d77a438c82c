"""MobileNetV3-Large (Howard et al., 2019) up to stride 16, frozen."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from stct_ros.weights import MOBILENET_V3, WeightsError
from stct_ros.weights.backbones import IMAGENET_MEAN, IMAGENET_STD

INPUT_SIZE = 224
STRIDE = 16
CELLS = INPUT_SIZE // STRIDE
FINE_CHANNELS = 40 + 3  # at stride 8, with the mean colour
COARSE_CHANNELS = 112
CHANNELS = 4 * FINE_CHANNELS + COARSE_CHANNELS

NORM_EPSILON = 1e-5
# For each stage: its blocks, the stride of the first, and its activation.
STAGES = (
    (1, 1, nn.ReLU),
    (2, 2, nn.ReLU),
    (3, 2, nn.ReLU),
    (4, 2, nn.Hardswish),
    (2, 1, nn.Hardswish),
)
Weights = dict[str, Tensor]


class MobileNet(nn.Module):
    """Its sizes are read from the published tensors, with each batch norm folded in."""

    mean: Tensor
    std: Tensor

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor(IMAGENET_MEAN[::-1]).view(3, 1, 1))
        self.register_buffer("std", 255 * torch.tensor(IMAGENET_STD[::-1]).view(3, 1, 1))
        # The stem learned on RGB. Reversing its inputs saves reversing every image.
        weights = {**weights, "conv_stem.weight": weights["conv_stem.weight"].flip(1)}
        stages = [
            nn.Sequential(
                *(
                    Block(weights, f"blocks.{stage}.{index}", 1 if index else stride, activation())
                    for index in range(count)
                )
            )
            for stage, (count, stride, activation) in enumerate(STAGES)
        ]
        stem = _normalised(weights, "conv_stem", "bn1", stride=2)
        self.to_fine = nn.Sequential(stem, nn.Hardswish(), *stages[:3])
        self.to_coarse = nn.Sequential(*stages[3:])

    def forward(self, crops: Tensor) -> tuple[Tensor]:
        """(N, 3, 224, 224) uint8 BGR -> (N, CHANNELS, 14, 14).

        A cell holds each fine channel at its four quarters, then the coarse channels.
        """
        pixels = (crops.to(self.mean.dtype) - self.mean) / self.std
        fine = self.to_fine(pixels)
        coloured = torch.cat([fine, functional.avg_pool2d(pixels, STRIDE // 2)], 1)
        return (torch.cat([functional.pixel_unshuffle(coloured, 2), self.to_coarse(fine)], 1),)


class Block(nn.Module):
    """An inverted residual: expand, filter each channel, perhaps gate, and project."""

    def __init__(self, weights: Weights, name: str, stride: int, activation: nn.Module) -> None:
        super().__init__()
        expands = f"{name}.conv_pwl.weight" in weights
        convolutions = ("conv_pw", "conv_dw", "conv_pwl") if expands else ("conv_dw", "conv_pw")
        *hidden, last = (
            _normalised(weights, f"{name}.{it}", f"{name}.bn{at}", stride if it == "conv_dw" else 1)
            for at, it in enumerate(convolutions, 1)
        )
        self.hidden = nn.Sequential(*(part for it in hidden for part in (it, activation)))
        self.gate: nn.Module | None = None
        if f"{name}.se.conv_reduce.weight" in weights:
            reduce, expand = (
                _convolution(weights[f"{name}.se.{it}.weight"], weights[f"{name}.se.{it}.bias"], 1)
                for it in ("conv_reduce", "conv_expand")
            )
            pool = nn.AdaptiveAvgPool2d(1)
            self.gate = nn.Sequential(pool, reduce, nn.ReLU(), expand, nn.Hardsigmoid())
        self.last = last
        self.residual = stride == 1 and hidden[0].in_channels == last.out_channels

    def forward(self, maps: Tensor) -> Tensor:
        hidden = self.hidden(maps)
        answer: Tensor = self.last(hidden if self.gate is None else hidden * self.gate(hidden))
        return maps + answer if self.residual else answer


def load_mobilenet(weights_dir: str = "") -> MobileNet:
    try:
        return MobileNet(MOBILENET_V3.load(weights_dir)).requires_grad_(False).eval()
    except KeyError as error:
        raise WeightsError(
            f"{MOBILENET_V3.file_name} lacks {error}; run `stct weights FOLDER` again"
        ) from error


def _normalised(weights: Weights, convolution: str, norm: str, stride: int) -> nn.Conv2d:
    gain = weights[f"{norm}.weight"] / (weights[f"{norm}.running_var"] + NORM_EPSILON).sqrt()
    bias = weights[f"{norm}.bias"] - gain * weights[f"{norm}.running_mean"]
    return _convolution(weights[f"{convolution}.weight"] * gain.view(-1, 1, 1, 1), bias, stride)


def _convolution(weight: Tensor, bias: Tensor, stride: int) -> nn.Conv2d:
    outputs, inputs, size, _ = weight.shape
    groups = outputs if inputs == 1 else 1
    layer = nn.Conv2d(inputs * groups, outputs, size, stride, size // 2, 1, groups, device="meta")
    layer.load_state_dict({"weight": weight.float(), "bias": bias.float()}, assign=True)
    return layer

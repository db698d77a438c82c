"""CNN-E: the first ten convolutions of VGG-16, frozen."""

from functools import lru_cache

import torch
from torch import Tensor, nn

from stct_ros.trackers.device import frozen_dtype
from stct_ros.trackers.winograd import WinogradConv
from stct_ros.weights import VGG16, WeightsError
from stct_ros.weights.backbones import IMAGENET_MEAN, IMAGENET_STD

STAGES = ((64, 64), (128, 128), (256, 256, 256), (512, 512, 512))  # channels; pooling parts them
CONV3_3_END = 16


def plain_layers(weights_dir: str = "") -> nn.Sequential:
    """The layers up to conv4_3's ReLU, numbered as torchvision's, with their ImageNet weights."""
    # Not from torchvision itself: it pins one torch, and pip would replace a robot's own with it.
    layers, inputs = nn.Sequential(), 3
    for stage in STAGES:
        if inputs > 3:
            layers.append(nn.MaxPool2d(2))
        for outputs in stage:
            layers.append(nn.Conv2d(inputs, outputs, 3, padding=1, device="meta"))
            layers.append(nn.ReLU(inplace=True))
            inputs = outputs
    weights = VGG16.load(weights_dir)
    try:
        layers.load_state_dict(
            {name.removeprefix("features."): value.float() for name, value in weights.items()},
            assign=True,
        )
    except RuntimeError as error:
        raise WeightsError(
            f"{VGG16.file_name} holds another network; run `stct weights FOLDER` again. {error}"
        ) from error
    return layers.requires_grad_(False).eval()


class Vgg:
    """Turns BGR crops into feature maps on one device."""

    def __init__(self, layers: nn.Sequential, device: torch.device) -> None:
        self.device, self._dtype = device, frozen_dtype(device)
        self._mean = 255 * torch.tensor(IMAGENET_MEAN).view(3, 1, 1).to(device)
        self._std = 255 * torch.tensor(IMAGENET_STD).view(3, 1, 1).to(device)
        if device.type == "cpu":
            # cuDNN makes this choice itself. With three inputs the first layer gains nothing.
            layers = nn.Sequential(
                layers[0],
                *(WinogradConv(it) if isinstance(it, nn.Conv2d) else it for it in layers[1:]),
            )
        else:
            layers = layers.to(device, self._dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._to_conv3, self._to_conv4 = layers[:CONV3_3_END], layers[CONV3_3_END:]

    def __call__(self, crop: Tensor) -> tuple[Tensor, Tensor]:
        """(S, S, 3) uint8 BGR -> conv3_3 (256, S/4, S/4) and conv4_3 (512, S/8, S/8)."""
        rgb = crop.flip(-1)[None].permute(0, 3, 1, 2)
        conv3 = self._to_conv3(((rgb - self._mean) / self._std).to(self._dtype))
        return conv3[0].float(), self._to_conv4(conv3)[0].float()


def load_vgg(weights_dir: str, device: torch.device) -> Vgg:
    """The network is frozen, so successive trackers share it while its file is unchanged."""
    return _shared_vgg(weights_dir, VGG16.file(weights_dir).stat().st_ctime_ns, device)


@lru_cache(maxsize=1)
def _shared_vgg(weights_dir: str, changed: int, device: torch.device) -> Vgg:
    return Vgg(plain_layers(weights_dir), device)

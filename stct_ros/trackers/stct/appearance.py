"""The two online networks of one target, over CNN-E. Line numbers are algorithm 1's."""

from typing import NamedTuple

import torch
from torch import Tensor

from stct_ros.trackers.boxes import Box, Floats, in_frame
from stct_ros.trackers.contract import Image
from stct_ros.trackers.crops import crop
from stct_ros.trackers.ensemble.training import Ensemble, Sample, centred_sample
from stct_ros.trackers.ensemble.views import first_views
from stct_ros.trackers.stct.parameters import StctParameters
from stct_ros.trackers.stct.peaks import find_peak, motion_prior
from stct_ros.trackers.stct.scale import ScaleNetwork
from stct_ros.trackers.steps import device_step
from stct_ros.trackers.vgg import Vgg
from stct_ros.trackers.whitening import Whitening


class Finding(NamedTuple):
    """One look at a region. Its tensors stay on the device, for the learning that may follow."""

    region: Box
    heat: Floats  # (H, W)
    box: Box  # at the peak, and of the old size
    peak: float  # the paper's conf_t
    likeness: float  # to the mean appearance
    factor: float  # the best scale
    features: Tensor  # (channels, H, W)
    scales: Tensor  # (S, D), the scale network's inputs at the peak
    best_scale: Tensor  # (1), its index


class Appearance:
    def __init__(self, vgg: Vgg, image: Image, box: Box, parameters: StctParameters) -> None:
        """Lines 1 to 3."""
        self._vgg, self.device, self._parameters = vgg, vgg.device, parameters
        region = box.padded(parameters.context)
        crops = first_views(image, region, parameters.input_size, parameters)
        maps = (self._extract(torch.from_numpy(it).to(self.device)) for it in crops)
        fine, coarse = map(torch.stack, zip(*maps, strict=True))
        self._whiten = Whitening(coarse, parameters.channels, parameters.whitening)
        self._whiten_scale = Whitening(fine[:1], parameters.scale_channels, parameters.whitening)
        samples = [self._sample(self._whiten(it), region, box) for it in coarse]
        self._ensemble = Ensemble(samples, parameters, parameters.seed)
        self._ensemble.train(parameters.first_iterations)
        self._ensemble.select()
        window = torch.tensor([(0.5, 0.5), self._window_size(region, box)]).to(self.device)
        self._scale = ScaleNetwork(self._whiten_scale(fine[0]), window, parameters)

    def look(self, image: Image, region: Box, last: Box, prior: tuple[float, float]) -> Finding:
        """`prior` is the weight and the sigma of the preference for the region's middle."""
        frame = (image.shape[1], image.shape[0])
        left, top, width, height = Box(0, 0, *frame).in_cells(region, 1)
        limits = [(left, top), (left + width, top + height), self._window_size(region, last)]
        pixels = torch.from_numpy(crop(image, region, self._parameters.input_size))
        answer, *kept = self._examine(pixels, torch.tensor(limits, dtype=torch.float32), prior)
        values = answer.cpu().numpy()
        x, y, peak, likeness, best = values[:5].tolist()
        centre = in_frame((region.x + region.width * x, region.y + region.height * y), frame)
        heat, factor = values[5:].reshape(kept[0].shape[1:]), self._scale.factors[round(best)]
        return Finding(region, heat, last.moved_to(centre), peak, likeness, factor, *kept)

    def learn_scale(self, found: Finding) -> None:
        self._scale.update(found.scales, found.best_scale)

    def learn_looks(self, found: Finding) -> None:
        self._ensemble.update(self._sample(found.features, found.region, found.box))

    @device_step
    def _examine(
        self, pixels: Tensor, limits: Tensor, prior: tuple[float, float]
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Lines 5 to 8. The second crop is a window into the features of the first.

        `limits` is (3, 2), as shares of the region: the frame's corners, and that window's size.
        """
        fine, coarse = self._extract(pixels)
        features = self._whiten(coarse)
        heat = self._ensemble.heat_map(features)
        place, peak = find_peak(heat, motion_prior(heat, *prior))
        low, high, size = limits
        centre = (place / len(heat)).clamp(low, high)
        scales = self._scale.samples(self._whiten_scale(fine), torch.stack([centre, size]))
        likeness, best = self._scale.likeness(scales), self._scale.predict(scales)
        answer = torch.cat([centre, peak, likeness[None], best.float(), heat.flatten()])
        return answer, features, scales, best

    def _extract(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        conv3, conv4 = (it.sqrt() for it in self._vgg(pixels))  # tames the few huge activations
        return conv3 if self._parameters.scale_layer == "conv3_3" else conv4, conv4

    def _sample(self, features: Tensor, region: Box, box: Box) -> Sample:
        centre = box.in_cells(region, features.shape[-1]).centre
        return centred_sample(features, centre, self._parameters.label_sigma)

    def _window_size(self, region: Box, box: Box) -> tuple[float, float]:
        return box.padded(self._parameters.scale_context).in_cells(region, 1)[2:]

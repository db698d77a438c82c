"""SPN, the scale prediction network: one linear layer over the target at several scales."""

import torch
from torch import Tensor
from torch.nn import functional

from stct_ros.trackers.stct.parameters import StctParameters


def scale_factors(count: int, smallest: float, largest: float) -> list[float]:
    """The set S: equal ratios from `smallest` up to 1, and from there to `largest`."""
    half = count // 2
    below = [smallest ** (step / half) for step in range(half, 0, -1)]
    return [*below, 1.0, *(largest ** (step / half) for step in range(1, half + 1))]


def scale_transform(features: Tensor, window: Tensor, factors: Tensor, size: int) -> Tensor:
    """T(X, s): `window`, grown by each factor and resized bilinearly, in two small products.

    features (C, H, W), factors (S) -> (S, C, size, size). `window` is (2, 2): its centre x, y and
    its width and height, as shares of the map.
    """
    steps = (torch.arange(size, device=features.device) + 0.5) / size - 0.5

    def taps(axis: int, cells: int) -> Tensor:  # (S, 1, size, cells)
        centre, extent = cells * window[:, axis]
        places: Tensor = centre + extent * factors[:, None, None, None] * steps[:, None]
        return (1 - (places - torch.arange(cells, device=features.device) - 0.5).abs()).relu()

    return taps(1, features.shape[1]) @ features @ taps(0, features.shape[2]).mT


def hinge_gradient(weight: Tensor, samples: Tensor, true: Tensor, decay: float) -> Tensor:
    """The gradient of equation 12, L_S = max(0, 1 + max_{s != s*} F_S(s) - F_S(s*)) + R_S.

    weight (D), samples (S, D), and the index `true` (1); R_S = decay / 2 * |weight|^2.
    """
    margins = torch.arange(len(samples), device=samples.device) != true
    # The true scale wins here just when the hinge is flat, and the difference is then zero.
    rival = (samples @ weight + margins).argmax(0, keepdim=True)
    return (samples.index_select(0, rival) - samples.index_select(0, true))[0] + decay * weight


class ScaleNetwork:
    def __init__(self, features: Tensor, window: Tensor, parameters: StctParameters) -> None:
        """Line 3 of algorithm 1. features: (C, H, W) of the first frame."""
        self._parameters = parameters
        self.factors = scale_factors(parameters.scales, parameters.min_scale, parameters.max_scale)
        self._factors = torch.tensor(self.factors).to(features.device)
        unchanged = parameters.scales // 2
        steps = torch.arange(parameters.scales, device=features.device) - unchanged
        # The background averages out of the mean appearance, which so favours a tight window.
        self._penalties = parameters.shrink_penalty * (-steps).clamp(min=0)
        self._penalties += parameters.growth_penalty * steps.clamp(min=0)
        samples = self.samples(features, window)
        self._template = samples[unchanged].clone()
        self._weight = torch.zeros_like(self._template)
        true = torch.tensor([unchanged]).to(features.device)
        self._descend(samples, true, parameters.scale_first_iterations)

    def samples(self, features: Tensor, window: Tensor) -> Tensor:
        """The layer's inputs, (S, D), each of length 1 and without its channels' means."""
        resized = scale_transform(features, window, self._factors, self._parameters.scale_size)
        # With the means left in, a window on the target's middle scores best, and boxes shrink.
        centred = resized - resized.mean((2, 3), keepdim=True)
        return functional.normalize(centred.flatten(1), dim=1)

    def likeness(self, samples: Tensor) -> Tensor:
        """The best cosine between a scale and the target's mean appearance."""
        return (samples @ functional.normalize(self._template, dim=0)).max()

    def predict(self, samples: Tensor) -> Tensor:
        """Line 8: the index of the best scale, (1)."""
        weight = self._weight + self._parameters.scale_template_weight * self._template
        return (samples @ weight - self._penalties).argmax(0, keepdim=True)

    def update(self, samples: Tensor, true: Tensor) -> None:
        """Line 10."""
        self._descend(samples, true, self._parameters.scale_update_iterations)
        self._template.lerp_(samples.index_select(0, true)[0], self._parameters.scale_template_rate)

    def _descend(self, samples: Tensor, true: Tensor, iterations: int) -> None:
        rate, decay = self._parameters.scale_rate, self._parameters.scale_weight_decay
        for _ in range(iterations):
            self._weight -= rate * hinge_gradient(self._weight, samples, true, decay)

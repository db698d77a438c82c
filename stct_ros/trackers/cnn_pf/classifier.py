"""The pretrained network under a two-way softmax: scoring patches, and fine-tuning."""

from __future__ import annotations

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.adam import adam

from stct_ros.trackers.cnn_pf.network import UNITS, Features
from stct_ros.trackers.cnn_pf.patches import Planes
from stct_ros.trackers.quantised import QuantisedLinear
from stct_ros.trackers.steps import device_step

CPU_BLOCK = 256  # patches whose maps fit a CPU's cache; all at once takes twice as long
CONVOLUTION_RATE, SOFTMAX_RATE = 5.0, 3.0  # times the hidden layer's; their weights are larger
BETAS = (0.5, 0.99)  # little momentum, since updates are short and far apart
# Keeps the moments of silent units from decaying to denormal numbers, which are slow.
WEIGHT_DECAY = 1e-12
FUSED = torch.__version__ >= "2.4"  # the first to fuse Adam on a CPU


class Adam:
    """State for torch's function. Its class imports a compiler, which delays the first box."""

    def __init__(self, weights: list[Tensor]) -> None:
        self.weights = weights
        self._means, self._squares = ([torch.zeros_like(it) for it in weights] for _ in range(2))
        self._counts = [it.new_zeros(()) for it in weights]

    def restart(self) -> None:
        for it in (*self._means, *self._squares, *self._counts):
            it.zero_()

    @torch.no_grad()
    def step(self, gradients: list[Tensor], rate: Tensor) -> None:
        # The fused kernel takes each gradient to be laid out as its weight is.
        dense = [it.flatten().view(it.shape) for it in gradients]
        adam(
            *(self.weights, dense, self._means, self._squares, [], self._counts),
            foreach=False,
            fused=FUSED,
            amsgrad=False,
            beta1=BETAS[0],
            beta2=BETAS[1],
            lr=rate,
            weight_decay=WEIGHT_DECAY,
            eps=1e-8,
            maximize=False,
        )


class Classifier:
    def __init__(self, pretrained: Features, device: torch.device) -> None:
        self._pretrained, self.device = pretrained, device
        self.features = copy.deepcopy(pretrained).to(device)
        self.softmax = nn.Linear(UNITS, 2).to(device)
        self._quantised = QuantisedLinear(self.features.hidden) if device.type == "cpu" else None
        convolutions = [it for it in self.features.children() if isinstance(it, nn.Conv2d)]
        self._groups = [
            (Adam([*self.softmax.parameters()]), SOFTMAX_RATE),
            (Adam([*self.features.hidden.parameters()]), 1.0),
            (Adam([it for layer in convolutions for it in layer.parameters()]), CONVOLUTION_RATE),
        ]

    def restart(self) -> None:
        """Forget any target."""
        self.features.load_state_dict(self._pretrained.state_dict())
        for it in self.softmax.parameters():
            nn.init.zeros_(it)
        for optimiser, _ in self._groups:
            optimiser.restart()
        self._changed = True

    @torch.no_grad()
    def log_odds(self, patches: Planes) -> Tensor:
        """(N,): the softmax's confidence that a patch is the target is the sigmoid of this."""
        if self._quantised is None:
            return self._log_odds(self.features(patches))
        if self._changed:
            self._quantised.refresh()
            self._changed = False
        blocks = zip(*(torch.split(it, CPU_BLOCK) for it in patches), strict=True)
        units = (self._quantised(self.features.pooled(Planes(*it))).relu_() for it in blocks)
        return torch.cat([self._log_odds(it) for it in units])

    def learn(self, patches: Planes, labels: Tensor, rate: float) -> None:
        """One step on the cross-entropy, for every layer. `labels` is (N,), in 0..1."""
        self._step(patches, labels, torch.tensor([rate * gain for _, gain in self._groups]))
        self._changed = True

    @device_step
    def _step(self, patches: Planes, labels: Tensor, rates: Tensor) -> None:
        log_odds = self._log_odds(self.features(patches))
        loss = functional.binary_cross_entropy_with_logits(log_odds, labels)
        weights = [it for optimiser, _ in self._groups for it in optimiser.weights]
        gradients = iter(torch.autograd.grad(loss, weights))
        for (optimiser, _), rate in zip(self._groups, rates, strict=True):
            optimiser.step([next(gradients) for _ in optimiser.weights], rate)

    def _log_odds(self, units: Tensor) -> Tensor:
        background, target = self.softmax(units).unbind(1)
        return torch.sub(target, background)

"""SGD with momentum. torch's own imports its compiler, which delays the first box by seconds."""

import torch
from torch import Tensor


class Descent:
    def __init__(self, weights: list[Tensor], momentum: float, decay: float) -> None:
        self._weights, self._momentum, self._decay = weights, momentum, decay
        self._speeds = [torch.zeros_like(it) for it in weights]

    def step(self, loss: Tensor, rate: float) -> None:
        gradients = torch.autograd.grad(loss, self._weights)
        with torch.no_grad():
            for weight, speed, gradient in zip(self._weights, self._speeds, gradients, strict=True):
                speed.mul_(self._momentum).add_(gradient.add(weight, alpha=self._decay))
                weight.add_(speed, alpha=-rate)

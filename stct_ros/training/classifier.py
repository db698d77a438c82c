"""Pretraining `cnn_pf`'s network to tell classes of photos apart: the paper's section 3.1."""

from __future__ import annotations

import copy
import math
from collections import OrderedDict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from stct_ros.trackers.cnn_pf.network import UNITS, Features
from stct_ros.trackers.cnn_pf.patches import Planes, cut, normalised
from stct_ros.training.classes import Example, find_classes, read_examples
from stct_ros.training.run import Training

BATCH = 100
LEARNING_RATE, MOMENTUM, WEIGHT_DECAY = 0.04, 0.9, 5e-4
WARM_UP_STEPS = 200
DROPOUT = 0.25
SHIFT, ZOOM = 0.2, 0.15  # the most that a photo is moved, in halves of it, and resized, in e-folds


class ClassifierTraining(Training):
    tracker = "cnn_pf"
    photos: list[Example]
    held_out: list[Example]

    def _prepare(self) -> list[Any]:
        names, self.photos, self.held_out = find_classes(self._plan.photos)
        self._training, self._testing = read_examples(self.photos), read_examples(self.held_out)
        layers = OrderedDict(
            features=Features(), dropout=nn.Dropout(DROPOUT), classes=nn.Linear(UNITS, len(names))
        )
        self._network = nn.Sequential(layers).to(self._device)
        self._optimizer = torch.optim.SGD(
            self._network.parameters(), LEARNING_RATE, MOMENTUM, weight_decay=WEIGHT_DECAY
        )
        return [self._network, self._optimizer]

    def _list_files(self) -> list[Path]:
        return [example.file for example in self.photos + self.held_out]

    def _steps(self, generator: torch.Generator) -> Iterator[float]:
        images, labels = self._training
        while True:
            for batch in torch.split(torch.randperm(len(labels), generator=generator), BATCH):
                patches = _varied(normalised(images[batch].to(self._device)), generator)
                yield self._learn(patches, labels[batch].to(self._device)).cpu().item()

    def _learn(self, patches: Planes, labels: Tensor) -> Tensor:
        falling = (1 + math.cos(math.pi * self.step / self._plan.steps)) / 2
        rate = LEARNING_RATE * min((self.step + 1) / WARM_UP_STEPS, falling)
        self._optimizer.param_groups[0]["lr"] = rate
        # Over BATCH, so that the few photos left at the end of a pass count no more than others.
        loss = functional.cross_entropy(self._network.train()(patches), labels, reduction="sum")
        self._optimizer.zero_grad()
        torch.autograd.backward(loss / BATCH)
        self._optimizer.step()
        return loss.detach() / len(labels)

    @torch.no_grad()
    def _score(self) -> str:
        network, (images, labels) = self._network.eval(), self._testing
        scores = (network(normalised(it.to(self._device))) for it in torch.split(images, BATCH))
        best = torch.cat([it.argmax(1).cpu() for it in scores])
        return f"accuracy {(best == labels).float().mean():.1%}"

    def _trained(self) -> nn.Module:
        return copy.deepcopy(self._network).half()


def _varied(photos: Planes, generator: torch.Generator) -> Planes:
    """Each one moved, resized and perhaps mirrored."""
    noise = 2 * torch.rand(len(photos.grey), 1, 5, generator=generator) - 1
    sizes = 2 * (ZOOM * noise[..., 2:4]).exp()
    sizes[..., 0] *= noise[..., 4].sign()
    return cut(photos, torch.cat([SHIFT * noise[..., :2], sizes], -1).to(photos.grey.device))

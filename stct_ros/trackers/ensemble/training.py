"""Algorithm 1's learning: a first frame, then updates that move candidates into the ensemble."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from stct_ros.trackers.ensemble.descent import Descent
from stct_ros.trackers.ensemble.learners import BaseLearners, random_masks
from stct_ros.trackers.ensemble.losses import euclidean_loss, gaussian_label, sequential_losses
from stct_ros.trackers.ensemble.parameters import EnsembleParameters

MIN_REFERENCE = 0.25


class Sample(NamedTuple):
    features: Tensor  # (C, H, W)
    label: Tensor  # (H, W)


def centred_sample(features: Tensor, centre: tuple[float, float], sigma: float) -> Sample:
    """Roll (C, H, W) by whole cells until the target at `centre` (x, y) is in the middle.

    It stands in for the paper's second crop, and lets the masks divide the target into parts.
    """
    height, width = features.shape[1:]
    right, down = round(width / 2 - centre[0]), round(height / 2 - centre[1])
    label = gaussian_label(features, (centre[0] + right, centre[1] + down), sigma)
    return Sample(features.roll((down, right), (1, 2)), label)


class Ensemble:
    """Learns one target against its background, and answers with a heat map."""

    def __init__(self, first: Sequence[Sample], parameters: EnsembleParameters, seed: int) -> None:
        """`first` holds views of the first frame, the plain one first. `train` comes next."""
        self._parameters = parameters
        self._first = first
        self._memory: list[Sample] = []
        self._random = np.random.default_rng(seed)
        self._device = first[0].features.device

        generator = torch.Generator().manual_seed(seed)
        grid, keep = (
            (parameters.mask_grid, parameters.mask_probability) if parameters.masks else (1, 1)
        )
        self.learners = BaseLearners(
            random_masks(parameters.learners, grid, keep, generator),
            len(first[0].features),
            (parameters.hidden_kernel, parameters.output_kernel),
            generator,
            self._device,
        )
        self._descent = Descent(self.learners.weights, parameters.momentum, parameters.weight_decay)
        self.members = torch.ones(parameters.learners, device=self._device)  # 0 for a candidate
        self._reference = torch.ones((), device=self._device)
        self.steps_left, self.selected = parameters.first_iterations, False

    def train(self, steps: int) -> None:
        """Line 1, up to `steps` further. Until `select`, all learners are members."""
        for _ in range(min(steps, self.steps_left)):
            order = self._random.permutation(len(self._first))[: self._parameters.batch]
            self._first_step(tuple(self._first[index] for index in order.tolist()))
            self.steps_left -= 1
        self._calibrate()

    def select(self) -> None:
        """Line 2: the best learners form the ensemble."""
        parameters, self.selected = self._parameters, True
        if parameters.sequential:
            with torch.no_grad():
                ranks = euclidean_loss(*self._answer(self._first)).argsort().argsort()
            self.members.copy_(ranks < parameters.first_members)
        self._calibrate()
        if not self._reference.isfinite():
            raise ValueError(f"training diverged; lower first_rate ({parameters.first_rate:g})")

    def heat_map(self, features: Tensor) -> Tensor:
        """Line 6: (C, H, W) -> (H, W). The target in the first frame scores 1."""
        return self.learners.mean(features[None], self.members)[0] / self._reference

    def update(self, sample: Sample) -> None:
        """Lines 10 to 13."""
        for _ in range(self._parameters.update_iterations):
            losses = self._sequential_step(self._replay_with(sample), self._parameters.update_rate)
        self._admit_best(*losses)
        self._calibrate()
        self._remember(sample)

    def _first_step(self, batch: tuple[Sample, ...]) -> None:
        rate = self._parameters.first_rate
        if self._parameters.sequential:
            self._descent.step(euclidean_loss(*self._answer(batch)).sum(), rate)
        else:
            self._sequential_step(batch, rate)  # all are members, so this is joint training

    def _answer(self, batch: Sequence[Sample]) -> tuple[Tensor, Tensor]:
        features, labels = (torch.stack(column) for column in zip(*batch, strict=True))
        return self.learners.masked(features), labels

    def _sequential_step(self, batch: Sequence[Sample], rate: float) -> tuple[Tensor, Tensor]:
        ensemble_loss, candidate_losses = sequential_losses(
            *self._answer(batch), self.members, self._parameters.eta
        )
        # The mean gives each member 1/|E| of the gradient; undo that, so one rate serves all.
        self._descent.step(self.members.sum() * ensemble_loss + candidate_losses.sum(), rate)
        return ensemble_loss.detach(), candidate_losses.detach()

    def _admit_best(self, ensemble_loss: Tensor, candidate_losses: Tensor) -> None:
        """Equation 14: the density is a Dirac delta on the candidate with the smallest loss."""
        best = candidate_losses.masked_fill(self.members > 0, torch.inf).argmin(0, keepdim=True)
        needed = (ensemble_loss > self._parameters.epsilon).float()
        self.members.index_add_(0, best, needed[None]).clamp_(max=1)  # all may be members already

    def _replay_with(self, sample: Sample) -> tuple[Sample, ...]:
        pools = [self._first] + [self._memory or self._first] * self._parameters.batch
        chosen = pools[: self._parameters.batch - 1]
        return sample, *(pool[int(self._random.integers(len(pool)))] for pool in chosen)

    def _remember(self, sample: Sample) -> None:
        # Forgetting at random leaves many recent frames and a few old ones.
        if len(self._memory) == self._parameters.memory:
            self._memory.pop(self._random.integers(len(self._memory)))
        self._memory.append(sample)

    def _calibrate(self) -> None:
        # Learners fit their label through a mask and answer without it, so they overshoot.
        features, label = self._first[0]
        answer = self.learners.mean(features[None], self.members)[0]
        self._reference.copy_((answer * (label > label.max() / 2)).max().clamp(min=MIN_REFERENCE))

"""The losses of the base learners. Each is a mean over the N samples of a batch."""

import torch
from torch import Tensor


def euclidean_loss(answers: Tensor, labels: Tensor) -> Tensor:
    """Equation 11, for each learner. answers (N, K, H, W), labels (N, H, W) -> (K)."""
    return (answers - labels[:, None]).square().sum((2, 3)).mean(0)


def sequential_losses(
    answers: Tensor, labels: Tensor, members: Tensor, eta: float
) -> tuple[Tensor, Tensor]:
    """Equation 13: the ensemble's loss L_E, a scalar, and each candidate's loss L_C, (K).

    answers (N, K, H, W), labels (N, H, W). `members` (K) is 1 for a member, whose L_C is 0.
    """
    ensemble = (answers * members[:, None, None]).sum(1, keepdim=True) / members.sum()
    # The ensemble is fixed while a candidate learns what it misses.
    helped = answers + eta * ensemble.detach()
    return euclidean_loss(ensemble, labels)[0], euclidean_loss(helped, labels) * (1 - members)


def gaussian_label(like: Tensor, centre: tuple[float, float], sigma: float) -> Tensor:
    """The target map M: (H, W) as `like`, with peak 1 at `centre` (x, y), in cells."""
    rows, columns = (torch.arange(it, device=like.device) + 0.5 for it in like.shape[-2:])
    distances = (rows[:, None] - centre[1]).square() + (columns - centre[0]).square()
    return torch.exp(-distances / (2 * sigma**2))

"""What the matcher is asked to answer, and how well it does."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from stct_ros.trackers.stct_fast.matcher import Answer
from stct_ros.training.batches import Truth

HIDDEN, SEEN = 0.15, 0.5  # visible shares between which the score's label rises from 0 to 1
LABEL_SPREAD = 0.2  # of the box
BOX_WEIGHT, EDGE_WEIGHT, MASK_WEIGHT = 4.0, 1.0, 4.0


def matcher_loss(answer: Answer, truth: Truth, places: Tensor) -> Tensor:
    """`places` (2, 14, 14) are the cells' centres."""
    boxes = truth.boxes[:, :, None, None]
    low, high = boxes.chunk(2, 1)
    spread = (LABEL_SPREAD * (high - low)).clamp(min=0.5)
    bell = (-((places - (low + high) / 2) / spread).square().sum(1) / 2).exp()
    presence = ((truth.visible - HIDDEN) / (SEEN - HIDDEN)).clamp(0, 1).view(-1, 1, 1)
    # A flat top gives the nearest cell the full label, wherever in it the centre lies.
    label = (2 * bell - 0.2).clamp(0, 1) * presence
    weight = label * ((low < places) & (places < high)).all(1)
    weight = weight / weight.sum().clamp(min=1)

    overlap, generalised = _overlaps(answer.boxes, boxes)
    edges = ((answer.boxes - boxes).abs() / (high - low).clamp(min=0.5).repeat(1, 2, 1, 1)).mean(1)
    box_loss = BOX_WEIGHT * (1 - generalised) + EDGE_WEIGHT * edges
    overlap_loss = cross_entropy(answer.overlap, overlap.detach(), reduction="none")
    return (
        cross_entropy(answer.score, label, reduction="sum") / (3 * len(label))
        + (weight * (box_loss + overlap_loss)).sum()
        + MASK_WEIGHT * cross_entropy(answer.mask, truth.masks)
    )


def outcomes(answer: Answer, truth: Truth) -> tuple[Tensor, Tensor]:
    """The best cell's IoU where the target is seen, and whether it is claimed where it is not."""
    score, best = answer.score.flatten(1).max(1, keepdim=True)
    overlap = _overlaps(answer.boxes, truth.boxes[:, :, None, None])[0].flatten(1).gather(1, best)
    return overlap[truth.visible >= SEEN], (score[truth.visible <= HIDDEN, 0] > 0).float()


def _overlaps(boxes: Tensor, true: Tensor) -> tuple[Tensor, Tensor]:
    """IoU and generalised IoU (Rezatofighi et al., 2019). (N, 4, H, W) -> (N, H, W) each."""

    def area(low: Tensor, high: Tensor) -> Tensor:
        width, height = (high - low).clamp(min=0).unbind(1)
        return width * height

    (low, high), (true_low, true_high) = boxes.chunk(2, 1), true.chunk(2, 1)
    shared = area(torch.maximum(low, true_low), torch.minimum(high, true_high))
    union = area(low, high) + area(true_low, true_high) - shared
    hull = area(torch.minimum(low, true_low), torch.maximum(high, true_high))
    return shared / union, shared / union - (hull - union) / hull

"""One frame's work on the device: from a view and the particles to their weights and their mode."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

from stct_ros.trackers.boxes import Floats
from stct_ros.trackers.cnn_pf.classifier import Classifier
from stct_ros.trackers.cnn_pf.gallery import looks
from stct_ros.trackers.cnn_pf.network import Features
from stct_ros.trackers.cnn_pf.particles import SAME_PLACE, mode
from stct_ros.trackers.cnn_pf.patches import Planes
from stct_ros.trackers.cnn_pf.views import View, overlaps
from stct_ros.trackers.steps import device_step


class Finding(NamedTuple):
    """The last three stay on the device."""

    mode: list[float]  # centre x, y, width and height
    score: float  # the softmax of the best particle there
    cosines: Floats  # (K,): of the mode's look with each known one
    particles: Tensor  # (N, 5): each box and its log odds
    weights: Tensor  # (N,)
    patches: Planes
    look: Tensor  # (1, UNITS), the mode's


class Scorer:
    def __init__(self, classifier: Classifier, pretrained: Features, device: torch.device) -> None:
        self._classifier, self._pretrained, self.device = classifier, pretrained, device

    def score(self, view: View, boxes: Tensor, known: Tensor, sharpness: float) -> Finding:
        """`boxes` (N, 4) are equally likely particles, and `known` (K, UNITS) the gallery's."""
        answer, kept = self._examine(view, boxes, known, sharpness)
        summary, cosines, particles = torch.split(answer.cpu(), [5, len(known), 5 * len(boxes)])
        *box, score = summary.tolist()
        return Finding(box, score, cosines.numpy(), particles.view(-1, 5), *kept)

    @device_step
    def planes(self, view: View) -> Planes:
        return view.planes()

    @device_step
    def _examine(
        self, view: View, boxes: Tensor, known: Tensor, sharpness: float
    ) -> tuple[Tensor, tuple[Tensor, Planes, Tensor]]:
        planes = view.planes()
        patches = view.patches(planes, boxes)
        log_odds = self._classifier.log_odds(patches)
        weights = (sharpness * log_odds).softmax(0)
        box = mode(boxes, weights)
        best = log_odds.masked_fill(overlaps(boxes, box) < SAME_PLACE, -torch.inf).max().sigmoid()
        look = looks(self._pretrained, view.patches(planes, box))
        parts = (box, best, known @ look.T, torch.cat([boxes, log_odds[:, None]], 1))
        return torch.cat([it.flatten() for it in parts]), (weights, patches, look)

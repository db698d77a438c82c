"""The frozen part of `stct_fast` as two networks: one describes a crop, and one matches it."""

from __future__ import annotations

from copy import deepcopy
from typing import NamedTuple

import torch
from torch import Tensor, nn

from stct_ros.trackers.boxes import Box, Floats
from stct_ros.trackers.device import frozen_dtype
from stct_ros.trackers.frozen import frozen
from stct_ros.trackers.stct_fast.backbone import (
    CELLS,
    COARSE_CHANNELS,
    FINE_CHANNELS,
    INPUT_SIZE,
    MobileNet,
    load_mobilenet,
)
from stct_ros.trackers.stct_fast.matcher import WIDTH, Matcher, Primer, Template
from stct_ros.trackers.steps import device_step
from stct_ros.weights.trained import load_trained


class View(NamedTuple):
    """One pass over a square region of a frame. Its tensors stay on the device, for learning."""

    region: Box
    score: Floats  # (14, 14), 0..1
    overlap: Floats  # (14, 14), 0..1
    boxes: Floats  # (4, 14, 14): left, top, right, bottom, in cells
    heat: Floats  # (14, 14), 0..1: the ensemble's
    features: Floats  # (C, 14, 14), for the gallery
    reduced: Tensor  # (channels, 14, 14), for the ensemble
    embedding: Tensor  # (1, WIDTH, 14, 14), in case it becomes a template


def template_of(embedding: Tensor, region: Box, box: Box) -> Template:
    x, y, width, height = box.in_cells(region, CELLS)
    return Template(embedding, torch.tensor([[x, y, x + width, y + height]], dtype=torch.float32))


class Describe(nn.Module):
    def __init__(self, backbone: MobileNet, matcher: Matcher) -> None:
        super().__init__()
        self.backbone, self.embed = backbone, deepcopy(matcher.embed)

    def forward(self, crop: Tensor) -> tuple[Tensor, Tensor]:
        """(224, 224, 3) uint8 BGR -> features (C, 14, 14), and the matcher's embedding."""
        features = self.backbone(crop[None].permute(0, 3, 1, 2))[0].float().contiguous()
        fine, coarse = features[0].split([4 * FINE_CHANNELS, COARSE_CHANNELS])
        pooled = torch.cat([fine.reshape(FINE_CHANNELS, 4, CELLS, CELLS).mean(1), coarse])
        return pooled, self.embed(features)


class Match(nn.Module):
    def __init__(self, matcher: Matcher) -> None:
        super().__init__()
        self.matcher = matcher

    def forward(self, embedding: Tensor, *primer: Tensor) -> tuple[Tensor]:
        """(6, 14, 14): each cell's score, overlap and box."""
        answer = self.matcher.search(embedding, Primer(*primer))
        return (torch.cat([answer.score.sigmoid(), answer.overlap.sigmoid(), answer.boxes[0]]),)


class Networks:
    def __init__(self, weights_dir: str, matcher_file: str, device: torch.device) -> None:
        with torch.random.fork_rng([]):  # the caller's random numbers are left as they were
            matcher = Matcher()
        load_trained(matcher, "stct_fast", matcher_file)
        # The matcher stays in fp32: its attention passes the largest half-precision number.
        backbone = load_mobilenet(weights_dir).to(frozen_dtype(device))
        crop = torch.zeros(INPUT_SIZE, INPUT_SIZE, 3, dtype=torch.uint8)
        blank = Template(torch.zeros(1, WIDTH, CELLS, CELLS), torch.tensor([[5.0, 5.0, 9.0, 9.0]]))
        primer = matcher.requires_grad_(False).prime(blank, blank)
        self.device = device
        self.describe = frozen(Describe(backbone, matcher), (crop,), device)
        self.match = frozen(Match(matcher), (blank.embedding, *primer), device)
        self._matcher = matcher  # which `frozen` has moved

    @device_step
    def prime(self, first: Template, recent: Template) -> Primer:
        return self._matcher.prime(first, recent)

"""From clips to batches: the backbone's features, a replay buffer, and who is whose template."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import IterableDataset, get_worker_info

from stct_ros.trackers.frozen import frozen
from stct_ros.trackers.stct_fast.backbone import INPUT_SIZE, load_mobilenet
from stct_ros.trackers.stct_fast.matcher import Answer, Matcher, Template
from stct_ros.training.clips import VIEWS, Clip
from stct_ros.training.photos import PhotoFiles
from stct_ros.training.things import Pool

# For each view that is searched, the choices of (first, recent) template.
TEMPLATES = (
    ((1, 2), (2, 1), (1, 1), (2, 2)),
    ((0, 2), (0, 2), (0, 3), (0, 0)),
    ((0, 1), (0, 1), (0, 0), (1, 1)),
    ((0, 2), (0, 1), (0, 0), (1, 2)),
)
STRANGER_SHARE = 0.07  # of searches, for another clip's target
FIRST_BOX_NOISE = 0.01
# The tracker chose the recent box itself. Unless the first outweighs it, its errors build up.
RECENT_BOX_NOISE = 0.22
DRIFTED_SHARE = 0.1


class Clips(NamedTuple):
    """N clips of V views."""

    features: Tensor  # (N, V, 14, 14, CHANNELS), fp16
    boxes: Tensor  # (N, V, 4)
    decoys: Tensor  # (N, V, 4)
    visible: Tensor  # (N, V)
    masks: Tensor  # (N, V, 28, 28), uint8


class Truth(NamedTuple):
    """For each of the N * V searches."""

    boxes: Tensor
    visible: Tensor
    masks: Tensor


class ClipStream(IterableDataset[Clips | str]):
    """Endless clips, `count` at a time. A text in their place says why there can be no more."""

    def __init__(self, files: list[PhotoFiles], count: int, seed: list[int], folder: str) -> None:
        self._files, self._count, self._seed, self._weights_dir = files, count, seed, folder

    def __iter__(self) -> Iterator[Clips | str]:
        worker = get_worker_info()
        if worker:
            cv2.setNumThreads(0)
        try:
            yield from self.clips(worker.id if worker else 0)
        except ValueError as error:  # torch would bury it in the worker's traceback
            yield str(error)

    def clips(self, worker: int = 0) -> Iterator[Clips]:
        random = np.random.default_rng([*self._seed, worker])
        pool = Pool(self._files, random)
        example = torch.zeros(1, 3, INPUT_SIZE, INPUT_SIZE, dtype=torch.uint8)
        backbone = frozen(load_mobilenet(self._weights_dir), (example,), torch.device("cpu"))
        while True:
            views = [view for _ in range(self._count) for view in Clip(pool, random).views()]
            pixels, *numbers, masks = (
                torch.from_numpy(np.array(it)) for it in zip(*views, strict=True)
            )
            features = torch.cat([backbone(it[None])[0] for it in pixels.permute(0, 3, 1, 2)])
            columns = features.half().permute(0, 2, 3, 1), *(it.float() for it in numbers), masks
            yield Clips(*(torch.unflatten(it, 0, (-1, VIEWS)).contiguous() for it in columns))


class Replay:
    """The newest clips. Making one costs about as much as learning from it, so each is reused."""

    def __init__(self, capacity: int, like: Clips, device: torch.device) -> None:
        self._stored = Clips(*(it.new_empty(capacity, *it.shape[1:], device=device) for it in like))
        self._capacity, self.added = capacity, 0

    def add(self, clips: Clips) -> None:
        places = (self.added + torch.arange(len(clips.boxes))) % self._capacity
        for stored, new in zip(self._stored, clips, strict=True):
            stored[places] = new.to(stored.device)
        self.added += len(places)

    def draw(self, count: int, generator: torch.Generator) -> Clips:
        chosen = torch.randperm(min(self.added, self._capacity), generator=generator)[:count]
        return Clips(*(it[chosen] for it in self._stored))


def search(matcher: Matcher, clips: Clips, generator: torch.Generator) -> tuple[Answer, Truth]:
    """Look for the target in every view, with other views of its clip as the templates."""
    device, count = clips.boxes.device, len(clips.boxes)
    features, boxes, decoys, visible, masks = (it.flatten(0, 1) for it in clips)
    embedding = matcher.embed(features.float().permute(0, 3, 1, 2))

    choice = torch.randint(len(TEMPLATES[0]), (count, VIEWS), generator=generator)
    stranger = torch.rand(count, VIEWS, generator=generator) < STRANGER_SHARE * (count > 1)
    source = (torch.arange(count)[:, None] + stranger.long()) % count
    roles = torch.tensor(TEMPLATES)[torch.arange(VIEWS), choice] + VIEWS * source[..., None]
    old, new = roles.flatten(0, 1).T.to(device)
    drifted = (torch.rand(len(new), 1, generator=generator) < DRIFTED_SHARE).to(device)
    believed = torch.where(drifted, decoys[new], boxes[new])
    first = Template(_gather(embedding, old), _jittered(boxes[old], FIRST_BOX_NOISE, generator))
    recent = Template(_gather(embedding, new), _jittered(believed, RECENT_BOX_NOISE, generator))
    present = ~stranger.flatten().to(device)
    masks = nn.functional.pixel_unshuffle(masks[:, None] / 255, 2) * present.view(-1, 1, 1, 1)
    return matcher(embedding, first, recent), Truth(boxes, visible * present, masks)


def _gather(maps: Tensor, indices: Tensor) -> Tensor:
    """Keeps the channels last in memory, where the convolutions are quickest."""
    return maps.permute(0, 2, 3, 1).index_select(0, indices).permute(0, 3, 1, 2)


def _jittered(boxes: Tensor, noise: float, generator: torch.Generator) -> Tensor:
    """The size, and then each edge, change by up to about `noise`; most boxes change less."""
    amount = noise * torch.rand(len(boxes), 1, generator=generator)
    growth = torch.randn(len(boxes), 1, generator=generator) + 0.3  # boxes tend to swallow more
    moves = torch.randn(boxes.shape, generator=generator) + growth * torch.tensor([-1, -1, 1, 1])
    sizes = (boxes[:, 2:] - boxes[:, :2]).repeat(1, 2)
    return boxes + (amount * moves).clamp(-0.35, 0.35).to(boxes.device) * sizes

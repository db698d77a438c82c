"""Training `stct_fast`'s matcher on clips made from photos with masks."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader

from stct_ros.trackers.stct_fast.matcher import Matcher
from stct_ros.training.batches import Clips, ClipStream, Replay, search
from stct_ros.training.losses import matcher_loss, outcomes
from stct_ros.training.muon import Muon
from stct_ros.training.photos import PhotoFiles, find_photos, split_photos
from stct_ros.training.run import Training

BATCH_CLIPS = 12
FRESH_CLIPS = 4  # in each step, so that a clip is learned from three times
REPLAY_CLIPS = 4000  # 1.8 GB
WARM_UP_STEPS = 100
LEARNING_RATE = 4e-3
DECAY_SHARE = 0.65  # of the steps, at the end, in which the rate falls to 0
WEIGHT_DECAY = 0.04
AVERAGING = 0.99
HELD_OUT_CLIPS = 300


class MatcherTraining(Training):
    tracker = "stct_fast"
    photos: list[PhotoFiles]
    held_out: list[PhotoFiles]

    def _prepare(self) -> list[Any]:
        self.photos, self.held_out = split_photos(find_photos(self._plan.photos))
        self._matcher = Matcher().to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        averaging = get_ema_multi_avg_fn(AVERAGING)  # type: ignore[no-untyped-call]
        self._average = AveragedModel(self._matcher, multi_avg_fn=averaging, use_buffers=True)
        weights = list(self._matcher.parameters())
        self._optimizers = (
            Muon((it for it in weights if _is_hidden_matrix(it)), WEIGHT_DECAY),
            torch.optim.AdamW((it for it in weights if not _is_hidden_matrix(it)), weight_decay=0),
        )
        return [self._matcher, self._average, *self._optimizers]

    def _list_files(self) -> list[Path]:
        return [file for files in self.photos + self.held_out for file in files]

    def _steps(self, generator: torch.Generator) -> Iterator[float]:
        _ = self._held_out_clips  # now, so that a bad photo among them wastes no training
        return (self._learn(clips, generator) for clips in self._batches(generator))

    @cached_property
    def _held_out_clips(self) -> list[Clips]:
        stream = ClipStream(self.held_out, BATCH_CLIPS, [0], self._plan.weights_dir)
        return list(islice(stream.clips(), min(HELD_OUT_CLIPS // BATCH_CLIPS, len(self.held_out))))

    def _batches(self, generator: torch.Generator) -> Iterator[Clips]:
        plan = self._plan
        stream = ClipStream(self.photos, FRESH_CLIPS, [1, plan.seed, self.step], plan.weights_dir)
        loader = DataLoader(
            stream,
            None,
            num_workers=plan.workers,
            prefetch_factor=8,
            multiprocessing_context="spawn",
        )
        # A nearly empty buffer would have its few clips learned by heart.
        head_start = FRESH_CLIPS * min(WARM_UP_STEPS, plan.steps)
        replay = None
        for clips in loader:
            if isinstance(clips, str):
                raise ValueError(clips)
            replay = replay or Replay(REPLAY_CLIPS, clips, self._device)
            replay.add(clips)
            if replay.added >= head_start:
                yield replay.draw(BATCH_CLIPS, generator)

    def _learn(self, clips: Clips, generator: torch.Generator) -> float:
        rising = (self.step + 1) / WARM_UP_STEPS
        falling = (1 - self.step / self._plan.steps) / DECAY_SHARE
        for group in chain.from_iterable(it.param_groups for it in self._optimizers):
            group["lr"] = LEARNING_RATE * min(rising, 1, falling)
        loss = matcher_loss(*search(self._matcher, clips, generator), self._matcher.places)
        self._matcher.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self._matcher.parameters(), 5.0, error_if_nonfinite=True)
        for optimizer in self._optimizers:
            optimizer.step()
        self._average.update_parameters(self._matcher)
        return loss.item()

    @torch.no_grad()
    def _score(self) -> str:
        matcher: Any = self._average.module.eval()
        generator = torch.Generator().manual_seed(0)
        batches = (Clips(*(part.to(self._device) for part in it)) for it in self._held_out_clips)
        results = [outcomes(*search(matcher, it, generator)) for it in batches]
        overlap, false_claims = (torch.cat(it).mean().item() for it in zip(*results, strict=True))
        return f"IoU {overlap:.3f}, false claims {false_claims:.3f}"

    def _trained(self) -> nn.Module:
        return self._average.module


def _is_hidden_matrix(weight: torch.Tensor) -> bool:
    return weight.ndim > 1 and min(weight.shape[:2]) > 16

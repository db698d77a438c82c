"""A training run that can be stopped and resumed, whatever it trains."""

from __future__ import annotations

import io
import pickle
import time
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeVar

import torch
from torch import nn

from stct_ros.media.outputs import check_outputs, write_atomically
from stct_ros.media.signals import defer_termination_signals
from stct_ros.trackers.device import resolve_device
from stct_ros.training.fingerprint import (
    CheckpointMismatchError,
    RunFingerprint,
    compute_data_digest,
    validate_fingerprint,
    validate_notes,
)
from stct_ros.weights.trained import read_notes, serialize_trained

HELD_OUT_SHARE = 0.03
CHECKPOINT_ERRORS = (
    RuntimeError,
    LookupError,
    EOFError,
    OSError,
    TypeError,
    ValueError,
    pickle.UnpicklingError,
)

_T = TypeVar("_T")


@dataclass(frozen=True)
class Plan:
    photos: Path
    out: Path
    steps: int
    checkpoint_steps: int
    seed: int = 0
    workers: int = 1
    device: str = "auto"
    weights_dir: str = ""

    @property
    def checkpoint(self) -> Path:
        return self.out.with_name(f"{self.out.name}.checkpoint")


class Progress(NamedTuple):
    step: int
    loss: float
    score: str | None  # on the held-out photos, at a checkpoint


class Training(ABC):
    """Goes on from the plan's checkpoint, if there is one."""

    tracker: ClassVar[str]
    photos: Sequence[object]
    held_out: Sequence[object]

    def __init__(self, plan: Plan) -> None:
        self._plan, self._device = plan, resolve_device(plan.device)
        if plan.out.exists() and not plan.checkpoint.exists():
            raise ValueError(f"{plan.out} exists, and has no checkpoint to resume; name a new file")
        torch.manual_seed(plan.seed)
        self._parts = self._prepare()
        files, outputs = self._list_files(), [plan.out, plan.checkpoint]
        check_outputs({file.parent for file in files}, outputs, replaceable=outputs)
        data_digest = compute_data_digest(plan.photos, files)
        self._fingerprint = RunFingerprint(self.tracker, plan.seed, data_digest)
        self.step, self.seconds = 0, 0.0
        self.is_resume_verified = True  # False for a checkpoint that has no fingerprint.
        if plan.checkpoint.exists():
            self._resume()

    def run(self) -> Iterator[Progress]:
        """Yields after each step."""
        plan, started = self._plan, time.monotonic() - self.seconds
        if self.step >= plan.steps and read_notes(plan.out).get("steps") != str(self.step):
            # The weight file was deleted, or its write failed after the checkpoint's.
            write_atomically(plan.out, self._serialize_weights(self._score()))
        losses = self._steps(torch.Generator().manual_seed(plan.seed + self.step))
        for loss in islice(losses, max(plan.steps - self.step, 0)):
            self.step, self.seconds, score = self.step + 1, time.monotonic() - started, None
            if self.step % plan.checkpoint_steps == 0 or self.step == plan.steps:
                score = self._score()
                self._save(score)
            yield Progress(self.step, loss, score)

    @abstractmethod
    def _prepare(self) -> list[Any]:
        """Find the photos, and return the new modules and optimisers that a checkpoint holds."""

    @abstractmethod
    def _list_files(self) -> list[Path]:
        """Return every file that is trained on or held out."""

    @abstractmethod
    def _steps(self, generator: torch.Generator) -> Iterator[float]:
        """Learn without end, and yield each step's loss."""

    @abstractmethod
    def _score(self) -> str:
        """How well it does on the held-out photos."""

    @abstractmethod
    def _trained(self) -> nn.Module:
        """What the weight file holds."""

    def _save(self, score: str) -> None:
        checkpoint = io.BytesIO()
        state = {
            "step": self.step,
            "seconds": self.seconds,
            "parts": [part.state_dict() for part in self._parts],
            "fingerprint": self._fingerprint._asdict(),
        }
        torch.save(state, checkpoint)
        with defer_termination_signals():
            write_atomically(self._plan.checkpoint, checkpoint.getvalue())
            write_atomically(self._plan.out, self._serialize_weights(score))

    def _serialize_weights(self, score: str) -> bytes:
        notes = {
            "photos": str(len(self.photos)),
            "steps": str(self.step),
            "seconds": str(round(self.seconds)),
            "held_out": score,
        }
        return serialize_trained(self._trained(), self.tracker, notes)

    def _resume(self) -> None:
        path = self._plan.checkpoint
        try:
            with path.open("rb") as file:
                stored = torch.load(file, self._device, weights_only=True)
            self.is_resume_verified = "fingerprint" in stored
            if self.is_resume_verified:
                fingerprint = RunFingerprint(**stored["fingerprint"])
                validate_fingerprint(path, fingerprint, self._fingerprint)
            else:
                validate_notes(path, read_notes(self._plan.out), self.tracker, len(self.photos))
            for part, state in zip(self._parts, stored["parts"], strict=True):
                part.load_state_dict(state)
            self.step, self.seconds = stored["step"], stored["seconds"]
        except CheckpointMismatchError:
            raise
        except CHECKPOINT_ERRORS as error:
            raise ValueError(
                f"{path} is damaged, or not a checkpoint of this run; "
                "name a new file to start again"
            ) from error


def hold_out(photos: list[_T], name: Callable[[_T], str], least: int) -> tuple[list[_T], list[_T]]:
    """Those to train on, and those held out. Names decide, so every run holds out the same."""
    shuffled = sorted(photos, key=lambda it: zlib.crc32(name(it).encode(errors="replace")))
    count = max(least, round(HELD_OUT_SHARE * len(photos)))
    return shuffled[count:], shuffled[:count]

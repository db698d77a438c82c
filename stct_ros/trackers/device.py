"""Choosing where a tracker's tensors live."""

from __future__ import annotations

import gc
import re
import sys
from typing import TYPE_CHECKING

import cv2

if TYPE_CHECKING:
    import torch


def check_device_name(name: str) -> None:
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9][0-9]?))?", name):
        raise ValueError(f"device must be auto, cpu, cuda or cuda:N, not {name!r}")


def resolve_device(name: str) -> torch.device:
    """`auto` takes a GPU if there is one. Naming a GPU that is not there raises ValueError."""
    import torch  # noqa: PLC0415 - OpenCV's trackers check the name without loading torch

    check_device_name(name)
    if name == "cpu":
        return torch.device("cpu")
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if name == "auto":
        return torch.device("cuda:0" if count else "cpu")
    index = torch.device(name).index or 0
    if index >= count:
        raise ValueError(
            f"device {name} was asked for, but torch {torch.__version__} sees {count} GPUs; "
            "use cpu or auto"
        )
    return torch.device("cuda", index)


def frozen_dtype(device: torch.device) -> torch.dtype:
    """What an ImageNet backbone computes in. Many CPUs have no quick half precision."""
    import torch  # noqa: PLC0415

    return torch.float32 if device.type == "cpu" else torch.float16


def limit_threads(count: int) -> None:
    """Set the CPU threads of OpenCV, and of torch if a tracker loaded it. 0 changes nothing."""
    if count:
        cv2.setNumThreads(count)
        if "torch" in sys.modules:
            sys.modules["torch"].set_num_threads(count)


def release_gpu_memory() -> None:
    """Hand back what dropped trackers held, which torch would otherwise keep for itself."""
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        gc.collect()
        torch.cuda.empty_cache()

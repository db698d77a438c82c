"""The parts of a frame's work that run on the device, without the CPU waiting for any of it."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar, cast

import torch
from torch import Tensor

Method = TypeVar("Method", bound=Callable[..., Any])


def device_step(method: Method) -> Method:
    """Moves the tensors among the arguments, alone or in tuples, to `self.device`.

    The method takes all that varies as arguments, changes its object's tensors only in place,
    and moves nothing to or from the CPU.
    """

    @wraps(method)
    def call(owner: Any, *arguments: Any) -> Any:
        return method(owner, *_moved(arguments, owner.device))

    return cast("Method", call)


@cache
def constant(values: tuple[Any, ...], device: torch.device) -> Tensor:
    """Uploaded once, and not in every step that needs it."""
    return torch.tensor(values, dtype=torch.float32).to(device)


def _moved(value: Any, device: torch.device) -> Any:
    if isinstance(value, Tensor):
        return value.to(device)
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(_moved(it, device) for it in value)
    return value

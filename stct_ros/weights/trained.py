"""Weight files that `stct train` writes, and those of them that the package ships."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from safetensors import SafetensorError, safe_open

from stct_ros.weights.backbones import WeightsError

if TYPE_CHECKING:
    from torch import nn

FORMAT_VERSION = "1"


def serialize_trained(network: nn.Module, tracker: str, notes: dict[str, str]) -> bytes:
    """Return the content of a weight file. `notes` describe the training run."""
    from safetensors.torch import save  # noqa: PLC0415 - imports torch

    tensors = {name: it.cpu().contiguous() for name, it in network.state_dict().items()}
    return save(tensors, {**notes, "tracker": tracker, "version": FORMAT_VERSION})


def read_notes(path: Path) -> dict[str, str]:
    """Return a weight file's metadata, which is empty if the file is missing or damaged."""
    try:
        with safe_open(path, framework="pt") as stored:
            return dict(stored.metadata() or {})
    except (SafetensorError, OSError):
        return {}


def load_trained(network: nn.Module, tracker: str, file: str = "", part: str = "") -> None:
    """Fill `network` from `file`, or from the shipped file if that is empty.

    `part` is the prefix of its tensors' names, if the file holds more.
    """
    path = Path(file).expanduser() if file else Path(__file__).with_name(f"{tracker}.safetensors")
    if not path.is_file():
        raise WeightsError(f"{path} is not a file; `stct train {tracker}` makes one")
    try:
        with safe_open(path, framework="pt") as stored:
            notes, names = stored.metadata() or {}, stored.keys()
            if notes.get("tracker") != tracker:
                raise WeightsError("it was made for something else")
            if notes.get("version") != FORMAT_VERSION:
                raise WeightsError("a later release made it")
            wanted = [it for it in names if it.startswith(part)]
            tensors = {name.removeprefix(part): stored.get_tensor(name) for name in wanted}
        if not all(it.isfinite().all() for it in tensors.values()):
            raise WeightsError("some are not finite")
        network.load_state_dict(tensors)
    except (SafetensorError, RuntimeError) as error:
        raise WeightsError(f"{path} does not hold {tracker}'s weights: {error}") from error

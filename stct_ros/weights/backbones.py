"""ImageNet backbones: read from the user's folder, or from Hugging Face by name."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor

HUB_FILE = "model.safetensors"
# Of RGB in 0..1, as every backbone here was trained.
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


class WeightsError(RuntimeError):
    """Weights are missing or unreadable. The text says how to get them."""


@dataclass(frozen=True)
class Backbone:
    """A published network, and the layers of it that the trackers use."""

    repository: str
    layers: tuple[str, ...]  # every tensor under one of these names is needed
    checksum: str  # of those tensors

    @property
    def file_name(self) -> str:
        return f"{self.repository.split('/')[-1]}.safetensors"

    def stored(self, folder: str = "") -> Path | None:
        """The file in `folder`, or in the hub's cache if that is empty. It needs no network."""
        if folder:
            path = Path(folder).expanduser() / self.file_name
            return path if path.is_file() else None
        from huggingface_hub import try_to_load_from_cache  # noqa: PLC0415 - slow

        cached = try_to_load_from_cache(self.repository, HUB_FILE)
        return Path(cached) if isinstance(cached, str) else None

    def file(self, folder: str = "") -> Path:
        """What is stored comes first, so that start-up never waits for a connection."""
        if path := self.stored(folder):
            return path
        if folder:
            raise WeightsError(
                f"{Path(folder, self.file_name).expanduser()} is missing. "
                f"Run `stct weights {folder}` on a machine with a network."
            )
        return self._download()

    def load(self, folder: str = "") -> dict[str, Tensor]:
        """Read the needed tensors from `folder`, or from the hub's cache if it is empty."""
        from safetensors import SafetensorError, safe_open  # noqa: PLC0415 - `stct doctor` has none

        path = self.file(folder)
        try:
            with safe_open(path, framework="pt") as file:
                stored, tensors = file.keys(), {}
                for layer in self.layers:
                    names = [name for name in stored if name.startswith(f"{layer}.")]
                    if not names:
                        raise LookupError(f"it has no layer {layer}")
                    tensors.update({name: file.get_tensor(name) for name in names})
                # A file that the user made may hold other values, such as fine-tuned ones.
                published = not folder or (file.metadata() or {}).get("source") == self.repository
            if published and _checksum(tensors) != self.checksum:
                raise LookupError("its checksum is wrong")
        except (SafetensorError, LookupError) as error:
            command = f"stct weights {folder}".strip()
            raise WeightsError(
                f"{path} does not hold the weights of {self.repository} ({error}). "
                f"Run `{command}` to replace it."
            ) from error
        return tensors

    def fetch(self) -> dict[str, Tensor]:
        """As `load` from the hub's cache, but a damaged copy is downloaded again."""
        self.file()
        try:
            return self.load()
        except WeightsError:
            self._download(again=True)
            return self.load()

    def serialize(self) -> bytes:
        """Return the content of `file_name`: the needed tensors, for use without a network."""
        from safetensors.torch import save  # noqa: PLC0415 - imports torch

        return save(self.fetch(), metadata={"source": self.repository})

    def _download(self, *, again: bool = False) -> Path:
        from huggingface_hub import hf_hub_download  # noqa: PLC0415 - slow

        try:
            return Path(hf_hub_download(self.repository, HUB_FILE, force_download=again))
        except Exception as error:  # the hub's HTTP client, and so its errors, vary by release
            raise WeightsError(
                f"cannot download {self.repository} from Hugging Face ({error}). Run "
                "`stct weights FOLDER` on a machine with a network, copy the folder here, "
                "and set the tracker's `weights_dir` to it."
            ) from error


def _checksum(tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].numpy().tobytes())
    return digest.hexdigest()[:32]


VGG16 = Backbone(
    "timm/vgg16.tv_in1k",
    layers=tuple(f"features.{index}" for index in (0, 2, 5, 7, 10, 12, 14, 17, 19, 21)),
    checksum="1e20c759e0b70457206831c4b0971454",
)
MOBILENET_V3 = Backbone(
    "timm/mobilenetv3_large_100.ra_in1k",
    layers=("conv_stem", "bn1", *(f"blocks.{stage}" for stage in range(5))),
    checksum="d97e5990c9595dd118aca606a3083e44",
)
BACKBONES = {"stct_fast": MOBILENET_V3, "stct": VGG16}  # by tracker

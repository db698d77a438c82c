"""A tracker as the user asked for it, and all that decides what it answers."""

from __future__ import annotations

import hashlib
import inspect
import json
import os
import platform
import re
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from stct_ros.media.sources import files_in
from stct_ros.trackers import Tracker, create_tracker
from stct_ros.trackers.device import limit_threads
from stct_ros.trackers.parameters import Value
from stct_ros.trackers.registry import default_parameters, tracker_type
from stct_ros.weights import BACKBONES

PACKAGE = Path(__file__).parent.parent
TRACKING_MODULES = ("bag_clip", "driving", "footage", "frame_index", "geometry", "trials")
# Whatever stands between a recording and a track. Scoring is done anew on every run.
CODE = (
    "trackers/**/*.py",
    "weights/*.py",
    "media/**/*.py",
    *(f"evaluation/{name}.py" for name in TRACKING_MODULES),
)
LIBRARIES = ("stct_ros", "torch", "onnxruntime", "rosbags", "av")
MODEL_SUFFIXES = {".bin", ".engine", ".npz", ".onnx", ".pt", ".pth", ".safetensors"}


@dataclass(frozen=True)
class Description:
    fingerprint: str
    code: str
    device: str
    machine: str
    parameters: dict[str, Value]
    versions: dict[str, str]


@dataclass(frozen=True)
class Entrant:
    label: str
    name: str
    values: Mapping[str, Value]
    device: str = "auto"
    threads: int = 1

    def create(self) -> Tracker[Any]:
        # The limit comes once torch is loaded, but before the weights are prepared: their rounding
        # depends on it, and so the scores would depend on which job a process had first.
        tracker_type(self.name)
        limit_threads(self.threads)
        return create_tracker(self.name, self.device, **self.values)

    def list_inputs(self) -> list[Path]:
        """Return the model files that its parameters name."""
        return _named_files(dict(self.values))

    def repeated(self, repeat: int) -> Entrant:
        """With the next seed for each repeat. A tracker without one answers the same each time."""
        spec = default_parameters(self.name).specs().get("seed")
        if spec is None or not repeat:
            return self
        seed = int(self.values.get("seed", spec.default)) + repeat
        return replace(self, values={**self.values, "seed": seed})

    def describe(self, tracker: Tracker[Any] | None = None) -> Description:
        """The fingerprint changes with the parameters, device, weights, code and libraries."""
        tracker = tracker or self.create()
        parameters = asdict(tracker.parameters)
        contents = [_content(it) for it in (*_own_files(type(tracker)), *_named_files(parameters))]
        if self.name in BACKBONES and not parameters["weights_dir"]:
            # The hub's cache names a file after its content.
            contents.append(BACKBONES[self.name].file().resolve().name)
        settings = self.name, parameters, tracker.device, self.threads
        fingerprint = digest(settings, versions(), code_digest(), contents)
        machine = _machine(tracker.device)
        return Description(
            fingerprint, code_digest(), tracker.device, machine, parameters, versions()
        )


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]


@cache
def code_digest() -> str:
    """Taken once, since a process keeps the code that it has loaded."""
    return digest([_content(it) for pattern in CODE for it in sorted(PACKAGE.glob(pattern))])


@cache
def versions() -> dict[str, str]:
    found = {name: it.version for name in LIBRARIES for it in distributions(name=name)}
    return found | {
        "opencv": cv2.__version__,
        "numpy": np.__version__,
        "python": platform.python_version(),
    }


def _own_files(kind: type) -> list[Path]:
    """The shipped weights of one of ours, or the package of another's."""
    file = Path(inspect.getfile(kind))
    if file.is_relative_to(PACKAGE):
        return sorted(PACKAGE.glob("weights/*.safetensors"))
    return sorted(file.parent.rglob("*.py")) if (file.parent / "__init__.py").exists() else [file]


def _named_files(parameters: dict[str, Value]) -> list[Path]:
    paths = [Path(it).expanduser() for it in parameters.values() if it and isinstance(it, str)]
    inside = [file for it in paths if it.is_dir() for file in files_in(it, MODEL_SUFFIXES)]
    return [it for it in paths if it.is_file()] + inside


def _content(file: Path) -> str:
    status = file.stat()
    return _hashed(file, status.st_size, status.st_ctime_ns)


@cache
def _hashed(file: Path, size: int, changed: int) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


@cache
def _machine(device: str) -> str:
    listing = Path("/proc/cpuinfo")
    model = re.search(r"(?m)^model name\s*: (.+)", listing.read_text() if listing.exists() else "")
    parts = [model[1] if model else platform.processor(), f"{os.cpu_count()} cores"]
    parts.append(f"{platform.system()} {platform.machine()}")
    if device.startswith("cuda") and "torch" in sys.modules:
        parts.append(sys.modules["torch"].cuda.get_device_name(device))
    return ", ".join(filter(None, parts))

"""The Python packages that this one needs. setup.py and `stct doctor` both read this."""

import os
import re
from typing import NamedTuple


class Package(NamedTuple):
    name: str
    module: str
    least: str
    below: str
    built_for_robot: bool = False  # an installed one may be a special build, and is never replaced

    @property
    def requirement(self) -> str:
        return f"{self.name}>={self.least},<{self.below}"

    def accepts(self, version: str) -> bool:
        return release(self.least) <= release(version) < release(self.below)


def release(version: str) -> tuple[int, ...]:
    """The leading numbers: 2.5.0a0+nv24.08 is (2, 5, 0)."""
    return tuple(int(it) for it in re.split(r"[^\d.]", version)[0].split(".") if it)


NUMPY = Package("numpy", "numpy", "1.21", "3", built_for_robot=True)
# The next release was 2.1. NVIDIA's builds of it are named 2.1.0a0, which pip puts before 2.1.
TORCH = Package("torch", "torch", "2.0.2", "3", built_for_robot=True)
PACKAGES = (
    NUMPY,
    TORCH,
    Package("opencv-contrib-python-headless", "cv2", "4.5.4", "6", built_for_robot=True),
    Package("av", "av", "17.1", "20"),
    Package("huggingface-hub", "huggingface_hub", "0.23", "3"),
    Package("jinja2", "jinja2", "3", "4"),
    Package("onnx", "onnx", "1.14", "2"),
    Package("onnxruntime", "onnxruntime", "1.16", "2"),
    Package("pillow", "PIL", "9", "15"),
    Package("PyYAML", "yaml", "5.4", "7"),
    Package("rosbags", "rosbags", "0.11.11", "0.12"),
    Package("safetensors", "safetensors", "0.4", "1"),
    Package("tqdm", "tqdm", "4.60", "5"),
)
EXTRAS = {
    "dask": (Package("distributed", "distributed", "2023.1", "3000"),),
    "web": (Package("aiohttp", "aiohttp", "3.8", "4"),),
    "sim": (
        Package("mujoco", "mujoco", "3.2", "5"),
        Package("matplotlib", "matplotlib", "3.5", "4"),
    ),
}


def describe_missing(error: ImportError) -> str:
    """Which package failed to import, and what to do; empty if it is none of these."""
    module = (error.name or "").partition(".")[0]
    advice = dict.fromkeys(PACKAGES, "`stct doctor` says what to do")
    advice |= {it: f"run `pip install '{it.requirement}'`" for it in sum(EXTRAS.values(), ())}
    found = (f"{it.name} ({error}); {text}" for it, text in advice.items() if it.module == module)
    return next(found, "")


def forbid_telemetry() -> None:
    """Call it before importing ONNX Runtime, which otherwise reports its use to Microsoft."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

"""The files that a tracker reads, which no output may overwrite."""

import os
from pathlib import Path

MODEL_SUFFIXES = (".onnx", ".safetensors")


def list_parameter_files(assignments: list[str]) -> list[Path]:
    """Return the files that `--set NAME=VALUE` names, and the models in directories it names."""
    values = filter(None, (assignment.partition("=")[2].strip() for assignment in assignments))
    files: list[Path] = []
    for value in map(os.path.expanduser, values):
        if os.path.isdir(value):  # noqa: PTH112 - Path raises for text that is too long
            files += [path for path in Path(value).iterdir() if path.suffix in MODEL_SUFFIXES]
        elif os.path.isfile(value):  # noqa: PTH113
            files.append(Path(value))
    return files

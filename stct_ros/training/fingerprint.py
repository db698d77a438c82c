"""What identifies a training run, so that only the same run resumes from its checkpoint."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple


class RunFingerprint(NamedTuple):
    tracker: str
    seed: int
    data_digest: str


class CheckpointMismatchError(ValueError):
    """The checkpoint belongs to a run with another tracker, seed or data."""

    def __init__(self, checkpoint: Path, difference: str) -> None:
        super().__init__(
            f"{checkpoint} is not a checkpoint of this run: it was trained {difference}; "
            "give another --out, or repeat the original command"
        )


def compute_data_digest(directory: Path, files: Iterable[Path]) -> str:
    """Hash each file's content and relative name. Moving or copying `directory` keeps the hash."""
    digest = hashlib.sha256()
    for file in sorted(files):
        digest.update(os.fsencode(file.relative_to(directory)) + b"\0")
        digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()


def validate_fingerprint(checkpoint: Path, stored: RunFingerprint, current: RunFingerprint) -> None:
    """Raise CheckpointMismatchError, which names the first difference, if there is one."""
    if stored.tracker != current.tracker:
        raise CheckpointMismatchError(checkpoint, f"for {stored.tracker}, not {current.tracker}")
    if stored.seed != current.seed:
        raise CheckpointMismatchError(checkpoint, f"with --seed {stored.seed}, not {current.seed}")
    if stored.data_digest != current.data_digest:
        raise CheckpointMismatchError(checkpoint, "on other photos")


def validate_notes(checkpoint: Path, notes: dict[str, str], tracker: str, image_count: int) -> None:
    """Check a checkpoint that has no fingerprint by the `notes` in its weight file."""
    if notes.get("tracker", tracker) != tracker:
        raise CheckpointMismatchError(checkpoint, f"for {notes['tracker']}, not {tracker}")
    if notes.get("photos", str(image_count)) != str(image_count):
        raise CheckpointMismatchError(checkpoint, f"on {notes['photos']} photos, not {image_count}")

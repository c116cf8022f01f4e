"""The schema of `run.json`. Field names are stored keys: changing one requires a migration."""

import hashlib
import json

from grasame_dgl.storage.migrations import FORMAT_VERSION
from grasame_dgl.utils.config import StrictSettings


class Progress(StrictSettings, frozen=False):
    """The counters of a training run."""

    step: int = 0
    """Completed optimizer steps."""
    epoch: int = 0
    """Completed epochs, including their validation."""
    pairs: int = 0
    """Processed training items, in the task's unit."""
    best_score: float | None = None
    best_epoch: int = 0
    """The last epoch that reached `best_score`; its weights are stored."""
    improved_epoch: int = 0
    """The first epoch that reached `best_score`; early stopping counts from it."""
    training_seconds: float = 0.0
    validation_seconds: float = 0.0


class Manifest(StrictSettings):
    """The metadata common to all kinds of run."""

    format_version: int = FORMAT_VERSION
    kind: str
    datasets: list[str]
    """Names of the training datasets, starting with those of the runs that initialized this one."""
    data_fingerprint: str
    trainable_parameters: int
    hardware: str
    versions: dict[str, str]
    progress: Progress = Progress()
    finished: bool = False


def compute_fingerprint(*parts: object) -> str:
    """Return the SHA-256 hex digest of JSON-serializable `parts`."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(json.dumps(part).encode())
    return digest.hexdigest()

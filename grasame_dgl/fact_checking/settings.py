"""The settings and the run directory of the learned checker. Importing them needs no torch."""

from typing import Annotated, Literal

from pydantic import Field

from grasame_dgl.storage.manifest import Manifest
from grasame_dgl.storage.run_directory import RunDirectory
from grasame_dgl.training.settings import TrainerSettings


class CheckerSettings(TrainerSettings):
    """The model and the training recipe of the learned checker."""

    model: str = "cross-encoder/nli-deberta-v3-xsmall"
    """A DeBERTa-v3 model that was trained for entailment."""
    layers: int = Field(12, ge=1)
    """The number of the encoder's lower layers that are kept."""
    lora_rank: int = Field(16, ge=1)
    """The rank of LoRA on every linear layer."""
    lr: float = Field(1.5e-3, gt=0)
    """The peak learning rate."""
    epochs: Annotated[int, Field(ge=1)] | Literal["auto"] = 1
    """Epochs of `steps` steps."""
    steps: int = Field(600, ge=1)
    """Steps in an epoch. Every step samples new examples."""
    batch_size: int = Field(32, ge=1)
    """Texts in a step."""
    threshold: float = Field(0.1, gt=0, lt=1)
    """The probability of an error above which it is reported."""


class CheckerManifest(Manifest):
    """The `run.json` of a checker."""

    base_model: str
    base_fingerprint: str


class CheckerRun(RunDirectory[CheckerManifest, CheckerSettings]):
    """A trained checker."""

    kind = "fact-checker"
    command = "verify"
    manifest_type = CheckerManifest
    settings_type = CheckerSettings

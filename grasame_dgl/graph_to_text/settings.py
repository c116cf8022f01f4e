"""The settings and presets of graph-to-text training. Importing them needs no torch."""

import math
from pathlib import Path
from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from grasame_dgl.model.settings import DecodingSettings, ModelSettings
from grasame_dgl.training.settings import TrainerSettings

PRESETS = {path.stem: path for path in sorted(Path(__file__).with_name("presets").glob("*.yaml"))}

ARCHITECTURE_KEYS = (
    "model",
    "tuning",
    "lora_rank",
    "gnn",
    "guide",
    "depth",
    "edges",
    "start",
    "linearization",
)
"""The settings that a run inherits from its `init` run."""

_MIN_AUTO_EPOCHS, _MAX_AUTO_EPOCHS = 2, 12
_MIN_AUTO_STEPS = 120


class GraphToTextSettings(DecodingSettings, TrainerSettings, ModelSettings):
    """All settings of a graph-to-text run."""

    mutable_on_resume: ClassVar = TrainerSettings.mutable_on_resume | {
        "checkpoint_activations",
        "cuda_graph",
        "tokens_per_pass",
    }

    init: str | None = None
    """A trained run to initialize from. It also determines the architecture settings."""
    replay: float = Field(1.0, ge=0, le=100)
    """If `init` knows the open-domain corpus: its graphs to add for each pair, of at least 500."""
    gnn_lr: float = Field(3e-4, gt=0)
    """The learning rate of the GNN and the reconstruction head."""
    lora_lr: float = Field(3e-3, gt=0)
    """The learning rate of LoRA and the marker embeddings. Without LoRA, markers use `gnn_lr`."""
    lora_optimiser: Literal["muon", "adamw"] = "muon"
    """The optimizer for LoRA. `muon` scales `lora_lr` by weight magnitude and run length."""
    t5_lr: float = Field(1e-3, gt=0)
    """The learning rate of T5's own weights, with `tuning: full`."""
    max_source_tokens: int = Field(512, ge=16, le=4096)
    """The maximum graph length in tokens. Training skips longer graphs and reports their count."""
    tokens_per_pass: int = Field(2048, ge=16)
    """The token limit of a micro-batch; larger steps accumulate gradients. Lower saves memory."""
    checkpoint_activations: bool = False
    """Recompute each layer's activations in the backward pass, to save memory."""
    sampled_softmax: bool = True
    """Estimate the loss from an eighth of the vocabulary. Applies on a CPU, with a frozen head."""
    cuda_graph: bool = True
    """On a GPU, capture the pass as a CUDA graph. Ignored with `checkpoint_activations`."""
    max_train_graphs: int | None = Field(None, ge=1)
    """Train on a fixed sample of this many graphs."""
    max_dev_graphs: int | None = Field(None, ge=1)
    """Validate on a fixed sample of this many graphs."""

    def resolve_epochs(self, pair_count: int) -> int:
        """Return `epochs`, with `auto` resolved for a dataset of `pair_count` graph-text pairs."""
        if self.epochs != "auto":
            return self.epochs
        required_epochs = math.ceil(_MIN_AUTO_STEPS / max(1, pair_count // self.batch_size))
        return min(max(_MIN_AUTO_EPOCHS, required_epochs), _MAX_AUTO_EPOCHS)

    @model_validator(mode="after")
    def _check_trainable(self) -> Self:
        if self.tuning == "frozen" and self.gnn == "none":
            raise ValueError("`tuning: frozen` with `gnn: none` leaves no parameters to train")
        return self

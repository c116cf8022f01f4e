"""Model and decoding settings. This module does not import torch."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from grasame_dgl.data.surface_forms import Linearization
from grasame_dgl.runtime.settings import HardwareSettings
from grasame_dgl.utils.config import StrictSettings
from grasame_dgl.utils.hub import DEFAULT_BASE_MODEL

GNN_LAYERS = {
    "sage": "grasame_dgl.model.convolutions:SageConvolution",
    "gat": "grasame_dgl.model.convolutions:GatConvolution",
    "rgcn": "grasame_dgl.model.convolutions:RgcnConvolution",
}
"""The import path of each `Convolution`, so that `gnn` is validated without importing torch."""


def _validate_gnn_name(name: str) -> str:
    if name not in (*GNN_LAYERS, "none"):
        raise ValueError(f"{', '.join(map(repr, GNN_LAYERS))} or 'none'")
    return name


class ModelSettings(StrictSettings):
    """The architecture of a GraSAME model."""

    model: str = Field(DEFAULT_BASE_MODEL, min_length=1)
    """The base model: a T5 or Flan-T5, as a hub id or a directory."""
    tuning: Literal["lora", "frozen", "full"] = "lora"
    """The trainable part of T5: LoRA adapters, nothing (as in the paper), or all weights."""
    lora_rank: int = Field(32, ge=1, le=1024)
    """The rank of LoRA, which is applied at scale 1 to every linear layer of both stacks."""
    gnn: Annotated[str, AfterValidator(_validate_gnn_name)] = "sage"
    """The DGL layer: `sage`, `gat` or `rgcn`. `none` is the baseline without a GNN."""
    guide: Literal["q", "kv", "qkv"] = "q"
    """The projections that read the GNN's output. `kv` and `qkv` are Variations 1 and 2."""
    depth: int = Field(1, ge=1, le=16)
    """The number of graph convolutions in each encoder layer."""
    edges: Literal["both", "one_way", "none"] = "both"
    """The edge directions. `one_way` is the paper's ablation; `none` keeps only self-loops."""
    start: Literal["zero", "random"] = "zero"
    """The GNN's initialization. Only `zero` is residual, and initially equals plain T5."""
    linearization: Linearization = "words"
    """`words` splits at underscores. `identifiers` keeps `etl_daily`, and lowercases `HAS_PART`."""
    reconstruction_weight: float = Field(0.08, ge=0)
    """The weight of the graph reconstruction loss (λ in the paper)."""
    dropout: float = Field(0.0, ge=0, lt=1)
    """The dropout rate of T5 during training."""


class DecodingSettings(StrictSettings):
    """The search for a text."""

    beams: int = Field(3, ge=1, le=32)
    """The beam size."""
    max_target_tokens: int = Field(256, ge=2, le=4096)
    """The maximum text length in tokens. Training skips longer references and reports the count."""
    faithful: bool = True
    """Prefer the hypothesis that mentions every entity and adds no number or name."""
    complete: bool = False
    """If a text omits a triple, retry on each half of the graph. Always on for large graphs."""


class GenerationSettings(HardwareSettings, DecodingSettings):
    """The settings that can be overridden when a trained run is loaded."""

    verify: bool = True
    """Return only sentences that pass the checker. `faithful` and `complete` apply if false."""
    phrases: dict[str, str] | Path | None = None
    """A file, or in Python a dict, with a sentence pattern for each of some relations."""
    fast: bool = False
    """Use a vocabulary shortlist and fp16 weight storage. This can change a text."""
    batch_size: int | None = Field(None, ge=1)
    """The number of graphs decoded together: by default 64 on a CPU and 256 on a GPU."""

    @model_validator(mode="after")
    def _check_phrases_apply(self) -> Self:
        if self.phrases and not self.verify:
            raise ValueError("`phrases` requires `verify: true`")
        return self

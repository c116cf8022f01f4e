"""The settings of `embed`, `pretrain` and `train`. This module does not import torch."""

import math
from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from grasame_dgl.training.settings import TrainerSettings

DEFAULT_BERT = "google-bert/bert-base-cased"

CountOrAuto = Annotated[int, Field(ge=1)] | Literal["auto"]
TaskName = Literal["typing", "sentences", "documents"]
NameCase = Literal["short", "exact", "ignore"]

_AUTO_TRANSE_STEPS, _MAX_AUTO_TRANSE_EPOCHS = 4000, 200
_AUTO_SUBGRAPH_COUNT, _MAX_AUTO_EPOCHS = 100_000, 10
_MAX_SUBGRAPHS_PER_EPOCH = 50_000
_AUTO_VALUES_BY_TASK = {
    "typing": {"epochs": 2, "batch_size": 32},
    "sentences": {"epochs": 3, "batch_size": 16},
    "documents": {"epochs": 10, "batch_size": 4},
}


class EmbeddingSettings(TrainerSettings):
    """The settings of `embed`."""

    names: str | None = None
    """A table of ids and names, like `--names`. By default, a graph directory's `names.tsv`."""
    width: int = Field(100, ge=2, le=4096)
    """The embedding size of both models."""
    norm: int = Field(1, ge=1, le=2)
    """The distance: 1 for L1, 2 for L2. Ranking is several times faster with L2."""
    transe_epochs: CountOrAuto = "auto"
    """TransE's epochs. `auto` is enough for 4,000 steps, up to 200 epochs."""
    transe_batch_size: int = Field(1024, ge=1)
    """Triples per TransE step."""
    transe_lr: float = Field(0.1, gt=0)
    """TransE's learning rate, for Adagrad."""
    negatives: int = Field(64, ge=1, le=8192)
    """Negative entities per triple in TransE. Groups of this many triples share them."""
    regularisation: float = Field(0.4, ge=0)
    """The weight of the squared entity norms in TransE's loss. `norm=2` needs a much lower one."""
    layers: int = Field(4, ge=1, le=48)
    """The number of Transformer layers."""
    heads: int = Field(4, ge=1)
    """The number of attention heads. It must divide `width`."""
    epochs: CountOrAuto = "auto"
    """The Transformer's epochs. Each has one subgraph per triple, up to 50,000. `auto` is enough
    for 100,000 subgraphs, up to 10 epochs."""
    batch_size: int = Field(128, ge=1)
    """Subgraphs per Transformer step."""
    lr: float = Field(2e-4, gt=0)
    """The Transformer's learning rate: Muon for its matrices, AdamW for its other weights."""
    entity_lr: float = Field(0.005, gt=0)
    """The learning rate of the Transformer's entity embeddings, for Adagrad."""
    margin: float = Field(1.0, ge=0)
    """The margin of the triple reconstruction loss."""
    ranking_weight: float = Field(1.0, ge=0)
    """The weight of the tail ranking loss. 0 leaves only the paper's loss."""
    samples: int = Field(4, ge=1)
    """The number of sampled subgraphs that each exported vector is averaged over."""
    precision: Literal["fp32"] = "fp32"
    """Always `fp32`, which the distances require."""

    @model_validator(mode="before")
    @classmethod
    def _validate_precision(cls, values: dict[str, object]) -> dict[str, object]:
        if (precision := values.get("precision", "auto")) not in ("auto", "fp32"):
            raise ValueError(
                f"`embed` needs precision=fp32, not {precision}, because distances in a 16-bit "
                "format are too coarse to rank entities"
            )
        return {**values, "precision": "fp32"}

    @model_validator(mode="after")
    def _validate_head_count(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width={self.width} must be a multiple of heads={self.heads}")
        return self

    def count_subgraphs_per_epoch(self, triple_count: int) -> int:
        """Return the size of a Transformer epoch for `triple_count` training triples."""
        return min(triple_count, _MAX_SUBGRAPHS_PER_EPOCH)

    def resolve_auto_values(self, triple_count: int) -> Self:
        """Return a copy with `auto` epochs resolved for `triple_count` training triples."""
        transe_epochs = math.ceil(
            _AUTO_TRANSE_STEPS / math.ceil(triple_count / self.transe_batch_size)
        )
        epochs = round(_AUTO_SUBGRAPH_COUNT / self.count_subgraphs_per_epoch(triple_count))
        values = {
            "transe_epochs": min(transe_epochs, _MAX_AUTO_TRANSE_EPOCHS),
            "epochs": min(epochs, _MAX_AUTO_EPOCHS),
        }
        return _replace_auto_values(self, values)


class FusionSettings(TrainerSettings):
    """The settings that `pretrain` and `train` share."""

    mutable_on_resume: ClassVar = TrainerSettings.mutable_on_resume | {"tokens_per_pass"}

    model: str = Field(DEFAULT_BERT, min_length=1)
    """A BERT-family model (BERT, RoBERTa, DistilBERT, ELECTRA), as a hub id or a directory."""
    knowledge: str | None = None
    """An `embed` run, or a `pretrain` run to continue from. Without one, nothing is fused."""
    vectors: Literal["contextual", "transe", "shuffled", "none"] = "contextual"
    """The entity vectors to fuse. `shuffled` is the control; `none` keeps only the names."""
    name_case: NameCase = "short"
    """Which names must match in case to be linked: those under five characters, or all. `ignore`
    links only names of five or more characters, in any case."""
    fusion_lr: float = Field(1e-3, gt=0)
    """The learning rate of the new parameters: the fusion layers and the task head."""
    attention_dropout: float = Field(0.0, ge=0, lt=1)
    """BERT's attention dropout. Its usual 0.1 disables the fused attention kernel on a CPU."""
    dropout: float | None = Field(None, ge=0, lt=1)
    """BERT's hidden dropout. By default, the checkpoint's value."""
    max_tokens: int = Field(512, ge=16)
    """The maximum window length, capped at the model's. A longer document uses several windows."""
    tokens_per_pass: int = Field(2048, ge=16)
    """Tokens per forward pass. A larger step accumulates gradients. Lower it to save memory."""
    max_train_texts: int | None = Field(None, ge=1)
    """Train on a fixed sample of this many texts."""
    max_dev_texts: int | None = Field(None, ge=1)
    """Select the checkpoint on a fixed sample of this many texts."""
    warmup: float = Field(0.1, ge=0, le=1)
    """The fraction of the steps used for learning rate warmup."""


class PretrainingSettings(FusionSettings):
    """The settings of `pretrain`."""

    epochs: int = Field(2, ge=1)
    """The number of passes over the texts."""
    batch_size: int = Field(8, ge=1)
    """Windows per step."""
    max_tokens: int = Field(128, ge=16)
    """The maximum window length."""
    fusion_lr: float = Field(1e-3, gt=0)
    """The learning rate. BERT stays frozen."""


class TaskSettings(FusionSettings):
    """The settings of `train`."""

    task: TaskName | None = None
    """By default, `sentences` or `documents` if the data has relations, and otherwise `typing`."""
    epochs: CountOrAuto = "auto"
    """`auto` is 2 for typing, 3 for sentences and 10 for documents."""
    batch_size: CountOrAuto = "auto"  # type: ignore[assignment]
    """`auto` is 32 mentions, 16 sentences or 4 documents."""
    lr: float = Field(5e-5, gt=0)
    """The learning rate of BERT's own parameters. The paper uses 2e-5."""
    frozen_layers: int = Field(0, ge=0)
    """If above 0, freeze the embeddings and this many of the lowest layers, to save time."""
    threshold: Annotated[float, Field(gt=0, lt=1)] | Literal["auto"] = "auto"
    """The probability above which a relation is predicted. `auto` maximizes F1 on dev."""
    negative_labels: list[str] | Literal["auto"] = "auto"
    """For sentences, the labels that denote no relation, separated by commas. `auto` recognizes
    the common spellings."""
    variant_ids: bool = True
    """For documents, read a sequence variant in tmVar's notation as one id."""
    infer_titles: bool = True
    """For documents, treat the first sentence of a text without a title as its title."""
    projection_pace: float = Field(0.1, gt=0)
    """For documents, a multiplier on `fusion_lr` for the layers that read BERT's states."""
    evidence: bool = True
    """For documents, also use the words between mentions, the layout and training pair counts."""
    word_model: float = Field(0.5, ge=0, le=1)
    """For documents, the weight of the logistic regression in a prediction's logit."""
    context: Annotated[int, Field(ge=0)] | Literal["all"] = "all"
    """For typing. A number encodes each mention separately, with that many tokens on each side."""
    distractors: float = Field(0.25, ge=0)
    """For typing, negative examples per mention. These are graph names that are not annotated,
    and they train the model to reject such names in raw text."""

    @field_validator("negative_labels", mode="before")
    @classmethod
    def _parse_labels(cls, value: object) -> object:
        if value == "auto":
            return value
        labels = value if isinstance(value, list | tuple) else str(value).split(",")
        return [] if value in (None, "") else [str(label).strip() for label in labels]

    def resolve_auto_values(self, task: TaskName) -> Self:
        """Return a copy with `task` set, and `auto` epochs and batch size resolved for it."""
        settings = _replace_auto_values(self, _AUTO_VALUES_BY_TASK[task])
        return settings.model_copy(update={"task": task})


def _replace_auto_values[SettingsT: TrainerSettings](
    settings: SettingsT, values: Mapping[str, int]
) -> SettingsT:
    updates = {key: value for key, value in values.items() if getattr(settings, key) == "auto"}
    return settings.model_copy(update=updates)

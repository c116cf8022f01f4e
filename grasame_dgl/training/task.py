"""The interface between the trainer and a model with its data. Importing it needs no torch."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

import numpy as np

if TYPE_CHECKING:
    from torch import Tensor, nn

type OptimizerName = Literal["adamw", "muon", "sparse_adagrad"]


class ParameterGroup(NamedTuple):
    """Parameters that share a peak learning rate and an optimizer.

    Frozen parameters are ignored. `sparse_adagrad` updates only the embedding rows that a step
    used; its gradients are neither clipped nor all-reduced, so it requires a single process.
    """

    parameters: Sequence[Tensor]
    learning_rate: float
    optimizer: OptimizerName = "adamw"


class ValidationResult(NamedTuple):
    """A dev score (higher is better), and the JSON records of the scored outputs."""

    score: float
    outputs: Sequence[Mapping[str, object]] = ()


class SeededStep(NamedTuple):
    """The item indices of a step, and a seed for tasks that sample while preparing a batch."""

    indices: np.ndarray
    seed: int


class TrainingTask[StepT, BatchT](Protocol):
    """A model, its data and its loss.

    `StepT` identifies the data of one optimizer step and is identical on all ranks. `BatchT` is
    one rank's shard of a step as tensors.
    """

    @property
    def score_name(self) -> str:
        """The key of the dev score in `metrics.jsonl`."""

    @property
    def unit(self) -> str:
        """The singular name of what `count_units` counts."""

    @property
    def model(self) -> nn.Module:
        """The module whose trainable parameters are optimized and saved."""

    @property
    def steps_per_epoch(self) -> int:
        """The step count of every epoch. Resuming and the schedule require it to be constant."""

    def get_parameter_groups(self) -> Sequence[ParameterGroup]:
        """Return groups that contain each trainable parameter exactly once."""

    def build_steps(self, epoch: int, rng: np.random.Generator) -> Sequence[StepT]:
        """Return the `steps_per_epoch` steps of an epoch.

        The samples may differ between epochs, but must be determined by the arguments alone,
        because resuming rebuilds the interrupted epoch.

        Args:
            epoch: The zero-based epoch index.
            rng: A generator seeded with the run's seed and `epoch`.
        """

    def count_units(self, step: StepT) -> int:
        """Return the number of training items in `step`, over all ranks."""

    def prepare_batch(self, step: StepT) -> BatchT:
        """Convert this rank's shard of `step` to tensors, without using torch's random state."""

    def backpropagate(self, batch: BatchT) -> Iterator[Tensor]:
        """Accumulate the gradients of each micro-batch, and yield its detached scalar loss.

        The step's loss and gradients are the sums over all micro-batches and ranks.
        """

    def validate(self) -> ValidationResult:
        """Evaluate the model on the dev split. Called on every rank."""


def get_remaining_parameters(model: nn.Module, groups: Iterable[ParameterGroup]) -> list[Tensor]:
    """Return the trainable parameters of `model` that are in none of `groups`."""
    grouped = {parameter for group in groups for parameter in group.parameters}
    return [
        parameter
        for parameter in model.parameters()
        if parameter.requires_grad and parameter not in grouped
    ]


def split_into_steps(
    indices: np.ndarray, step_count: int, rng: np.random.Generator
) -> list[SeededStep]:
    """Split `indices`, in order, into `step_count` nearly equal steps with seeds from `rng`."""
    seeds = rng.integers(2**63, size=step_count).tolist()
    return list(map(SeededStep, np.array_split(indices, step_count), seeds))

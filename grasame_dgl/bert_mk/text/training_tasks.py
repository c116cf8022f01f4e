"""The `TrainingTask` implementations for pretraining and fine-tuning."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from grasame_dgl.bert_mk.settings import FusionSettings, PretrainingSettings, TaskSettings
from grasame_dgl.bert_mk.text.data.documents import Document
from grasame_dgl.bert_mk.text.encoding.tokenization import NO_ENTITY
from grasame_dgl.bert_mk.text.tasks.base import Features, TaskPipeline, group_by_length
from grasame_dgl.bert_mk.text.tasks.pretraining import (
    DenoisingFeaturizer,
    DenoisingModel,
    TargetCounts,
)
from grasame_dgl.errors import GrasameError
from grasame_dgl.observer import Observer
from grasame_dgl.runtime.distributed import DistributedContext
from grasame_dgl.runtime.hardware import Hardware
from grasame_dgl.training.task import ParameterGroup, SeededStep, ValidationResult, split_into_steps

type MicroBatches[DetailsT] = list[list[Features[DetailsT]]]


class DenoisingBatch(NamedTuple):
    """This rank's micro-batches, and the loss divisors: the target counts over all ranks."""

    micro_batches: MicroBatches[TargetCounts]
    target_counts: TargetCounts


class _TextTask:
    """Shuffles examples into steps, and splits each step among ranks and micro-batches.

    Args:
        unit_counts: The size of each training example, in the unit of `settings.batch_size`.
    """

    def __init__(
        self,
        unit_counts: list[int],
        settings: FusionSettings,
        hardware: Hardware,
        distributed: DistributedContext,
    ) -> None:
        if not unit_counts:
            raise GrasameError("The training texts yield no examples. Check their annotations.")
        self._unit_counts, self.total_units = unit_counts, sum(unit_counts)
        self._hardware, self._distributed = hardware, distributed
        self._tokens_per_pass = settings.tokens_per_pass
        step_count = math.ceil(self.total_units / int(settings.batch_size))
        self.steps_per_epoch = min(step_count, len(unit_counts))

    def build_steps(self, epoch: int, rng: np.random.Generator) -> list[SeededStep]:
        return split_into_steps(rng.permutation(len(self._unit_counts)), self.steps_per_epoch, rng)

    def count_units(self, step: SeededStep) -> int:
        return sum(self._unit_counts[index] for index in step.indices)

    def _build_micro_batches[DetailsT](
        self, examples: list[Features[DetailsT]]
    ) -> MicroBatches[DetailsT]:
        shard = self._distributed.shard_items(examples)
        groups = group_by_length(shard, self._tokens_per_pass, self._hardware.device)
        return [[shard[index] for index in group] for group in groups]


class PretrainingTask(_TextTask):
    """Trains the fusion layers by denoising. Each step corrupts its windows anew.

    Raises:
        GrasameError: No entity name occurs in `train`.
    """

    score_name, unit = "dev_log_likelihood", "window"

    def __init__(
        self,
        model: DenoisingModel,
        featurizer: DenoisingFeaturizer,
        train: Sequence[Document],
        dev: Sequence[Document],
        settings: PretrainingSettings,
        distributed: DistributedContext,
    ) -> None:
        self.model, self._featurizer, self._settings = model, featurizer, settings
        self._windows = [window for each in train for window in featurizer.split_document(each)]
        super().__init__([1] * len(self._windows), settings, model.encoder.hardware, distributed)
        if not any((window[:, 1] != NO_ENTITY).any() for window in self._windows):
            raise GrasameError(
                "No name of the knowledge graph occurs in the texts. "
                "If its entities are ids, give `embed` their names with --names."
            )
        rng = np.random.default_rng(0)
        self._dev_examples = [
            featurizer.corrupt_window(window, rng)
            for document in dev
            for window in featurizer.split_document(document)
        ]

    def get_parameter_groups(self) -> list[ParameterGroup]:
        return [ParameterGroup(list(self.model.parameters()), self._settings.fusion_lr)]

    def prepare_batch(self, step: SeededStep) -> DenoisingBatch:
        rng = np.random.default_rng(step.seed)
        return self._build_batch(
            [self._featurizer.corrupt_window(self._windows[index], rng) for index in step.indices]
        )

    def backpropagate(self, batch: DenoisingBatch) -> Iterator[Tensor]:
        for loss in self._compute_losses(batch):
            loss.backward()
            yield loss.detach()

    @torch.no_grad()
    def validate(self) -> ValidationResult:
        self.model.eval()
        losses = self._compute_losses(self._build_batch(self._dev_examples))
        total_loss = torch.tensor(sum(map(float, losses)), dtype=torch.float64)
        self._distributed.all_reduce(total_loss)
        return ValidationResult(-float(total_loss))

    def _build_batch(self, examples: list[Features[TargetCounts]]) -> DenoisingBatch:
        target_counts = TargetCounts(
            max(1, sum(example.details.tokens for example in examples)),
            max(1, sum(example.details.entities for example in examples)),
        )
        return DenoisingBatch(self._build_micro_batches(examples), target_counts)

    def _compute_losses(self, batch: DenoisingBatch) -> Iterator[Tensor]:
        token_count, entity_count = batch.target_counts
        for micro_batch in batch.micro_batches:
            with self._hardware.autocast():
                token_loss, entity_loss = self.model(micro_batch)
            yield token_loss / token_count + entity_loss / entity_count


class FineTuningTask[DetailsT](_TextTask):
    """Trains the model of a `TaskPipeline`, and calibrates it on `dev` after each epoch.

    Raises:
        GrasameError: `train` yields no examples, or a document is invalid for the task.
    """

    def __init__(
        self,
        pipeline: TaskPipeline[DetailsT],
        train: Sequence[Document],
        dev: list[Document],
        settings: TaskSettings,
        distributed: DistributedContext,
        observer: Observer,
    ) -> None:
        self.model, self._pipeline, self._settings = pipeline.model, pipeline, settings
        self._dev, self._observer = dev, observer
        self.score_name, self.unit = f"dev_{pipeline.metric.primary_name}", pipeline.featurizer.unit
        self._examples = pipeline.featurizer.featurize_train_split(train)
        unit_counts = list(map(pipeline.featurizer.count_units, self._examples))
        super().__init__(unit_counts, settings, self.model.encoder.hardware, distributed)
        # Report invalid dev documents now, not after the first epoch.
        pipeline.metric.compute_scores(dev, dev)
        for document in dev:
            pipeline.featurizer.featurize_document(document)
        target_count = sum(len(example.targets) for example in self._examples)
        self._mean_targets_per_step = target_count / self.steps_per_epoch

    def get_parameter_groups(self) -> list[ParameterGroup]:
        return self.model.get_parameter_groups(self._settings)

    def prepare_batch(self, step: SeededStep) -> MicroBatches[DetailsT]:
        return self._build_micro_batches([self._examples[index] for index in step.indices])

    def backpropagate(self, batch: MicroBatches[DetailsT]) -> Iterator[Tensor]:
        for micro_batch in batch:
            with self._hardware.autocast():
                logits = self.model(micro_batch).float()
            targets = torch.cat([example.targets for example in micro_batch]).to(logits.device)
            loss = self.model.compute_loss(logits, targets) / self._mean_targets_per_step
            loss.backward()
            yield loss.detach()

    def validate(self) -> ValidationResult:
        pipeline, metric = self._pipeline, self._pipeline.metric
        shard = self._distributed.shard_items(self._dev)
        outputs = list(pipeline.compute_logits(shard, self._observer))

        def decode_outputs() -> list[Document]:
            shard_predictions = list(map(pipeline.decoder.decode_logits, outputs))
            return self._distributed.gather_items(shard_predictions)

        def score_predictions(predictions: list[Document]) -> float:
            return metric.compute_scores(self._dev, predictions)[metric.primary_name]

        self.model.calibrate_threshold(lambda: score_predictions(decode_outputs()))
        predictions = decode_outputs()
        records = [document.to_record() for document in predictions]
        return ValidationResult(score_predictions(predictions), records)

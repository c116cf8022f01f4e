"""Graph-to-text as a `TrainingTask`: steps of whole graphs, their losses, and dev BLEU."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from grasame_dgl.data.example import Example
from grasame_dgl.generation.generator import InputLimits, TextGenerator
from grasame_dgl.graph.packing import (
    MIN_SOURCE_LENGTH,
    BatchShape,
    PackedBatch,
    Sample,
    iterate_batches,
)
from grasame_dgl.graph.token_graph import LinearizedGraph
from grasame_dgl.graph_to_text.dataset import TARGET_ROW_LENGTH, count_pairs
from grasame_dgl.graph_to_text.settings import GraphToTextSettings
from grasame_dgl.model.grasame import Grasame
from grasame_dgl.model.sampled_softmax import SoftmaxSample, SoftmaxSampler
from grasame_dgl.observer import Observer
from grasame_dgl.runtime.cuda_graph import CudaGraphRunner
from grasame_dgl.runtime.distributed import DistributedContext
from grasame_dgl.scoring.scorer import compute_corpus_bleu
from grasame_dgl.training.task import ParameterGroup, ValidationResult, get_remaining_parameters

_ROW_LENGTH_MULTIPLE = 64
_ROW_COUNT_HEADROOM = 1.15


class MicroBatches(NamedTuple):
    """One rank's shard of a step.

    Attributes:
        batches: The micro-batches, whose gradients are accumulated.
        loss_weights: Shape (2,). Scales the summed text and reconstruction losses so that, over
            all micro-batches and ranks, they add up to the step's loss.
        softmax_sample: The sampled vocabulary, or None for the full softmax.
    """

    batches: list[PackedBatch]
    loss_weights: Tensor
    softmax_sample: SoftmaxSample | None


@dataclass
class GraphToTextTask:
    """Implements `TrainingTask[list[Sample], MicroBatches]` for a GraSAME model."""

    model: Grasame
    samples: list[Sample]
    dev_examples: list[Example]
    input_limits: InputLimits
    settings: GraphToTextSettings
    distributed: DistributedContext
    observer: Observer
    _cuda_graph_runner: CudaGraphRunner | None = field(default=None, init=False)

    score_name, unit = "dev_bleu", "pair"

    @cached_property
    def steps_per_epoch(self) -> int:
        """The number of steps at an average of at least `batch_size` pairs."""
        return max(1, count_pairs(self.samples) // self.settings.batch_size)

    def get_parameter_groups(self) -> list[ParameterGroup]:
        """Return the groups for T5 or its LoRA factors, and `gnn_lr` for all other parameters."""
        model, settings = self.model, self.settings
        if settings.tuning != "lora":
            groups = [ParameterGroup(list(model.t5.parameters()), settings.t5_lr)]
        elif settings.lora_optimiser == "adamw":
            groups = [ParameterGroup([*model.t5.parameters(), model.markers], settings.lora_lr)]
        else:
            groups = [*self._build_muon_groups(), ParameterGroup([model.markers], settings.lora_lr)]
        return [*groups, ParameterGroup(get_remaining_parameters(model, groups), settings.gnn_lr)]

    def build_steps(self, epoch: int, rng: np.random.Generator) -> list[list[Sample]]:
        """Shuffle the samples into steps of nearly equal pair count. No sample is split."""
        steps: list[list[Sample]] = [[] for _ in range(self.steps_per_epoch)]
        pair_count, assigned_count = count_pairs(self.samples), 0
        for index in rng.permutation(len(self.samples)):
            steps[assigned_count * len(steps) // pair_count].append(self.samples[index])
            assigned_count += self.samples[index].targets.reference_count
        return steps

    def count_units(self, step: list[Sample]) -> int:
        """Return the number of graph-text pairs in `step`."""
        return count_pairs(step)

    def prepare_batch(self, step: list[Sample]) -> MicroBatches:
        """Pack this rank's shard of `step` into micro-batches."""
        token_count = sum(len(targets.labels) for _, targets in step)
        edge_count = sum(len(graph.edges) * targets.reference_count for graph, targets in step)
        shard = self.distributed.shard_items(sorted(step, key=lambda sample: len(sample.targets)))
        softmax_sample = None
        if self._softmax_sampler:
            source_ids = torch.from_numpy(np.concatenate([graph.token_ids for graph, _ in step]))
            word_ids = source_ids[source_ids < self.model.vocabulary.first_marker_id].long()
            # The arguments depend on the whole step, so all ranks draw the same sample.
            softmax_sample = self._softmax_sampler.sample_tokens(
                torch.cat([word_ids, collect_target_ids(step)]), offset=token_count
            )
        return MicroBatches(
            list(iterate_batches(shard, self.settings.tokens_per_pass, self._batch_shape)),
            torch.tensor([1 / token_count, self.settings.reconstruction_weight / edge_count]),
            softmax_sample,
        )

    def backpropagate(self, batch: MicroBatches) -> Iterator[Tensor]:
        """Accumulate the gradients of each micro-batch, and yield its weighted loss."""
        for micro_batch in batch.batches:
            if self.uses_cuda_graph:
                yield self._run_cuda_graph(micro_batch, batch.loss_weights)
            else:
                yield self._run_pass(micro_batch, batch.loss_weights, batch.softmax_sample)

    def validate(self) -> ValidationResult:
        """Generate a text for each dev graph, and return the corpus BLEU and the outputs."""
        generator = TextGenerator(self.model, self.settings, self.input_limits)
        graphs = [example.triples for example in self.distributed.shard_items(self.dev_examples)]
        descriptions = generator.describe_graphs(graphs, self.observer)
        texts = self.distributed.gather_items([description.text for description in descriptions])
        outputs = [
            {
                **example.to_record(),
                "input": str(LinearizedGraph(example.triples, self.model.vocabulary)),
                "text": text,
            }
            for example, text in zip(self.dev_examples, texts, strict=True)
        ]
        references = [example.references for example in self.dev_examples]
        return ValidationResult(compute_corpus_bleu(texts, references), outputs)

    @property
    def uses_cuda_graph(self) -> bool:
        """Whether passes are captured as a CUDA graph and replayed."""
        # Activation checkpointing reads the random state, which is not allowed during capture.
        is_enabled = self.settings.cuda_graph and not self.settings.checkpoint_activations
        return is_enabled and self.model.hardware.device.type == "cuda"

    def _build_muon_groups(self) -> Iterator[ParameterGroup]:
        total_steps = self.settings.resolve_epochs(count_pairs(self.samples)) * self.steps_per_epoch
        learning_rate = self.settings.lora_lr * _get_run_length_multiplier(total_steps)
        for layer in self.model.get_lora_layers():
            base_weight, down, up = layer.get_factors()
            yield ParameterGroup([down], learning_rate, "muon")
            yield ParameterGroup([up], learning_rate * _compute_weight_scale(base_weight), "muon")

    def _run_pass(
        self, batch: PackedBatch, loss_weights: Tensor, softmax_sample: SoftmaxSample | None = None
    ) -> Tensor:
        losses = torch.stack(self.model(batch, softmax_sample))
        loss = (losses * loss_weights.to(losses.device)).sum()
        loss.backward()
        return loss.detach()

    def _run_cuda_graph(self, batch: PackedBatch, loss_weights: Tensor) -> Tensor:
        self._cuda_graph_runner = self._cuda_graph_runner or CudaGraphRunner(
            lambda inputs: self._run_pass(batch.replace_tensors(inputs[1:]), inputs[0]),
            self.model.hardware.device,
        )
        return self._cuda_graph_runner([loss_weights, *batch.get_tensors()])

    @cached_property
    def _softmax_sampler(self) -> SoftmaxSampler | None:
        output_weight = self.model.output_weight
        if (
            not self.settings.sampled_softmax
            or output_weight.requires_grad
            or self.model.hardware.use_dense_layout
        ):
            return None
        return SoftmaxSampler(collect_target_ids(self.samples), len(output_weight))

    @cached_property
    def _batch_shape(self) -> BatchShape | None:
        """For the dense layout: rows that fit any sample, and enough rows for most steps."""
        if not self.model.hardware.use_dense_layout:
            return None
        lengths = np.array([(len(graph), len(targets.labels)) for graph, targets in self.samples])
        row_lengths = np.maximum(
            -(-lengths.max(0) // _ROW_LENGTH_MULTIPLE) * _ROW_LENGTH_MULTIPLE,
            (MIN_SOURCE_LENGTH, TARGET_ROW_LENGTH),
        )
        rows_per_epoch = (lengths.sum(0) / row_lengths).max()
        rows_per_step = rows_per_epoch / self.steps_per_epoch / self.distributed.world_size
        max_row_count = max(1, self.settings.tokens_per_pass // row_lengths.max())
        row_count = min(math.ceil(_ROW_COUNT_HEADROOM * rows_per_step), max_row_count)
        return BatchShape(int(row_count), *row_lengths.tolist())


def collect_target_ids(samples: Sequence[Sample]) -> Tensor:
    """Return the ids of all reference tokens in `samples`, shape (token_count,)."""
    token_ids = [sample.targets.labels[:, 1] for sample in samples]
    return torch.from_numpy(np.concatenate(token_ids)).long()


def _get_run_length_multiplier(total_steps: int) -> float:
    """Both LoRA factors grow during training, so longer runs need a lower learning rate."""
    return 0.5 * (100 / max(total_steps, 100)) ** 0.4


def _compute_weight_scale(weight: Tensor) -> float:
    """Return std(weight) / 0.1, which varies thirtyfold between T5's matrices.

    Rounding to a power of sqrt(2) makes the learning rate identical on all hardware.
    """
    return 2 ** (round(2 * math.log2(float(weight.float().std()) / 0.1)) / 2)

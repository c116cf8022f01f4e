"""The four components of a fine-tuning task, and the pipeline that connects them.

A `Featurizer` converts a document to `Features`, a `TaskModel` converts those to logits, a
`PredictionDecoder` converts the logits to annotations, and a `TaskMetric` scores the annotations.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from grasame_dgl.bert_mk.settings import TaskSettings
from grasame_dgl.bert_mk.text.data.documents import Document
from grasame_dgl.bert_mk.text.encoding.encoder import FusedEncoder
from grasame_dgl.bert_mk.text.encoding.tokenization import EncoderInput
from grasame_dgl.bert_mk.text.tasks.metrics import TaskMetric
from grasame_dgl.bert_mk.text.tasks.pair_counts import PairCounts
from grasame_dgl.observer import Observer
from grasame_dgl.training.task import ParameterGroup, get_remaining_parameters

_MAX_CPU_PADDING_TOKENS = 16
_DOCUMENT_CHUNK_SIZE = 128
_CANDIDATE_THRESHOLDS = (0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.1)
"""In order of preference, which breaks ties."""


@dataclass(frozen=True)
class Features[DetailsT]:
    """One example: a window with mentions, a sentence or a document.

    Attributes:
        encoder_input: The example's windows, and the positions whose states the model reads.
        targets: One row for each row of logits.
        details: The task-specific inputs.
    """

    encoder_input: EncoderInput
    targets: Tensor
    details: DetailsT


class TaskSchema(NamedTuple):
    """What a task derives from the training documents before training.

    Attributes:
        labels: The entity types or relation types, in logit order.
        argument_types: For document relations, the valid (head type, tail type) pairs.
        pair_counts: For document relations, the training statistics of entity pairs.
        linear_weights: For document relations, the weights of the logistic regression.
    """

    labels: list[str]
    argument_types: list[tuple[str, str]]
    pair_counts: PairCounts = PairCounts()
    linear_weights: Tensor | None = None

    def get_label_index(self, label: str) -> int:
        """Return the index of `label`, or -1 for an unknown label, which is never predicted."""
        return self.labels.index(label) if label in self.labels else -1


class Featurizer[DetailsT](ABC):
    """Converts documents to examples."""

    unit: ClassVar[str]
    """What the `batch_size` setting counts."""

    @abstractmethod
    def featurize_document(self, document: Document) -> list[Features[DetailsT]]:
        """Return the examples for predicting the annotations of `document`."""

    def featurize_train_split(self, documents: Sequence[Document]) -> list[Features[DetailsT]]:
        """Return the training examples."""
        return [example for document in documents for example in self.featurize_document(document)]

    def count_units(self, example: Features[DetailsT]) -> int:
        """Return the size of `example`, measured in `unit`."""
        return 1


class TaskModel[DetailsT](nn.Module, ABC):
    """The fused encoder with a task head. Attribute names are keys in stored weights."""

    def __init__(self, encoder: FusedEncoder) -> None:
        super().__init__()
        self.encoder, self.base_fingerprint = encoder, encoder.base_fingerprint

    @abstractmethod
    def forward(self, examples: Sequence[Features[DetailsT]]) -> Tensor:
        """Return logits of shape (target_count, class_count), for all targets of `examples`."""

    def compute_loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Return the summed loss."""
        return nn.functional.cross_entropy(logits, targets, reduction="sum")

    def get_parameter_groups(self, settings: TaskSettings) -> list[ParameterGroup]:
        """Assign `lr` to BERT, and `fusion_lr` to the parameters without a specific group."""
        groups = [
            ParameterGroup(list(self.encoder.bert.parameters()), settings.lr),
            *self._get_specific_groups(settings),
        ]
        return [*groups, ParameterGroup(get_remaining_parameters(self, groups), settings.fusion_lr)]

    def calibrate_threshold(self, compute_dev_score: Callable[[], float]) -> None:
        """Tune the decision threshold, if the task has one, to maximize `compute_dev_score()`."""

    def _get_specific_groups(self, settings: TaskSettings) -> list[ParameterGroup]:
        return []


class RelationModel[DetailsT](TaskModel[DetailsT]):
    """A task model with a probability threshold for predicting a relation."""

    def __init__(self, encoder: FusedEncoder, settings: TaskSettings) -> None:
        super().__init__(encoder)
        self._is_threshold_tuned = settings.threshold == "auto"
        value = _CANDIDATE_THRESHOLDS[0] if self._is_threshold_tuned else settings.threshold
        # It receives no gradient. `requires_grad` makes each checkpoint store the tuned value.
        self.threshold = nn.Parameter(
            torch.tensor(value, dtype=torch.float32), requires_grad=self._is_threshold_tuned
        )

    def calibrate_threshold(self, compute_dev_score: Callable[[], float]) -> None:
        def score_threshold(threshold: float) -> float:
            self.threshold.data.fill_(threshold)
            return compute_dev_score()

        if self._is_threshold_tuned:
            self.threshold.data.fill_(max(_CANDIDATE_THRESHOLDS, key=score_threshold))


@dataclass(frozen=True)
class DocumentLogits[DetailsT]:
    """A document, its examples, and their concatenated logits on the CPU."""

    document: Document
    examples: list[Features[DetailsT]]
    logits: Tensor


class PredictionDecoder[DetailsT](ABC):
    """Converts logits to annotations."""

    @abstractmethod
    def decode_logits(self, output: DocumentLogits[DetailsT]) -> Document:
        """Return `output.document` with the predicted annotations."""


@dataclass(frozen=True)
class TaskPipeline[DetailsT]:
    """The components of one task."""

    featurizer: Featurizer[DetailsT]
    model: TaskModel[DetailsT]
    decoder: PredictionDecoder[DetailsT]
    metric: TaskMetric
    tokens_per_pass: int

    def annotate_documents(
        self, documents: Sequence[Document], observer: Observer
    ) -> list[Document]:
        """Return `documents` with the predicted annotations."""
        return list(map(self.decoder.decode_logits, self.compute_logits(documents, observer)))

    @torch.inference_mode()
    def compute_logits(
        self, documents: Sequence[Document], observer: Observer
    ) -> Iterator[DocumentLogits[DetailsT]]:
        """Put the model in evaluation mode, and yield the logits of each document in order."""
        self.model.eval()
        observer.begin("Reading", len(documents), "text")
        for start in range(0, len(documents), _DOCUMENT_CHUNK_SIZE):
            chunk = documents[start : start + _DOCUMENT_CHUNK_SIZE]
            examples_by_document = list(map(self.featurizer.featurize_document, chunk))
            logits = self._run_model([each for group in examples_by_document for each in group])
            for document, examples in zip(chunk, examples_by_document, strict=True):
                rows = [next(logits) for _ in examples] or [torch.empty(0, 1)]
                yield DocumentLogits(document, examples, torch.cat(rows))
            observer.advance(len(chunk))
        observer.end()

    def _run_model(self, examples: list[Features[DetailsT]]) -> Iterator[Tensor]:
        hardware = self.model.encoder.hardware
        logits_by_index: dict[int, Tensor] = {}
        for indices in group_by_length(examples, self.tokens_per_pass, hardware.device):
            with hardware.autocast():
                logits = self.model([examples[index] for index in indices]).float().cpu()
            row_counts = [len(examples[index].targets) for index in indices]
            logits_by_index |= zip(indices, logits.split(row_counts), strict=True)
        return (logits_by_index[index] for index in range(len(examples)))


def group_by_length[DetailsT](
    examples: Sequence[Features[DetailsT]], max_tokens: int, device: torch.device
) -> Iterator[list[int]]:
    """Yield the indices of `examples` in micro-batches of similar length, longest first.

    A micro-batch has at most `max_tokens` padded tokens, unless it is a single example.
    """
    # A CPU's cost grows with the padding, and a GPU's with the number of micro-batches.
    max_padding = _MAX_CPU_PADDING_TOKENS if device.type == "cpu" else max_tokens
    lengths = [len(example.encoder_input.windows[0]) for example in examples]
    group: list[int] = []
    padded_length = window_count = 0
    for index in sorted(range(len(examples)), key=lambda index: -lengths[index]):
        added_count = len(examples[index].encoder_input.windows)
        is_full = (window_count + added_count) * padded_length > max_tokens
        if group and (is_full or padded_length - lengths[index] > max_padding):
            yield group
            group, padded_length, window_count = [], 0, 0
        group.append(index)
        padded_length = max(padded_length, lengths[index])
        window_count += added_count
    if group:
        yield group

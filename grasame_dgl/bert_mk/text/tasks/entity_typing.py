"""Entity typing: classifies mentions from their text. A corpus's ids would leak the type."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor, nn

from grasame_dgl.bert_mk.settings import TaskSettings
from grasame_dgl.bert_mk.text.data.documents import CANDIDATE_TYPE, Document, Mention
from grasame_dgl.bert_mk.text.encoding.encoder import FusedEncoder, compute_span_means
from grasame_dgl.bert_mk.text.encoding.tokenization import EncoderInput, WindowTokenizer
from grasame_dgl.bert_mk.text.tasks.base import (
    DocumentLogits,
    Features,
    Featurizer,
    PredictionDecoder,
    TaskModel,
    TaskPipeline,
    TaskSchema,
)
from grasame_dgl.bert_mk.text.tasks.metrics import TypingMetric
from grasame_dgl.errors import GrasameError

_ABBREVIATION_PREFIX, _ABBREVIATION_SUFFIXES = " (", (")", ",", ";")


class WindowMentions(NamedTuple):
    """The mentions of one window.

    Attributes:
        indices: Their indices in the document.
        lengths: The number of output positions of each.
    """

    indices: list[int]
    lengths: list[int]


def build_schema(documents: Sequence[Document]) -> TaskSchema:
    """Collect the entity types of the training documents.

    Raises:
        GrasameError: A mention has no type, or there are fewer than two types.
    """
    labels = sorted({mention.type for document in documents for mention in document.mentions})
    if len(labels) < 2 or "" in labels:
        raise GrasameError(
            "Typing needs a type for each mention, and two or more types. "
            f"The training texts have {', '.join(map(repr, labels)) or 'no mentions'}."
        )
    return TaskSchema(labels, [])


def build_pipeline(
    encoder: FusedEncoder, schema: TaskSchema, settings: TaskSettings
) -> TaskPipeline[WindowMentions]:
    """Return the task's components, with an untrained head."""
    return TaskPipeline(
        TypingFeaturizer(encoder.window_tokenizer, schema, settings),
        TypingModel(encoder, len(schema.labels)),
        TypingDecoder(schema.labels, pools_coreferent_mentions=settings.context == "all"),
        TypingMetric(),
        settings.tokens_per_pass,
    )


@dataclass(frozen=True)
class TypingFeaturizer(Featurizer[WindowMentions]):
    """Marks the mentions within the whole text or, if `context` is a number, one at a time."""

    tokenizer: WindowTokenizer
    schema: TaskSchema
    settings: TaskSettings

    unit = "mention"

    def featurize_document(self, document: Document) -> list[Features[WindowMentions]]:
        if self.settings.context == "all":
            windows = self._build_shared_windows(document)
        else:
            windows = self._build_mention_windows(document, self.settings.context)
        targets = torch.tensor([self._get_target(mention) for mention in document.mentions])
        return [
            Features(window, targets[mentions.indices], mentions) for window, mentions in windows
        ]

    def featurize_train_split(
        self, documents: Sequence[Document]
    ) -> list[Features[WindowMentions]]:
        """Return the training examples, including distractors as negative examples."""
        distractors = self._sample_distractors(documents)
        augmented = list(documents)
        for index, distractor in distractors:
            document = augmented[index]
            if self.settings.context == "all":
                augmented[index] = replace(document, mentions=(*document.mentions, distractor))
            else:
                augmented.append(replace(document, mentions=(distractor,)))
        return super().featurize_train_split(augmented)

    def count_units(self, example: Features[WindowMentions]) -> int:
        return len(example.targets)

    def _sample_distractors(self, documents: Sequence[Document]) -> list[tuple[int, Mention]]:
        """Sample linked names that overlap no mention, each with its document's index."""
        candidates = [
            (index, Mention(link.start, link.end, CANDIDATE_TYPE))
            for index, document in enumerate(documents)
            for link in self.tokenizer.linker(document.text)
            if all(link.end <= each.start or each.end <= link.start for each in document.mentions)
        ]
        mention_count = sum(len(document.mentions) for document in documents)
        sample_size = min(len(candidates), round(self.settings.distractors * mention_count))
        return random.Random(0).sample(candidates, sample_size)

    def _get_target(self, mention: Mention) -> int:
        if mention.type == CANDIDATE_TYPE:
            return len(self.schema.labels)
        return self.schema.get_label_index(mention.type)

    def _build_shared_windows(
        self, document: Document
    ) -> Iterator[tuple[EncoderInput, WindowMentions]]:
        """Encode each window once. A mention's positions are its start marker and its tokens."""
        tokens, spans = self.tokenizer.tokenize_with_markers(document.text, document.mentions)
        windows, starts = self.tokenizer.split_windows(tokens, [start for start, _ in spans])
        by_window: dict[int, tuple[EncoderInput, WindowMentions]] = {}
        for index, ((window, position), (start, end)) in enumerate(zip(starts, spans, strict=True)):
            encoder_input, mentions = by_window.setdefault(
                window, (EncoderInput([windows[window]], []), WindowMentions([], []))
            )
            length = min(end - start, len(windows[window]) - position)
            encoder_input.output_positions.extend((0, position + step) for step in range(length))
            mentions.indices.append(index)
            mentions.lengths.append(length)
        return iter(by_window.values())

    def _build_mention_windows(
        self, document: Document, context_length: int
    ) -> Iterator[tuple[EncoderInput, WindowMentions]]:
        """As in the paper, give each mention a window, and represent it by its start marker."""
        tokenizer = self.tokenizer
        tokenized = tokenizer.tokenize_text(document.text)
        context_length = min(context_length, tokenizer.max_length // 4)
        for index, (start, end) in enumerate(map(tokenized.get_token_span, document.mentions)):
            offset = max(0, start - context_length)
            tokens, ((marker_position, _),) = tokenizer.insert_markers(
                tokenized.tokens[offset : end + context_length], [(start - offset, end - offset)]
            )
            window = tokenizer.add_special_tokens(tokens[: tokenizer.max_length])
            yield EncoderInput([window], [(0, marker_position + 1)]), WindowMentions([index], [1])


class TypingModel(TaskModel[WindowMentions]):
    """Classifies the mean state of each mention. The extra last class means "not a mention"."""

    def __init__(self, encoder: FusedEncoder, label_count: int) -> None:
        super().__init__(encoder)
        self.head = nn.Linear(encoder.hidden_size, label_count + 1)

    def forward(self, examples: Sequence[Features[WindowMentions]]) -> Tensor:
        states = self.encoder([example.encoder_input for example in examples])
        lengths = torch.tensor(
            [length for example in examples for length in example.details.lengths],
            device=states.device,
        )
        ends = lengths.cumsum(0)
        return self.head(compute_span_means(states, ends - lengths, ends))


@dataclass(frozen=True)
class TypingDecoder(PredictionDecoder[WindowMentions]):
    """Assigns each mention its most probable type. Only candidate mentions can be rejected."""

    labels: Sequence[str]
    pools_coreferent_mentions: bool

    def decode_logits(self, output: DocumentLogits[WindowMentions]) -> Document:
        document = output.document
        indices = [index for example in output.examples for index in example.details.indices]
        logits = output.logits[torch.tensor(indices).long().argsort()]
        if self.pools_coreferent_mentions:
            logits = pool_coreferent_logits(document, logits)
        mentions = []
        for mention, row in zip(document.mentions, logits, strict=True):
            allowed_logits = row if mention.type == CANDIDATE_TYPE else row[:-1]
            probability, label_index = allowed_logits.softmax(0).max(0)
            if label_index < len(self.labels):
                label = self.labels[label_index]
                mentions.append(mention._replace(type=label, probability=float(probability)))
        return replace(document, mentions=tuple(mentions), relations=())


def pool_coreferent_logits(document: Document, logits: Tensor) -> Tensor:
    """Average `logits`, of shape (mention_count, class_count), within clusters of mentions.

    A cluster is the mentions with the same text, and those of its abbreviation. Each distinct text
    has the same weight in the mean.
    """
    names = list(map(document.get_mention_text, document.mentions))
    long_forms, name_counts = _find_abbreviations(document), Counter(names)
    clusters: dict[str, int] = {}
    cluster_ids = torch.tensor(
        [clusters.setdefault(long_forms.get(name, name), len(clusters)) for name in names]
    ).long()
    weights = torch.tensor([1 / name_counts[name] for name in names])
    sums = logits.new_zeros(len(clusters), logits.shape[1])
    sums.index_add_(0, cluster_ids, weights[:, None] * logits)
    return sums[cluster_ids] / cluster_ids.bincount(weights)[cluster_ids, None]


def _find_abbreviations(document: Document) -> dict[str, str]:
    """Map each abbreviation to its long form, from patterns such as `myoclonic jerks (MJ)`."""
    # In descending order, so that the longest long form and the first definition take precedence.
    text, mentions = document.text, sorted(document.mentions, key=lambda mention: -mention.start)
    preceding_mentions = {
        mention.end + len(_ABBREVIATION_PREFIX): mention
        for mention in mentions
        if text.startswith(_ABBREVIATION_PREFIX, mention.end)
    }
    return {
        abbreviation: document.get_mention_text(long_form)
        for mention in mentions
        if (long_form := preceding_mentions.get(mention.start))
        and text.startswith(_ABBREVIATION_SUFFIXES, mention.end)
        and " " not in (abbreviation := document.get_mention_text(mention))
        and abbreviation[0].lower() == text[long_form.start].lower()
    }

"""Sentence-level relation classification: both mentions are marked, and `[CLS]` is classified."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from grasame_dgl.bert_mk.settings import TaskSettings
from grasame_dgl.bert_mk.text.data.documents import Document, Relation
from grasame_dgl.bert_mk.text.data.labels import select_negative_labels
from grasame_dgl.bert_mk.text.data.sentences import get_sentence_label
from grasame_dgl.bert_mk.text.encoding.encoder import FusedEncoder
from grasame_dgl.bert_mk.text.encoding.tokenization import EncoderInput, WindowTokenizer
from grasame_dgl.bert_mk.text.tasks.base import (
    DocumentLogits,
    Features,
    Featurizer,
    PredictionDecoder,
    RelationModel,
    TaskPipeline,
    TaskSchema,
)
from grasame_dgl.bert_mk.text.tasks.metrics import SentenceRelationMetric
from grasame_dgl.errors import GrasameError


def build_schema(documents: Sequence[Document]) -> TaskSchema:
    """Collect the labels of the training sentences.

    Raises:
        GrasameError: A sentence does not have one label, or all have the same label.
    """
    labels = sorted(set(map(get_sentence_label, documents)))
    if len(labels) < 2:
        raise GrasameError(
            f"Every training sentence has the label '{labels[0]}'. Add sentences with another."
        )
    return TaskSchema(labels, [])


def build_pipeline(
    encoder: FusedEncoder, schema: TaskSchema, settings: TaskSettings
) -> TaskPipeline[None]:
    """Return the task's components, with an untrained head."""
    model = SentenceRelationModel(encoder, len(schema.labels), settings)
    negative_labels = select_negative_labels(schema.labels, settings.negative_labels)
    return TaskPipeline(
        SentenceFeaturizer(encoder.window_tokenizer, schema),
        model,
        SentenceDecoder(schema.labels, negative_labels, model.threshold),
        SentenceRelationMetric(schema.labels, negative_labels),
        settings.tokens_per_pass,
    )


@dataclass(frozen=True)
class SentenceFeaturizer(Featurizer[None]):
    """Converts a sentence with exactly two mentions to one window."""

    tokenizer: WindowTokenizer
    schema: TaskSchema

    unit = "sentence"

    def featurize_document(self, document: Document) -> list[Features[None]]:
        if len(document.mentions) != 2:
            raise GrasameError(
                f"Text '{document.id}' has {len(document.mentions)} mentions; a `sentences` model "
                "expects 2. For whole documents, train with --task documents."
            )
        tokens, _ = self.tokenizer.tokenize_with_markers(document.text, document.mentions)
        if len(tokens) > self.tokenizer.max_length:
            raise GrasameError(
                f"Sentence '{document.id}' has {len(tokens):,} tokens, over the limit of "
                f"{self.tokenizer.max_length}. Shorten it, or train with --task documents."
            )
        label = document.relations[0].type if document.relations else ""
        encoder_input = EncoderInput([self.tokenizer.add_special_tokens(tokens)], [(0, 0)])
        return [Features(encoder_input, torch.tensor([self.schema.get_label_index(label)]), None)]


class SentenceRelationModel(RelationModel[None]):
    """A linear classifier on the `[CLS]` state."""

    def __init__(self, encoder: FusedEncoder, label_count: int, settings: TaskSettings) -> None:
        super().__init__(encoder, settings)
        self.head = nn.Linear(encoder.hidden_size, label_count)

    def forward(self, examples: Sequence[Features[None]]) -> Tensor:
        return self.head(self.encoder([example.encoder_input for example in examples]))


@dataclass(frozen=True)
class SentenceDecoder(PredictionDecoder[None]):
    """Predicts the best relation if its odds against "no relation" exceed those of `threshold`."""

    labels: Sequence[str]
    negative_labels: Sequence[str]
    threshold: Tensor

    def decode_logits(self, output: DocumentLogits[None]) -> Document:
        (logits,) = output.logits
        is_negative = torch.tensor([label in self.negative_labels for label in self.labels])
        label_index = (logits + is_negative * self.threshold.logit().item()).argmax()
        probability = float(logits.softmax(0)[label_index])
        head, tail = (mention.id for mention in output.document.mentions)
        relation = Relation(self.labels[label_index], head, tail, probability)
        return replace(output.document, relations=(relation,))

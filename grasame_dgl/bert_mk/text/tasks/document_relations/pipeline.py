"""The schema, featurizer and decoder of document relation extraction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from grasame_dgl.bert_mk.knowledge import Knowledge
from grasame_dgl.bert_mk.settings import TaskSettings
from grasame_dgl.bert_mk.text.data.documents import Document, Relation, warn_unmentioned_ids
from grasame_dgl.bert_mk.text.encoding.encoder import FusedEncoder
from grasame_dgl.bert_mk.text.encoding.tokenization import WindowTokenizer
from grasame_dgl.bert_mk.text.tasks.base import (
    DocumentLogits,
    Features,
    Featurizer,
    PredictionDecoder,
    TaskPipeline,
    TaskSchema,
)
from grasame_dgl.bert_mk.text.tasks.document_relations.features import CandidatePairs, PairDetails
from grasame_dgl.bert_mk.text.tasks.document_relations.linear_model import (
    compute_linear_logits,
    fit_linear_weights,
)
from grasame_dgl.bert_mk.text.tasks.document_relations.model import DocumentRelationModel
from grasame_dgl.bert_mk.text.tasks.metrics import DocumentRelationMetric
from grasame_dgl.bert_mk.text.tasks.pair_counts import PairCounts
from grasame_dgl.errors import GrasameError


def build_schema(
    documents: Sequence[Document], settings: TaskSettings, knowledge: Knowledge | None
) -> TaskSchema:
    """Collect the relation types, argument types and pair counts, and fit the linear model.

    Raises:
        GrasameError: No relation connects two mentioned entities.
    """
    type_pairs: set[tuple[str, str]] = set()
    for document in documents:
        types = {
            id: mention.type
            for mention in document.mentions
            for id in mention.split_ids(settings.variant_ids)
        }
        type_pairs |= {
            (types[relation.head], types[relation.tail])
            for relation in document.relations
            if relation.head in types and relation.tail in types
        }
    if not type_pairs:
        raise GrasameError(
            "No training text has a relation between the ids of two of its mentions. "
            "Add relations, or choose --task typing."
        )
    argument_types, pair_counts = sorted(type_pairs), PairCounts()
    warn_unmentioned_ids(documents, settings.variant_ids)
    examples = [(each, CandidatePairs(each, argument_types, settings)) for each in documents]
    for document, candidates in examples:
        counts = PairCounts.from_document(candidates.pairs, document.relations)
        pair_counts.document_counts.update(counts.document_counts)
    labels = sorted({relation.type for document in documents for relation in document.relations})
    linear_weights = None
    if settings.word_model:
        linear_weights = fit_linear_weights(examples, labels, knowledge)
    return TaskSchema(labels, argument_types, pair_counts, linear_weights)


def build_pipeline(
    encoder: FusedEncoder, schema: TaskSchema, settings: TaskSettings
) -> TaskPipeline[PairDetails]:
    """Return the task's components, with an untrained head."""
    model = DocumentRelationModel(encoder, schema, settings)
    return TaskPipeline(
        DocumentFeaturizer(encoder.window_tokenizer, schema, settings),
        model,
        DocumentDecoder(schema, model.threshold, settings.word_model, encoder.knowledge),
        DocumentRelationMetric(),
        settings.tokens_per_pass,
    )


@dataclass(frozen=True)
class DocumentFeaturizer(Featurizer[PairDetails]):
    """Converts a document to one example, or to none if it has no candidate pair."""

    tokenizer: WindowTokenizer
    schema: TaskSchema
    settings: TaskSettings

    unit = "document"

    def featurize_document(self, document: Document) -> list[Features[PairDetails]]:
        candidates = CandidatePairs(document, self.schema.argument_types, self.settings)
        if not candidates.pairs:
            return []
        tokens, spans = self.tokenizer.tokenize_with_markers(document.text, document.mentions)
        positives = {relation[:3] for relation in document.relations}
        targets = [
            [(label, *pair) in positives for label in self.schema.labels]
            for pair in candidates.pairs
        ]
        encoder_input = self.tokenizer.split_windows(tokens, range(len(tokens)))
        details = PairDetails(candidates, torch.tensor(spans))
        return [Features(encoder_input, torch.tensor(targets).float(), details)]

    def featurize_train_split(self, documents: Sequence[Document]) -> list[Features[PairDetails]]:
        """Return the training examples, each excluded from the pair counts that it reads."""
        examples = []
        for document in documents:
            for example in self.featurize_document(document):
                details = example.details
                counts = PairCounts.from_document(details.candidates.pairs, document.relations)
                examples.append(replace(example, details=details._replace(excluded_counts=counts)))
        return examples


@dataclass(frozen=True)
class DocumentDecoder(PredictionDecoder[PairDetails]):
    """Interpolates with the linear model's logits, and keeps the relations above `threshold`."""

    schema: TaskSchema
    threshold: Tensor
    linear_model_weight: float
    knowledge: Knowledge | None

    def decode_logits(self, output: DocumentLogits[PairDetails]) -> Document:
        document, logits = output.document, output.logits
        if not output.examples:
            return replace(document, relations=())
        candidates = output.examples[0].details.candidates
        if (weights := self.schema.linear_weights) is not None:
            linear_logits = compute_linear_logits(weights, document, candidates, self.knowledge)
            logits = logits.lerp(linear_logits, self.linear_model_weight)
        probabilities, relations = logits.sigmoid(), []
        for pair_index, label_index in (probabilities > self.threshold.item()).nonzero().tolist():
            head, tail = candidates.pairs[pair_index]
            probability = float(probabilities[pair_index, label_index])
            relations.append(Relation(self.schema.labels[label_index], head, tail, probability))
        return replace(document, relations=tuple(relations))

"""The document relation model: it scores mention pairs, and pools them for each entity pair."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from grasame_dgl.bert_mk.settings import TaskSettings
from grasame_dgl.bert_mk.text.encoding.encoder import FusedEncoder, compute_span_means
from grasame_dgl.bert_mk.text.encoding.fusion import build_zero_linear
from grasame_dgl.bert_mk.text.tasks.base import Features, RelationModel, TaskSchema
from grasame_dgl.bert_mk.text.tasks.document_relations.features import (
    LAYOUT_FEATURE_COUNT,
    PairDetails,
)
from grasame_dgl.bert_mk.text.tasks.pair_counts import COUNT_FEATURE_COUNT
from grasame_dgl.training.task import ParameterGroup

_PAIR_HIDDEN_SIZE = 128
_DISTANCE_BOUNDARIES = torch.tensor([4, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256])
_MAX_SENTENCE_DISTANCE = 3
_GAP_STATE_SCALE = 4
_LAYOUT_LOGIT_SCALE, _COUNT_LOGIT_SCALE = 30, 90
"""Let these few weights reach about 1 in a few hundred steps, at the shared learning rate."""


class PairFeatureEncoder(nn.Module):
    """Encodes the features that the `evidence` setting adds to the two mentions' states."""

    def __init__(self, hidden_size: int, label_count: int) -> None:
        super().__init__()
        self.between = nn.Linear(hidden_size, 2 * _PAIR_HIDDEN_SIZE)
        self.sentences_apart = _build_small_embedding(_MAX_SENTENCE_DISTANCE + 1)
        self.layout = build_zero_linear(LAYOUT_FEATURE_COUNT, label_count)
        self.counts = build_zero_linear(COUNT_FEATURE_COUNT, 1)

    def encode_mention_pairs(
        self, states: Tensor, heads: Tensor, tails: Tensor, sentence_distances: Tensor
    ) -> Tensor:
        """Encode the sentence distance and, within a sentence, the tokens between two mentions.

        Args:
            states: The document's token states, shape (token_count, hidden_size).
            heads: The token position of each pair's head mention, shape (mention_pair_count,).
            tails: The same for the tail mentions.
            sentence_distances: The number of sentence boundaries between them.

        Returns:
            Shape (mention_pair_count, _PAIR_HIDDEN_SIZE).
        """
        starts, ends = torch.minimum(heads, tails), torch.maximum(heads, tails) + 1
        gap_means = compute_span_means(self.between(states).relu(), starts, ends)
        gap_states = torch.where((heads < tails)[:, None], *gap_means.chunk(2, -1))
        gap_states = gap_states * (sentence_distances == 0)[:, None]
        distance_states = self.sentences_apart(sentence_distances.clamp(max=_MAX_SENTENCE_DISTANCE))
        return _GAP_STATE_SCALE * gap_states + distance_states

    def score_entity_pairs(self, layout_features: Tensor, count_features: Tensor) -> Tensor:
        """Return additive logits, shape (pair_count, label_count)."""
        layout_logits = _LAYOUT_LOGIT_SCALE * self.layout(layout_features)
        return layout_logits + _COUNT_LOGIT_SCALE * self.counts(count_features)[..., 0]


class DocumentRelationModel(RelationModel[PairDetails]):
    """Encodes a document once. An entity pair's logit is the log-sum-exp of its mention pairs'."""

    def __init__(self, encoder: FusedEncoder, schema: TaskSchema, settings: TaskSettings) -> None:
        super().__init__(encoder, settings)
        self._schema = schema
        hidden_size, label_count = encoder.hidden_size, len(schema.labels)
        self.as_head = nn.Linear(hidden_size, 2 * _PAIR_HIDDEN_SIZE)
        self.as_tail = nn.Linear(hidden_size, 2 * _PAIR_HIDDEN_SIZE)
        self.distance = _build_small_embedding(2 * len(_DISTANCE_BOUNDARIES) + 2)
        self.in_title = _build_small_embedding(4)
        self.head = nn.Linear(_PAIR_HIDDEN_SIZE, label_count)
        nn.init.constant_(self.head.bias, -3)  # Most candidate pairs are negative.
        self.evidence = PairFeatureEncoder(hidden_size, label_count) if settings.evidence else None

    def forward(self, examples: Sequence[Features[PairDetails]]) -> Tensor:
        inputs = [example.encoder_input for example in examples]
        states = self.encoder(inputs).split([len(each.output_positions) for each in inputs])
        details = [example.details for example in examples]
        return torch.cat(list(map(self._score_document, states, details)))

    def compute_loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return nn.functional.binary_cross_entropy_with_logits(logits, targets, reduction="sum")

    def _get_specific_groups(self, settings: TaskSettings) -> list[ParameterGroup]:
        # At the full rate, these layers are so noisy that BERT collapses all mentions to one state.
        modules = [self.encoder.fusions, self.as_head, self.as_tail]
        if self.evidence:
            modules.append(self.evidence.between)
        parameters = [parameter for module in modules for parameter in module.parameters()]
        return [ParameterGroup(parameters, settings.fusion_lr * settings.projection_pace)]

    def _score_document(self, states: Tensor, details: PairDetails) -> Tensor:
        """Map states of shape (token_count, hidden_size) to logits (pair_count, label_count)."""
        candidates, device = details.candidates, states.device
        pair_indices, heads, tails = candidates.mention_pairs.to(device).T
        logits = self.head(nn.functional.gelu(self._encode_pairs(states, details, heads, tails)))
        odds = logits.double().exp()
        summed_odds = odds.new_zeros(len(candidates.pairs), odds.shape[1])
        logits = summed_odds.index_add(0, pair_indices, odds).log().float()
        if not self.evidence:
            return logits
        count_features = self._schema.pair_counts.compute_features(
            candidates.pairs, self._schema.labels, details.excluded_counts
        )
        return logits + self.evidence.score_entity_pairs(
            candidates.compute_layout_features().to(device), count_features.to(device)
        )

    def _encode_pairs(
        self, states: Tensor, details: PairDetails, heads: Tensor, tails: Tensor
    ) -> Tensor:
        """Encode the mention pairs with the mention indices `heads` and `tails`."""
        candidates, device = details.candidates, states.device
        starts, ends = details.marker_positions.to(device).T
        mentions = states.index_select(0, starts)
        if self.evidence:
            mentions = (mentions + compute_span_means(states, starts, ends)) / 2
        head_term, head_factor = self.as_head(mentions).index_select(0, heads).chunk(2, -1)
        tail_term, tail_factor = self.as_tail(mentions).index_select(0, tails).chunk(2, -1)
        offsets = starts[tails] - starts[heads]
        buckets = torch.bucketize(offsets.abs(), _DISTANCE_BOUNDARIES.to(device))
        title_mask = candidates.compute_title_mask().to(device)
        pair_states = head_term + tail_term + head_factor * tail_factor
        pair_states += self.distance(2 * buckets + (offsets > 0))
        pair_states += self.in_title(2 * title_mask[heads] + title_mask[tails])
        if self.evidence:
            sentence_ids = candidates.compute_sentence_ids().to(device)
            sentence_distances = (sentence_ids[heads] - sentence_ids[tails]).abs()
            pair_states += self.evidence.encode_mention_pairs(
                states, starts[heads], starts[tails], sentence_distances
            )
        return pair_states


def _build_small_embedding(row_count: int) -> nn.Embedding:
    weights = 0.1 * torch.randn(row_count, _PAIR_HIDDEN_SIZE)
    return nn.Embedding.from_pretrained(weights, freeze=False)

"""The training tasks of the two stages of `embed`: TransE, then the Transformer."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from grasame_dgl.bert_mk.kg.graph import KnowledgeGraph
from grasame_dgl.bert_mk.kg.ranking import RankBasedEvaluator
from grasame_dgl.bert_mk.kg.sampling import (
    CENTER_POSITION,
    NO_TRIPLE,
    TRIPLE_POSITIONS,
    BernoulliNegativeSampler,
    Subgraphs,
    SubgraphSampler,
)
from grasame_dgl.bert_mk.kg.scoring_functions import LinkPredictor, TransE, compute_norms
from grasame_dgl.bert_mk.kg.transformer import KnowledgeTransformer
from grasame_dgl.bert_mk.settings import EmbeddingSettings
from grasame_dgl.training.task import (
    ParameterGroup,
    SeededStep,
    ValidationResult,
    get_remaining_parameters,
    split_into_steps,
)

_MASKED_LOGIT = -1e9


class TripleBatch(NamedTuple):
    """Groups of triples. The triples of a group share its `group_size` negative entities.

    Attributes:
        entities: The query entities, the positives and the negatives, shape
            (3, group_count, group_size).
        relations: Shape (group_count, group_size); inverse relations where the head is corrupted.
    """

    entities: Tensor
    relations: Tensor


class SubgraphBatch(NamedTuple):
    """The input of one Transformer step.

    Attributes:
        positives: The sampled subgraphs.
        negatives: The same subgraphs, each with one end of one triple replaced.
        corrupted_positions: That triple's row of the position index, shape (subgraph_count, 3).
        tail_contexts: A subgraph around the tail of each outgoing triple, excluding that triple.
    """

    positives: Subgraphs
    negatives: Subgraphs
    corrupted_positions: Tensor
    tail_contexts: Subgraphs


class _LinkPredictionTask:
    score_name = "dev_mrr"

    def __init__(
        self, graph: KnowledgeGraph, settings: EmbeddingSettings, device: torch.device
    ) -> None:
        self._graph, self._settings, self._device = graph, settings, device
        self._negative_sampler = BernoulliNegativeSampler(graph)
        self._evaluator = RankBasedEvaluator.from_validation_sample(graph)

    def count_units(self, step: SeededStep) -> int:
        return len(step.indices)

    def _validate_predictor(self, predictor: LinkPredictor) -> ValidationResult:
        metrics = self._evaluator.compute_metrics(predictor)
        return ValidationResult(metrics["mrr"] or 0.0, [metrics])


class TransETask(_LinkPredictionTask):
    """A `TrainingTask` for TransE, with a cross-entropy loss over shared negatives."""

    unit = "triple"

    def __init__(
        self, graph: KnowledgeGraph, settings: EmbeddingSettings, device: torch.device
    ) -> None:
        super().__init__(graph, settings, device)
        self.model = TransE(graph, settings).to(device)
        self.steps_per_epoch = math.ceil(len(graph.train) / settings.transe_batch_size)

    def get_parameter_groups(self) -> list[ParameterGroup]:
        parameters = list(self.model.parameters())
        return [ParameterGroup(parameters, self._settings.transe_lr, "sparse_adagrad")]

    def build_steps(self, epoch: int, rng: np.random.Generator) -> list[SeededStep]:
        order = rng.permutation(len(self._graph.train))
        return split_into_steps(order, self.steps_per_epoch, rng)

    def prepare_batch(self, step: SeededStep) -> TripleBatch:
        rng, group_size = np.random.default_rng(step.seed), self._settings.negatives
        # `resize` fills the last group by repeating the first triples.
        indices = np.resize(step.indices, (math.ceil(len(step.indices) / group_size), group_size))
        heads, relations, tails = np.moveaxis(self._graph.train[indices], -1, 0)
        corrupts_head = self._negative_sampler.sample_head_mask(relations, rng)
        anchors, positives = np.where(corrupts_head, (tails, heads), (heads, tails))
        negatives = rng.integers(len(self._graph.entities), size=indices.shape)
        relations = relations + corrupts_head * len(self._graph.relations)
        return TripleBatch(
            torch.tensor(np.stack([anchors, positives, negatives]), device=self._device),
            torch.tensor(relations, device=self._device),
        )

    def backpropagate(self, batch: TripleBatch) -> Iterator[Tensor]:
        anchors, positives, negatives = self.model.entities(batch.entities).unbind()
        queries, norm = anchors + self.model.relations(batch.relations), self._settings.norm
        positive_distances = compute_norms(queries - positives, norm)[..., None]
        logits = positive_distances - torch.cdist(queries, negatives, norm)
        is_positive = batch.entities[1, :, :, None] == batch.entities[2, :, None]
        # The logits are relative to the positive's, so this is its softmax cross-entropy.
        losses = nn.functional.softplus(
            logits.masked_fill(is_positive, _MASKED_LOGIT).logsumexp(-1)
        )
        if weight := self._settings.regularisation:
            losses = losses + weight * (anchors.square() + positives.square()).sum(-1)
        loss = losses.mean()
        loss.backward()
        yield loss.detach()

    def validate(self) -> ValidationResult:
        return self._validate_predictor(self.model.build_predictor())


class ContextualTask(_LinkPredictionTask):
    """A `TrainingTask` for the Transformer: triple reconstruction and tail ranking."""

    unit = "subgraph"

    def __init__(
        self, graph: KnowledgeGraph, settings: EmbeddingSettings, device: torch.device
    ) -> None:
        super().__init__(graph, settings, device)
        entity_count, relation_count = len(graph.entities), len(graph.relations)
        self.model = KnowledgeTransformer(entity_count, relation_count, settings).to(device)
        self.sampler = SubgraphSampler(graph, device)
        self._subgraph_count = settings.count_subgraphs_per_epoch(len(graph.train))
        self.steps_per_epoch = math.ceil(self._subgraph_count / settings.batch_size)
        center_probabilities = torch.tensor(self.sampler.degrees / len(self.sampler.edges))
        self._center_log_probabilities = center_probabilities.log().to(device, torch.float32)

    def get_parameter_groups(self) -> list[ParameterGroup]:
        settings = self._settings
        matrices = [weight for weight in self.model.layers.parameters() if weight.ndim == 2]
        groups = [
            ParameterGroup([self.model.entities.weight], settings.entity_lr, "sparse_adagrad"),
            ParameterGroup(matrices, settings.lr, "muon"),
        ]
        return [*groups, ParameterGroup(get_remaining_parameters(self.model, groups), settings.lr)]

    def build_steps(self, epoch: int, rng: np.random.Generator) -> list[SeededStep]:
        """Sample the center entities in proportion to their degrees."""
        edge_ids = rng.choice(len(self.sampler.edges), self._subgraph_count, replace=False)
        return split_into_steps(self.sampler.edges[edge_ids, 0], self.steps_per_epoch, rng)

    def prepare_batch(self, step: SeededStep) -> SubgraphBatch:
        rng, sampler, centers = np.random.default_rng(step.seed), self.sampler, step.indices
        incoming, outgoing = sampler.sample_neighborhoods(centers, rng)
        positives = sampler.build_subgraphs(centers, incoming, outgoing)
        out_edges = outgoing[outgoing != NO_TRIPLE]
        tail_contexts = sampler.sample_contexts(sampler.edges[out_edges, 2], rng, out_edges)

        edge_ids, rows = np.concatenate([incoming, outgoing], 1), np.arange(len(centers))
        # Select one existing triple per subgraph, uniformly.
        slots = (rng.random(edge_ids.shape) + (edge_ids != NO_TRIPLE)).argmax(1)
        relations = sampler.edges[edge_ids[rows, slots], 1]
        corrupts_head = self._negative_sampler.sample_head_mask(relations, rng)
        positions = TRIPLE_POSITIONS[slots, np.where(corrupts_head, 0, 2)]
        replacements = rng.integers(len(self._graph.entities), size=len(centers))
        negatives = Subgraphs(positives.nodes.clone(), positives.triple_mask)
        corrupted_index = torch.from_numpy(rows), positions
        negatives.nodes[corrupted_index] = torch.tensor(replacements, device=self._device)
        return SubgraphBatch(
            positives,
            negatives,
            TRIPLE_POSITIONS[slots].to(self._device),
            tail_contexts.truncate_after(CENTER_POSITION),
        )

    def backpropagate(self, batch: SubgraphBatch) -> Iterator[Tensor]:
        def compute_energies(states: Tensor) -> Tensor:
            triples = states.take_along_dim(batch.corrupted_positions[..., None], 1)
            head, relation, tail = triples.unbind(1)
            return compute_norms(head + relation - tail, self._settings.norm)

        positives, negatives = self.model(batch.positives), self.model(batch.negatives)
        margin = self._settings.margin
        loss = (margin + compute_energies(positives) - compute_energies(negatives)).relu().mean()
        if weight := self._settings.ranking_weight:
            loss = loss + weight * self._compute_ranking_loss(batch, positives)
        loss.backward()
        yield loss.detach()

    def validate(self) -> ValidationResult:
        predictor = self.model.build_predictor(self.sampler, 1, self._settings.seed)
        return self._validate_predictor(predictor)

    def _compute_ranking_loss(self, batch: SubgraphBatch, states: Tensor) -> Tensor:
        """Return a sampled softmax loss over all entities, with the batch's centers as the sample.

        Within one subgraph a tail attends to its own head, so reconstruction alone does not train
        vectors that are comparable across subgraphs.
        """
        center = CENTER_POSITION
        rows, slots = batch.positives.triple_mask[:, 2:].nonzero().unbind(1)
        queries = states[rows, center] + states[rows, center + 1 + 2 * slots]
        candidates = torch.cat([self.model(batch.tail_contexts)[:, center], states[:, center]])
        ids = torch.cat([batch.tail_contexts.nodes[:, center], batch.positives.nodes[:, center]])
        targets = torch.arange(len(queries), device=self._device)
        log_weights = -self._center_log_probabilities[ids] - math.log(len(ids))
        log_weights = log_weights.repeat(len(queries), 1)
        # A query's head and its target are always candidates, so each gets a weight of exactly 1.
        for columns in (len(queries) + rows, targets):
            log_weights.masked_fill_(ids == ids[columns, None], _MASKED_LOGIT)
            log_weights[targets, columns] = 0
        logits = log_weights - torch.cdist(queries, candidates, self._settings.norm)
        return nn.functional.cross_entropy(logits, targets)

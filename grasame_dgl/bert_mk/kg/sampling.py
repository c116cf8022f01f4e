"""Subgraph sampling and negative sampling.

A subgraph is a sequence of nine nodes, `e1 r1 e2 r2 e r3 e3 r4 e4`, in which relations are nodes
too. The center `e` has two incoming and two outgoing triples.
"""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from grasame_dgl.bert_mk.kg.graph import Indices, KnowledgeGraph
from grasame_dgl.graph.dgl_import import dgl

TRIPLE_POSITIONS = torch.tensor([[0, 1, 4], [2, 3, 4], [4, 5, 6], [4, 7, 8]])
"""The paper's position index P: the positions of each triple's head, relation and tail."""
CENTER_POSITION = 4
NO_TRIPLE = -1
_NODE_COUNT = 9

type EdgeIds = NDArray[np.int64]
"""Row indices into `SubgraphSampler.edges`; NO_TRIPLE marks padding."""


class Subgraphs(NamedTuple):
    """A batch of node sequences.

    Attributes:
        nodes: Entity indices at even positions and relation indices at odd positions, shape
            (subgraph_count, sequence_length).
        triple_mask: True for the triples that exist, shape (subgraph_count, 4). The nodes of the
            others are padding.
    """

    nodes: Tensor
    triple_mask: Tensor

    def build_attention_mask(self) -> Tensor:
        """Return `A + I`, shape (subgraph_count, sequence_length, sequence_length).

        True allows the row's node to attend to the column's: itself and its direct predecessors.
        """
        subgraph_count, sequence_length = self.nodes.shape
        identity = torch.eye(_NODE_COUNT, dtype=torch.bool, device=self.nodes.device)
        mask = identity.repeat(subgraph_count, 1, 1)
        heads, relations, tails = TRIPLE_POSITIONS.T
        mask[:, relations, heads] = mask[:, tails, relations] = self.triple_mask
        return mask[:, :sequence_length, :sequence_length]

    def truncate_after(self, position: int) -> "Subgraphs":
        """Drop the nodes after `position`, to which no earlier node attends."""
        return Subgraphs(self.nodes[:, : position + 1], self.triple_mask)


class SubgraphSampler:
    """Samples subgraphs from the training triples and their inverses.

    Attributes:
        edges: The training triples, then their inverses, shape (2 * triple_count, 3).
        degrees: The number of incoming `edges` of each entity.
    """

    def __init__(self, graph: KnowledgeGraph, device: torch.device) -> None:
        self.edges, self._triple_count = graph.add_inverses(graph.train), len(graph.train)
        heads, tails = (torch.from_numpy(self.edges[:, column].copy()) for column in (0, 2))
        self._dgl_graph = dgl.graph((heads, tails), num_nodes=len(graph.entities)).formats("csc")
        self.degrees = self._dgl_graph.in_degrees().numpy()
        self._device = device

    def sample_in_edges(self, centers: Indices, fanout: int, rng: np.random.Generator) -> EdgeIds:
        """Return distinct in-edges in random order, padded to shape (center_count, fanout)."""
        dgl.seed(int(rng.integers(2**31)))
        sample = dgl.sampling.sample_neighbors(self._dgl_graph, torch.tensor(centers).int(), fanout)
        edge_ids = np.full((len(centers), fanout), NO_TRIPLE)
        # DGL groups the sampled edges by seed node, in the order of `centers`.
        edge_ids[np.arange(fanout) < self.degrees[centers, None]] = sample.edata[dgl.EID].numpy()
        return _move_padding_last(rng.permuted(edge_ids, axis=1), fanout)

    def sample_neighborhoods(
        self, centers: Indices, rng: np.random.Generator
    ) -> tuple[EdgeIds, EdgeIds]:
        """Return incoming and outgoing edges of distinct triples, each of shape (center_count, 2).

        The only triple of an entity of degree 1 becomes an outgoing edge.
        """
        edge_ids = self.sample_in_edges(centers, 4, rng)
        return edge_ids[:, 1::2], self.invert_edges(edge_ids[:, ::2])

    def sample_contexts(
        self, centers: Indices, rng: np.random.Generator, excluded_edges: EdgeIds | None = None
    ) -> Subgraphs:
        """Return subgraphs with incoming triples only, which determine the center's output.

        Args:
            centers: Entity indices, shape (center_count,).
            rng: The source of randomness.
            excluded_edges: For each center, one edge that must not be sampled.
        """
        edge_ids = self.sample_in_edges(centers, 2 if excluded_edges is None else 3, rng)
        if excluded_edges is not None:
            edge_ids = np.where(edge_ids == excluded_edges[:, None], NO_TRIPLE, edge_ids)
            edge_ids = _move_padding_last(edge_ids, 2)
        return self.build_subgraphs(centers, edge_ids, np.full_like(edge_ids, NO_TRIPLE))

    def build_subgraphs(self, centers: Indices, incoming: EdgeIds, outgoing: EdgeIds) -> Subgraphs:
        """Return the node sequences for edges of shape (center_count, 2) on each side."""
        edge_ids = np.concatenate([incoming, outgoing], 1)
        triple_mask = edge_ids != NO_TRIPLE
        triples = np.where(triple_mask[..., None], self.edges[edge_ids], 0)
        nodes = np.empty((len(centers), _NODE_COUNT), dtype=np.int64)
        nodes[:, TRIPLE_POSITIONS.numpy()] = triples
        nodes[:, CENTER_POSITION] = centers
        return Subgraphs(
            torch.tensor(nodes, device=self._device), torch.tensor(triple_mask, device=self._device)
        )

    def invert_edges(self, edge_ids: EdgeIds) -> EdgeIds:
        """Return the ids of the inverse edges, preserving padding."""
        inverse_ids = (edge_ids + self._triple_count) % len(self.edges)
        return np.where(edge_ids == NO_TRIPLE, NO_TRIPLE, inverse_ids)


class QuerySampler(SubgraphSampler):
    """Samples a few centers identically in every thread, unlike DGL's per-thread generator."""

    def sample_in_edges(self, centers: Indices, fanout: int, rng: np.random.Generator) -> EdgeIds:
        edge_ids = np.full((len(centers), fanout), NO_TRIPLE)
        for row, center in zip(edge_ids, centers.tolist(), strict=True):
            candidates = self._dgl_graph.in_edges(center, form="eid").numpy()
            sample = rng.choice(candidates, min(fanout, len(candidates)), replace=False)
            row[: len(sample)] = sample
        return edge_ids


class BernoulliNegativeSampler:
    """Chooses which end of a triple to corrupt (Wang et al. 2014).

    The head is corrupted with probability `tph / (tph + hpt)`, which reduces false negatives.

    Attributes:
        head_probabilities: That probability for each relation, then for each inverse relation.
    """

    def __init__(self, graph: KnowledgeGraph) -> None:
        heads, relations, tails = graph.train.T
        relation_count = len(graph.relations)

        def count_distinct_per_relation(entities: Indices) -> NDArray[np.int64]:
            pair_keys = np.unique(entities.astype(np.int64) * relation_count + relations)
            return np.bincount(pair_keys % relation_count, minlength=relation_count).clip(min=1)

        # The relation's triple count cancels in the ratio, so both numerators are 1.
        tails_per_head = 1 / count_distinct_per_relation(heads)
        heads_per_tail = 1 / count_distinct_per_relation(tails)
        probabilities = tails_per_head / (tails_per_head + heads_per_tail)
        self.head_probabilities = np.concatenate([probabilities, 1 - probabilities])

    def sample_head_mask(self, relations: Indices, rng: np.random.Generator) -> NDArray[np.bool_]:
        """Return a mask in the shape of `relations`: True corrupts the head, False the tail."""
        return rng.random(relations.shape) < self.head_probabilities[relations]


def _move_padding_last(edge_ids: EdgeIds, column_count: int) -> EdgeIds:
    order = (edge_ids == NO_TRIPLE).argsort(1, kind="stable")
    return np.take_along_axis(edge_ids, order[:, :column_count], 1)

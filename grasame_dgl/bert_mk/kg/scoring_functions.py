"""Translational scoring: a triple is plausible if `head + relation` is close to the tail."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from grasame_dgl.bert_mk.kg.graph import Indices, KnowledgeGraph
from grasame_dgl.bert_mk.settings import EmbeddingSettings

_INITIAL_SCALE = 0.01
_MAX_SCORES_PER_CHUNK = 2**21
_MIN_QUERY_CHUNK_SIZE = 32
_CPU_CANDIDATE_CHUNK_SIZE = 1024
"""Keeps a chunk of entity vectors in the CPU cache."""


@dataclass(frozen=True)
class LinkPredictor:
    """Scores every entity as the tail of a (head, relation) query, by negative distance.

    Attributes:
        entity_vectors: Shape (entity_count, embedding_size).
        embed_queries: Maps heads and relations to vectors of shape (query_count, embedding_size).
        norm: The order of the distance, 1 or 2.
    """

    entity_vectors: Tensor
    embed_queries: Callable[[Indices, Indices], Tensor]
    norm: int

    def score_tails(self, heads: Indices, relations: Indices) -> Iterator[Tensor]:
        """Yield scores for consecutive chunks of queries, shape (chunk_size, entity_count).

        Higher is more plausible. To score heads, pass tails and the inverse relations.
        """
        vectors = self.entity_vectors
        chunk_size = max(_MIN_QUERY_CHUNK_SIZE, _MAX_SCORES_PER_CHUNK // len(vectors))
        candidate_chunks = vectors.split(_CPU_CANDIDATE_CHUNK_SIZE) if vectors.is_cpu else [vectors]
        queries = self.embed_queries(heads, relations)
        for start in range(0, len(queries), chunk_size):
            chunk = queries[start : start + chunk_size]
            scores = [torch.cdist(chunk, each, self.norm).neg_() for each in candidate_chunks]
            yield torch.cat(scores, 1)


class TransE(nn.Module):
    """TransE (Bordes et al. 2013), with a separate vector for each inverse relation."""

    def __init__(self, graph: KnowledgeGraph, settings: EmbeddingSettings) -> None:
        super().__init__()
        self.entities = nn.Embedding(len(graph.entities), settings.width, sparse=True)
        self.relations = nn.Embedding(2 * len(graph.relations), settings.width, sparse=True)
        self._norm = settings.norm
        for embedding in (self.entities, self.relations):
            embedding.weight.data *= _INITIAL_SCALE

    def build_predictor(self) -> LinkPredictor:
        """Return a predictor that shares the current weights."""
        entity_vectors = self.entities.weight.detach()
        relation_vectors = self.relations.weight.detach()
        return LinkPredictor(
            entity_vectors,
            lambda heads, relations: entity_vectors[heads] + relation_vectors[relations],
            self._norm,
        )


def compute_norms(vectors: Tensor, norm: int) -> Tensor:
    """Return the L1 or L2 norms over the last dimension of `vectors`."""
    # torch's L1 `vector_norm` kernel is not vectorized.
    return vectors.abs().sum(-1) if norm == 1 else torch.linalg.vector_norm(vectors, dim=-1)

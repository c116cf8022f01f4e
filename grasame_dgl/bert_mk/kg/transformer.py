"""The knowledge graph Transformer (He et al. 2020), initialized to equal a TransE model."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from grasame_dgl.bert_mk.kg.graph import Indices
from grasame_dgl.bert_mk.kg.sampling import CENTER_POSITION, Subgraphs, SubgraphSampler
from grasame_dgl.bert_mk.kg.scoring_functions import LinkPredictor, TransE
from grasame_dgl.bert_mk.settings import EmbeddingSettings

_SUBGRAPH_CHUNK_SIZE = 1024


class KnowledgeTransformer(nn.Module):
    """Encodes the node sequences of subgraphs. Every layer starts as the identity."""

    def __init__(self, entity_count: int, relation_count: int, settings: EmbeddingSettings) -> None:
        super().__init__()
        self.entities = nn.Embedding(entity_count, settings.width, sparse=True)
        self.relations = nn.Embedding(2 * relation_count, settings.width)
        self.layers = nn.ModuleList(
            _build_identity_layer(settings.width, settings.heads) for _ in range(settings.layers)
        )
        self._head_count, self._norm = settings.heads, settings.norm

    @torch.no_grad()
    def copy_embeddings(self, transe: TransE) -> None:
        """Initialize the entity and relation embeddings from `transe`."""
        self.entities.weight.copy_(transe.entities.weight)
        self.relations.weight.copy_(transe.relations.weight)

    def forward(self, subgraphs: Subgraphs) -> Tensor:
        """Return the node states, shape (subgraph_count, sequence_length, embedding_size)."""
        nodes = subgraphs.nodes
        states = self.relations.weight.new_empty(*nodes.shape, self.relations.embedding_dim)
        states[:, ::2], states[:, 1::2] = (
            self.entities(nodes[:, ::2]),
            self.relations(nodes[:, 1::2]),
        )
        is_masked = ~subgraphs.build_attention_mask().repeat_interleave(self._head_count, 0)
        for layer in self.layers:
            states = layer(states, is_masked)
        return states

    def build_predictor(
        self,
        sampler: SubgraphSampler,
        sample_count: int,
        seed: int,
        entity_vectors: Tensor | None = None,
    ) -> LinkPredictor:
        """Return a predictor whose vectors are means over `sample_count` sampled subgraphs.

        An entity's vector is its output as the center, unless `entity_vectors` already holds these.
        A relation's vector is its output as the first outgoing relation node of the query's head.
        """
        rng = np.random.default_rng(seed)

        def encode_entities(entities: Indices) -> Tensor:
            subgraphs = sampler.sample_contexts(entities, rng).truncate_after(CENTER_POSITION)
            return self(subgraphs)[:, CENTER_POSITION]

        def encode_queries(heads: Indices, relations: Indices) -> Tensor:
            subgraphs = sampler.sample_contexts(heads, rng).truncate_after(CENTER_POSITION + 1)
            subgraphs.nodes[:, -1] = torch.tensor(relations)
            subgraphs.triple_mask[:, 2] = True
            return self(subgraphs)[:, CENTER_POSITION:].sum(1)

        if entity_vectors is None:
            entities = np.arange(self.entities.num_embeddings, dtype=np.int32)
            entity_vectors = self._average_samples(encode_entities, sample_count, entities)
        return LinkPredictor(
            entity_vectors,
            partial(self._average_samples, encode_queries, sample_count),
            self._norm,
        )

    @torch.no_grad()
    def _average_samples(
        self, encode: Callable[..., Tensor], sample_count: int, *columns: Indices
    ) -> Tensor:
        row_count = len(columns[0])
        vectors = self.relations.weight.new_zeros(row_count, self.relations.embedding_dim)
        for start in range(0, row_count, _SUBGRAPH_CHUNK_SIZE):
            chunk = slice(start, start + _SUBGRAPH_CHUNK_SIZE)
            for _ in range(sample_count):
                vectors[chunk] += encode(*(column[chunk] for column in columns)) / sample_count
        return vectors


def _build_identity_layer(hidden_size: int, head_count: int) -> nn.Module:
    layer = nn.TransformerEncoderLayer(
        hidden_size, head_count, 2 * hidden_size, dropout=0, batch_first=True, norm_first=True
    )
    for projection in (layer.self_attn.out_proj, layer.linear2):
        nn.init.zeros_(projection.weight)
        nn.init.zeros_(projection.bias)
    return layer

"""One sampled subgraph with node names, for drawing."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from grasame_dgl.bert_mk.kg.graph import KnowledgeGraph
from grasame_dgl.bert_mk.kg.name_index import NameIndex
from grasame_dgl.bert_mk.kg.sampling import (
    CENTER_POSITION,
    NO_TRIPLE,
    TRIPLE_POSITIONS,
    SubgraphSampler,
)

_INVERSE_SUFFIX = "⁻¹"


@dataclass(frozen=True)
class LabeledSubgraph:
    """A subgraph. The field names are the JSON keys that `bert-mk draw-graph` writes.

    Attributes:
        nodes: The name of each node in the sequence; None marks padding.
        positions: The rows of the position index P whose triples exist.
        mask: 1 where the row's node may attend to the column's node.
    """

    nodes: list[str | None]
    positions: list[list[int]]
    mask: list[list[int]]

    @classmethod
    def from_graph(cls, graph: KnowledgeGraph, entity: str | None = None, seed: int = 0) -> Self:
        """Sample a subgraph of the training triples.

        Args:
            graph: The knowledge graph.
            entity: The id or a name of the center; by default the entity of highest degree.
            seed: The sampling seed.

        Raises:
            GrasameError: `entity` is unknown or ambiguous.
        """
        sampler = SubgraphSampler(graph, torch.device("cpu"))
        center = _find_entity_index(graph, entity) if entity else sampler.degrees.argmax()
        centers = np.array([center], np.int32)
        # Training assigns triples to the two sides at random. For readability, they keep their
        # original direction here where possible.
        edge_ids = sampler.sample_in_edges(centers, 4, np.random.default_rng(seed))[0]
        edge_ids = np.sort(edge_ids[edge_ids != NO_TRIPLE])
        incoming_count = int(np.clip((edge_ids < len(graph.train)).sum(), len(edge_ids) - 2, 2))
        incoming, outgoing = (
            np.pad(side, (0, 2 - len(side)), constant_values=NO_TRIPLE)[None]
            for side in (edge_ids[:incoming_count], edge_ids[incoming_count:])
        )
        subgraphs = sampler.build_subgraphs(centers, incoming, sampler.invert_edges(outgoing))
        positions = TRIPLE_POSITIONS[subgraphs.triple_mask[0]].tolist()
        used_positions = {CENTER_POSITION}.union(*positions)
        relation_names = [graph.names.get(relation, [relation])[0] for relation in graph.relations]
        relation_names += [name + _INVERSE_SUFFIX for name in relation_names]

        def get_node_name(position: int, index: int) -> str | None:
            if position not in used_positions:
                return None
            if position % 2:
                return relation_names[index]
            return graph.get_entity_names(graph.entities[index])[0]

        nodes = [get_node_name(*node) for node in enumerate(subgraphs.nodes[0].tolist())]
        return cls(nodes, positions, subgraphs.build_attention_mask()[0].int().tolist())


def _find_entity_index(graph: KnowledgeGraph, entity: str) -> int:
    names = list(map(graph.get_entity_names, graph.entities))
    return NameIndex("entity", graph.entities, names).find_index(entity)

"""The token-level graph of GraSAME: one node per token, and five edge types."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from grasame_dgl.data.example import Triple
from grasame_dgl.data.normalization import normalize_triple
from grasame_dgl.graph.transliteration import Transliterator
from grasame_dgl.graph.vocabulary import PROMPT, Vocabulary

EDGE_TYPES = {
    "r1": "<Graph> and each marker",
    "r2": "adjacent markers of a triple",
    "r3": "a marker and its tokens",
    "r4": "consecutive tokens",
    "r5": "markers of the same entity",
}
R1, R2, R3, R4, R5 = range(len(EDGE_TYPES))


class FieldSpan(NamedTuple):
    """The normalized text of a head, relation or tail, and its positions in the sequence."""

    text: str
    marker_position: int
    token_positions: range


@dataclass(frozen=True, slots=True)
class TokenGraph:
    """The encoder input for one graph.

    Attributes:
        token_ids: Shape (token_count,).
        edges: Source position, target position and type of each directed edge, shape
            (edge_count, 3).
    """

    token_ids: NDArray[np.int32]
    edges: NDArray[np.int32]

    def __len__(self) -> int:
        return len(self.token_ids)


class LinearizedGraph:
    """Triples as `translate graph to English: <Graph> <H> head <R> relation <T> tail ... </s>`.

    Attributes:
        token_ids: The ids of the whole sequence.
        root_position: The position of `<Graph>`.
        fields: The head, relation and tail of each triple, in input order.
        transliterator: Restores the original spelling of names in generated text.
    """

    def __init__(self, triples: Sequence[Triple], vocabulary: Vocabulary) -> None:
        values = [value for triple in triples for value in normalize_triple(triple)]
        self.transliterator = Transliterator(values, vocabulary)
        token_ids = [*vocabulary.encode_field(PROMPT), vocabulary.first_marker_id]
        self.root_position = len(token_ids) - 1
        self.fields: list[FieldSpan] = []
        for index, value in enumerate(values):
            position = len(token_ids)
            token_ids.append(vocabulary.first_marker_id + 1 + index % 3)
            token_ids += vocabulary.encode_field(self.transliterator.transliterate_value(value))
            self.fields.append(FieldSpan(value, position, range(position + 1, len(token_ids))))
        token_ids.append(vocabulary.eos_id)
        self.token_ids = token_ids

    def __str__(self) -> str:
        fields = (
            f"<{'HRT'[index % 3]}> {self.transliterator.transliterate_value(field.text)}"
            for index, field in enumerate(self.fields)
        )
        return " ".join([PROMPT, "<Graph>", *fields])

    def build_token_graph(self, one_way: bool = False) -> TokenGraph:
        """Return the tokens with their typed edges.

        Args:
            one_way: Omit the reverse edges. The remaining edges lead from a token to its marker,
                from a marker to `<Graph>`, and otherwise in reading order.
        """
        edges = np.array(self._list_one_way_edges(), dtype=np.int32).reshape(-1, 3)
        if not one_way:
            edges = np.concatenate([edges, edges[:, [1, 0, 2]]])
        return TokenGraph(np.array(self.token_ids, dtype=np.int32), edges)

    def _list_one_way_edges(self) -> list[int]:
        """Return the (source, target, type) of each edge, flattened."""
        edges: list[int] = []
        markers_by_entity = defaultdict(list)
        for index, (text, marker_position, token_positions) in enumerate(self.fields):
            edges += (marker_position, self.root_position, R1)
            if index % 3:
                edges += (self.fields[index - 1].marker_position, marker_position, R2)
            if index % 3 != 1:
                markers_by_entity[text].append(marker_position)
            for position in token_positions:
                edges += (position, marker_position, R3)
            for position in token_positions[1:]:
                edges += (position - 1, position, R4)
        for marker_positions in markers_by_entity.values():
            for source, target in combinations(marker_positions, 2):
                edges += (source, target, R5)
        return edges

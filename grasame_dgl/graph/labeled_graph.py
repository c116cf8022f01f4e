"""A token graph with string labels, for figures and exports."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from grasame_dgl.data.example import Triple
from grasame_dgl.errors import GrasameError
from grasame_dgl.graph.token_graph import EDGE_TYPES, FieldSpan, LinearizedGraph
from grasame_dgl.graph.transliteration import Transliterator
from grasame_dgl.graph.vocabulary import Vocabulary

WORD_START = "▁"
MAX_TRIPLES = 200


@dataclass(frozen=True)
class LabeledGraph:
    """A token graph whose tokens and edge types are strings.

    Attributes:
        triples: The input triples, without duplicates.
        tokens: The tokens in the spelling of the input.
        model_tokens: The tokens that the model reads. They differ for transliterated values.
        edges: Source position, target position and type name of each directed edge.
        root_position: The position of `<Graph>`.
        fields: The head, relation and tail of each triple.
        one_way: Whether the reverse edges are omitted.
    """

    triples: Sequence[Triple]
    tokens: list[str]
    model_tokens: list[str]
    edges: list[tuple[int, int, str]]
    root_position: int
    fields: list[FieldSpan]
    one_way: bool

    @classmethod
    def from_triples(
        cls,
        triples: Sequence[Triple],
        vocabulary: Vocabulary,
        edge_types: Collection[str] = tuple(EDGE_TYPES),
        one_way: bool = False,
    ) -> Self:
        """Build the labeled graph of `triples`.

        Args:
            triples: The triples. Duplicates are ignored.
            vocabulary: The model's vocabulary.
            edge_types: The names of the edge types to include.
            one_way: Omit the reverse edges.

        Raises:
            GrasameError: There are more than `MAX_TRIPLES` triples, or an edge type is unknown.
        """
        triples = list(dict.fromkeys(triples))
        if len(triples) > MAX_TRIPLES:
            raise GrasameError(
                f"The graph has {len(triples):,} triples; the limit for drawing is {MAX_TRIPLES}. "
                "Select a subgraph with --entity, --keep or --drop."
            )
        if unknown_types := set(edge_types) - EDGE_TYPES.keys():
            raise GrasameError(
                f"Unknown edge type {min(unknown_types)}. Choose from {', '.join(EDGE_TYPES)}."
            )
        linearized = LinearizedGraph(triples, vocabulary)
        model_tokens = list(map(vocabulary.get_token, linearized.token_ids))
        tokens = model_tokens.copy()
        for field in linearized.fields:
            span = slice(field.token_positions.start, field.token_positions.stop)
            tokens[span] = _restore_tokens(tokens[span], field.text, linearized.transliterator)
        type_names = list(EDGE_TYPES)
        edges = [
            (source, target, type_names[type_id])
            for source, target, type_id in linearized.build_token_graph(one_way).edges.tolist()
            if type_names[type_id] in edge_types
        ]
        return cls(
            triples,
            tokens,
            model_tokens,
            edges,
            linearized.root_position,
            linearized.fields,
            one_way,
        )


def _restore_tokens(tokens: list[str], value: str, transliterator: Transliterator) -> Iterator[str]:
    """Yield, for each of the `tokens` of `value`, a label in the original spelling."""
    transliterated = transliterator.transliterate_value(value)
    if transliterated == value:
        yield from tokens
    elif transliterator.has_placeholder(value):
        yield from [WORD_START + value, *"…" * (len(tokens) - 1)]
    else:
        # Align each original character with the first character of its ASCII form.
        aligned = [""] * len(transliterated)
        position = 0
        for character in value:
            aligned[min(position, len(transliterated) - 1)] += character
            is_unchanged = transliterated.startswith(character, position)
            position += 1 if is_unchanged else len(transliterator.fold_text(character))
        characters = iter([" ", *aligned])
        for token in tokens:
            yield "".join(next(characters, "") for _ in token).replace(" ", WORD_START) or "…"

"""The interface through which generation and scoring use a fact checker."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from grasame_dgl.data.example import Triple


@dataclass(frozen=True)
class FactCheckResult:
    """The differences between one graph and one text.

    Attributes:
        missing_triples: The triples that the text does not state, in graph order.
        missing_entities: The normalized heads and tails that the text does not mention.
        hallucinated_tokens: The names and numbers in the text that the graph does not contain.
        entity_count: Number of distinct normalized heads and tails in the graph.
    """

    missing_triples: list[Triple]
    missing_entities: set[str]
    hallucinated_tokens: list[str]
    entity_count: int


class FactChecker(Protocol):
    """Compares texts with the graphs that they describe."""

    def check_triples(
        self, graphs: Sequence[Sequence[Triple]], texts: Sequence[str]
    ) -> list[FactCheckResult]:
        """Check each text against the graph at the same index.

        Args:
            graphs: One graph for each text. Repeat a graph to check several texts against it.
            texts: The texts.

        Returns:
            One result for each text.
        """

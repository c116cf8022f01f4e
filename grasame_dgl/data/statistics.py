"""Counts of a dataset's graphs and triples, and the overlap between its splits."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from grasame_dgl.data.corpus import Corpus
from grasame_dgl.data.example import Example, Triple


@dataclass
class SplitStatistics:
    """Statistics of one split, over values as read, without normalization.

    Attributes:
        unreferenced_graph_count: Number of graphs without a reference text.
        repeated_triple_count: Number of triples that repeat an earlier triple of the same graph.
        size_counts: Number of graphs for each triple count.
        category_counts: Number of graphs for each category.
        graph_hashes: Hashes of the distinct triple sets, valid only within this process.
    """

    graph_count: int = 0
    triple_count: int = 0
    reference_count: int = 0
    unreferenced_graph_count: int = 0
    repeated_triple_count: int = 0
    size_counts: Counter[int] = field(default_factory=Counter)
    category_counts: Counter[str] = field(default_factory=Counter)
    relations: set[str] = field(default_factory=set)
    graph_hashes: set[int] = field(default_factory=set)
    distinct_triples: set[Triple] = field(default_factory=set)

    @property
    def duplicate_graph_count(self) -> int:
        """Number of graphs with the same set of triples as an earlier graph."""
        return self.graph_count - len(self.graph_hashes)

    @classmethod
    def from_examples(cls, examples: Iterable[Example], keep_triples: bool = True) -> Self:
        """Compute the statistics in one pass.

        Args:
            examples: The split's examples.
            keep_triples: Whether to fill `distinct_triples`, whose memory grows with the split.
        """
        statistics = cls()
        for example in examples:
            triples = frozenset(example.triples)
            statistics.graph_count += 1
            statistics.triple_count += len(example.triples)
            statistics.reference_count += len(example.references)
            statistics.unreferenced_graph_count += not example.references
            statistics.repeated_triple_count += len(example.triples) - len(triples)
            statistics.size_counts[len(example.triples)] += 1
            if example.category:
                statistics.category_counts[example.category] += 1
            statistics.relations.update(relation for _, relation, _ in triples)
            statistics.graph_hashes.add(hash(triples))
            if keep_triples:
                statistics.distinct_triples |= triples
        return statistics

    def count_shared_triples(self, other: Self) -> int:
        """Return the number of distinct triples that also occur in `other`."""
        return len(self.distinct_triples & other.distinct_triples)

    def count_shared_graphs(self, other: Self) -> int:
        """Return the number of distinct graphs that also occur in `other`."""
        return len(self.graph_hashes & other.graph_hashes)


def compute_statistics(
    corpus: Corpus[Example], splits: Iterable[str]
) -> dict[str, SplitStatistics]:
    """Return the statistics of each of `splits`, streaming it from `corpus`."""
    keep_triples = len(corpus.splits) > 1
    return {
        split: SplitStatistics.from_examples(corpus.stream(split), keep_triples) for split in splits
    }

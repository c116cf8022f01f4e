"""Training statistics of entity pairs, which a document relation model uses as features."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self, TypedDict

import torch
from torch import Tensor

from grasame_dgl.bert_mk.text.data.documents import Relation

COUNT_FEATURE_COUNT = 6

type Pair = tuple[str, str]


class PairCountRecord(TypedDict):
    """A line of `pairs.jsonl`."""

    head: str | None
    tail: str | None
    type: str | None
    texts: int


@dataclass(frozen=True)
class PairCounts:
    """How many training documents mention, and how many relate, a head, a tail or a pair.

    Attributes:
        document_counts: Keyed by (head, tail, relation type). A None id matches any entity; a None
            type counts co-occurrence, with or without a relation.
    """

    document_counts: Counter[tuple[str | None, str | None, str | None]] = field(
        default_factory=Counter
    )

    @classmethod
    def from_document(cls, pairs: Iterable[Pair], relations: Iterable[Relation]) -> Self:
        """Count one document, given its candidate pairs and its gold relations."""
        candidates: dict[Pair, str | None] = dict.fromkeys(pairs)
        labeled_pairs = [
            ((relation.head, relation.tail), relation.type)
            for relation in relations
            if (relation.head, relation.tail) in candidates
        ]
        keys = (
            (*pattern, label)
            for pair, label in [*candidates.items(), *labeled_pairs]
            for pattern in _get_patterns(pair)
        )
        return cls(Counter(dict.fromkeys(keys, 1)))

    @classmethod
    def from_records(cls, records: Iterable[PairCountRecord]) -> Self:
        """Restore the output of `to_records`."""
        counts = {(each["head"], each["tail"], each["type"]): each["texts"] for each in records}
        return cls(Counter(counts))

    def to_records(self) -> Iterator[PairCountRecord]:
        """Yield the lines of `pairs.jsonl`."""
        for (head, tail, label), count in self.document_counts.items():
            yield {"head": head, "tail": tail, "type": label, "texts": count}

    def compute_features(
        self, pairs: Sequence[Pair], labels: Sequence[str], excluded: Self
    ) -> Tensor:
        """Return log counts for the head, the tail and the pair, with and without each relation.

        Args:
            pairs: The candidate pairs.
            labels: The relation types.
            excluded: A training document's own counts, which would leak its labels.

        Returns:
            Shape (pair_count, label_count, COUNT_FEATURE_COUNT).
        """
        keys = [
            (*pattern, label)
            for pair in pairs
            for label in (None, *labels)
            for pattern in _get_patterns(pair)
        ]
        counts = torch.tensor(
            [self.document_counts[key] - excluded.document_counts[key] for key in keys]
        )
        cooccurring, related = counts.view(len(pairs), -1, 3).split([1, len(labels)], 1)
        return torch.cat([related, cooccurring - related], -1).log1p()


def _get_patterns(pair: Pair) -> list[tuple[str | None, str | None]]:
    return [(pair[0], None), (None, pair[1]), pair]

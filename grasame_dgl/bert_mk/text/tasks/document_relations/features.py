"""A document's candidate entity pairs, and their layout features."""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import torch
from torch import Tensor

from grasame_dgl.bert_mk.settings import TaskSettings
from grasame_dgl.bert_mk.text.data.documents import Document
from grasame_dgl.bert_mk.text.tasks.pair_counts import Pair, PairCounts
from grasame_dgl.errors import GrasameError

MAX_MENTION_PAIRS = 250_000
LAYOUT_FEATURE_COUNT = 17
_SENTENCE_END_PATTERN = re.compile(r"[.?!]\s+(?=[A-Z])")


class CandidatePairs:
    """The pairs of distinct entity ids in `document` whose types are in `argument_types`.

    `settings` supplies `variant_ids` and `infer_titles`.

    Attributes:
        pairs: The (head id, tail id) pairs.
        mention_pairs: The index in `pairs` and the two mention indices of every mention pair,
            shape (mention_pair_count, 3).

    Raises:
        GrasameError: The document has more than `MAX_MENTION_PAIRS` mention pairs.
    """

    def __init__(
        self, document: Document, argument_types: Sequence[tuple[str, str]], settings: TaskSettings
    ) -> None:
        self._document = document
        self._title_end = _find_title_end(document, settings.infer_titles)
        by_type: dict[str, list[tuple[str, int]]] = defaultdict(list)
        for index, mention in enumerate(document.mentions):
            entity_ids = mention.split_ids(settings.variant_ids)
            by_type[mention.type] += [(entity_id, index) for entity_id in entity_ids]
        pair_count = sum(len(by_type[head]) * len(by_type[tail]) for head, tail in argument_types)
        if pair_count > MAX_MENTION_PAIRS:
            raise GrasameError(
                f"Document '{document.id}' has {pair_count:,} pairs of mentions, over the limit of "
                f"{MAX_MENTION_PAIRS:,}. Split the document."
            )
        pair_indices: dict[Pair, int] = {}
        rows = [
            (pair_indices.setdefault((head, tail), len(pair_indices)), head_index, tail_index)
            for head_type, tail_type in argument_types
            for (head, head_index), (tail, tail_index) in product(
                by_type[head_type], by_type[tail_type]
            )
            if head != tail
        ]
        self._mentions_by_type, self.pairs = by_type, list(pair_indices)
        self.mention_pairs = torch.tensor(rows)

    def compute_title_mask(self) -> Tensor:
        """Return whether each mention starts in the title, shape (mention_count,)."""
        return torch.tensor([each.start < self._title_end for each in self._document.mentions])

    def compute_sentence_ids(self) -> Tensor:
        """Return the sentence number of each mention, shape (mention_count,)."""
        boundaries = {match.end() for match in _SENTENCE_END_PATTERN.finditer(self._document.text)}
        # The end of the title and its final period are one boundary.
        starts = sorted((boundaries | {self._title_end}) - {self._title_end + 1})
        return torch.tensor([bisect_right(starts, each.start) for each in self._document.mentions])

    def compute_layout_features(self) -> Tensor:
        """Return both entities' salience and the log of their mention pair count.

        Returns:
            Shape (pair_count, LAYOUT_FEATURE_COUNT).
        """
        salience: dict[str, list[float]] = {}
        for mentions in self._mentions_by_type.values():
            offsets_by_id = defaultdict(list)
            for entity_id, index in mentions:
                offsets_by_id[entity_id].append(self._document.mentions[index].start)
            if offsets_by_id:
                salience |= self._compute_salience(offsets_by_id)
        features = torch.tensor([salience[head] + salience[tail] for head, tail in self.pairs])
        return torch.cat([features, self.mention_pairs[:, 0].bincount().log()[:, None]], 1)

    def _compute_salience(self, offsets_by_id: dict[str, list[int]]) -> dict[str, list[float]]:
        """Return the frequency and position features of each entity among those of its type."""
        text_length = len(self._document.text)
        max_count = max(map(len, offsets_by_id.values()))
        first_offset = min(map(min, offsets_by_id.values()))
        return {
            entity_id: [
                math.log(len(offsets)),
                len(offsets) == 1,
                len(offsets) / max_count,
                math.log(len(offsets_by_id)),
                min(offsets) < self._title_end,
                first_offset < self._title_end <= min(offsets),  # Only others are in the title.
                min(offsets) / text_length,
                max(offsets) / text_length,
            ]
            for entity_id, offsets in offsets_by_id.items()
        }


class PairDetails(NamedTuple):
    """The task-specific inputs of one document.

    Attributes:
        candidates: Its candidate pairs.
        marker_positions: Each mention's start and end marker, shape (mention_count, 2).
        excluded_counts: In training, the document's own contribution to the pair counts.
    """

    candidates: CandidatePairs
    marker_positions: Tensor
    excluded_counts: PairCounts = PairCounts()


def _find_title_end(document: Document, infer_titles: bool) -> int:
    if document.abstract:
        return len(document.title)
    if not infer_titles:
        return 0
    match = _SENTENCE_END_PATTERN.search(document.text)
    return match.end() - 1 if match else len(document.text)

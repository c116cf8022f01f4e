"""Longest common subsequences with one text, computed with bit vectors (Crochemore et al. 2001)."""

from collections import defaultdict
from collections.abc import Iterable, Sequence


class SubsequenceMatcher:
    """Holds, for each token of a text, a bit mask of the indices at which it occurs."""

    def __init__(self, tokens: Sequence[str]) -> None:
        self._masks: dict[str, int] = defaultdict(int)
        for index, token in enumerate(tokens):
            self._masks[token] |= 1 << index
        self._full_mask = (1 << len(tokens)) - 1

    def compute_lcs_length(self, tokens: Iterable[str]) -> int:
        """Return the length of the longest common subsequence of `tokens` and the text."""
        # Each zero bit marks an index at which the row of the usual table increases.
        row = self._full_mask
        for token in tokens:
            if matches := row & self._masks.get(token, 0):
                row = ((row + matches) | (row ^ matches)) & self._full_mask
        return (row ^ self._full_mask).bit_count()

"""Tokenization with entity links, mention markers and sliding windows."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from transformers import BatchEncoding, PreTrainedTokenizerBase

from grasame_dgl.bert_mk.text.data.documents import Mention
from grasame_dgl.bert_mk.text.encoding.linker import Link, Linker

NO_ENTITY = -1

type Span = tuple[int, int]
type Tokens = NDArray[np.int64]
"""Shape (token_count, 2): the token id, and the entity whose name starts there or NO_ENTITY."""


class TokenizedText(NamedTuple):
    """The tokens of a text, and the character offset after each of them."""

    tokens: Tokens
    end_offsets: list[int]

    def get_token_span(self, mention: Mention | Link) -> Span:
        """Return the half-open range of the tokens that overlap `mention`."""
        token_count = len(self.end_offsets)
        start = min(bisect_right(self.end_offsets, mention.start), token_count - 1)
        return start, min(bisect_right(self.end_offsets, mention.end - 1) + 1, token_count)


class EncoderInput(NamedTuple):
    """The encoder's input for one example.

    Attributes:
        windows: Token sequences that include the special tokens.
        output_positions: The (window index, position) of each hidden state to return.
    """

    windows: list[Tokens]
    output_positions: list[tuple[int, int]]


class WindowTokenizer:
    """Converts texts to windows of at most `max_tokens` tokens, with `linker`'s entities.

    Attributes:
        max_length: The number of tokens in a full window, excluding the two special tokens.
    """

    def __init__(self, tokenizer: PreTrainedTokenizerBase, max_tokens: int, linker: Linker) -> None:
        self.tokenizer, self.linker, self.max_length = tokenizer, linker, max_tokens - 2
        self._start_marker, self._end_marker = (
            _build_unlinked_tokens(self._encode_text(marker)["input_ids"]) for marker in "@$"
        )
        self._cls_token = _build_unlinked_tokens([tokenizer.cls_token_id])
        self._sep_token = _build_unlinked_tokens([tokenizer.sep_token_id])

    def tokenize_text(self, text: str) -> TokenizedText:
        """Tokenize `text`, and attach each linked entity to the first token of its name."""
        encoding = self._encode_text(text)
        tokenized = TokenizedText(
            _build_unlinked_tokens(encoding["input_ids"] or [self.tokenizer.unk_token_id]),
            [end for _, end in encoding["offset_mapping"]] or [len(text)],
        )
        for link in self.linker(text):
            tokenized.tokens[tokenized.get_token_span(link)[0], 1] = link.entity
        return tokenized

    def tokenize_with_markers(
        self, text: str, mentions: Sequence[Mention]
    ) -> tuple[Tokens, list[Span]]:
        """Tokenize `text`, and return the result of `insert_markers` for `mentions`."""
        tokenized = self.tokenize_text(text)
        return self.insert_markers(tokenized.tokens, list(map(tokenized.get_token_span, mentions)))

    def insert_markers(self, tokens: Tokens, spans: Sequence[Span]) -> tuple[Tokens, list[Span]]:
        """Enclose each span in `@` and `$`; return the tokens and each span's marker positions."""
        # At equal positions, end markers sort before start markers.
        insertions = [(end, False, index) for index, (_, end) in enumerate(spans)]
        insertions += [(start, True, index) for index, (start, _) in enumerate(spans)]
        start_positions, end_positions = [0] * len(spans), [0] * len(spans)
        parts, copied_count, marker_token_count = [], 0, 0
        for position, is_start, index in sorted(insertions):
            marker = self._start_marker if is_start else self._end_marker
            parts += [tokens[copied_count:position], marker]
            (start_positions if is_start else end_positions)[index] = position + marker_token_count
            copied_count, marker_token_count = position, marker_token_count + len(marker)
        marker_positions = list(zip(start_positions, end_positions, strict=True))
        return np.concatenate([*parts, tokens[copied_count:]]), marker_positions

    def add_special_tokens(self, tokens: Tokens) -> Tokens:
        """Return `tokens` between `[CLS]` and `[SEP]`."""
        return np.concatenate([self._cls_token, tokens, self._sep_token])

    def split_windows(self, tokens: Tokens, positions: Sequence[int]) -> EncoderInput:
        """Split `tokens` into windows that overlap by at least a quarter.

        Each of `positions` is assigned to the window in which it is most central.
        """
        overflow = max(0, len(tokens) - self.max_length)
        window_count = 1 + -(-4 * overflow // (3 * self.max_length))
        starts = np.linspace(0, overflow, window_count).round().astype(int)
        centers = starts + (self.max_length - 1) / 2
        window_indices = np.searchsorted((centers[:-1] + centers[1:]) / 2, positions).tolist()
        return EncoderInput(
            [self.add_special_tokens(tokens[start : start + self.max_length]) for start in starts],
            [
                (index, 1 + position - starts[index])
                for index, position in zip(window_indices, positions, strict=True)
            ],
        )

    def _encode_text(self, text: str) -> BatchEncoding:
        return self.tokenizer(
            text,
            return_offsets_mapping=True,
            add_special_tokens=False,
            split_special_tokens=True,  # A literal `[SEP]` in the text is ordinary text.
            verbose=False,
        )


def _build_unlinked_tokens(token_ids: Sequence[object]) -> Tokens:
    return np.array([(id, NO_ENTITY) for id in token_ids], dtype=np.int64).reshape(-1, 2)

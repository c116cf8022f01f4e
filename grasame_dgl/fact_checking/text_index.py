"""An index of one text, so that checking a graph against it takes linear time."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from itertools import pairwise

from anyascii import anyascii

from grasame_dgl.fact_checking.literals import find_dates, find_quantities
from grasame_dgl.fact_checking.units import get_unit

type Span = tuple[int, int]

_TOKEN_PATTERN = re.compile(r"\w+|\S")
_WORD_PATTERN = re.compile(r"[a-z]{3,}")
_DIGITS_PATTERN = re.compile(r"\d+")
_LEFT_CONTINUATION_PATTERN = re.compile(r"(?:\w|\w[.@/-]| -)$")
_NAME_CONTINUATION_PATTERN = re.compile(r"\w|[.@/]\w|-\d")
_IDENTIFIER_CONTINUATION_PATTERN = re.compile(r"[\w/]|[-.@?#:=&]\w")


def extract_words(text: str) -> set[str]:
    """Return the words of three or more letters, transliterated to lowercase ASCII."""
    return set(_WORD_PATTERN.findall(anyascii(text).lower()))


class TextIndex:
    """The tokens, words, dates and quantities of a text.

    Attributes:
        text: The text in NFC with single spaces. All spans refer to it.
        words: The result of `extract_words`.
        dates: The spans of each (year, month, day).
        quantities: For each number, its spans by canonical unit symbol; "" is no unit.
        units: The symbols of the units that follow a number or are a token.
    """

    def __init__(self, text: str) -> None:
        self.text = text = unicodedata.normalize("NFC", " ".join(text.split()))
        self.words = extract_words(text)
        self.dates: dict[tuple[int, ...], list[Span]] = defaultdict(list)
        for date in find_dates(text):
            self.dates[date[:3]].append(date.span)
        self.quantities: dict[Decimal, dict[str, list[Span]]] = defaultdict(dict)
        for number, unit, span in find_quantities(text):
            self.quantities[number].setdefault(unit, []).append(span)
        self.units = {unit for spans_by_unit in self.quantities.values() for unit in spans_by_unit}
        self._offsets: dict[str, list[int]] = defaultdict(list)
        for token in _TOKEN_PATTERN.finditer(text):
            self._offsets[token[0].lower()].append(token.start())
        self.units.update(map(get_unit, self._offsets))
        digit_runs = _DIGITS_PATTERN.findall(text)
        self._digit_runs, self._digit_run_pairs = set(digit_runs), set(pairwise(digit_runs))

    def contains_token(self, token: str) -> bool:
        """Return whether `token` occurs as a whole word, in any letter case."""
        return token.lower() in self._offsets

    def find_verbatim(self, value: str, is_identifier: bool = False) -> Iterator[int]:
        """Yield each start of `value` that is not a part of a longer word or identifier."""
        occurrences = (
            (self._offsets.get(token[0].lower(), []), token.start())
            for token in _TOKEN_PATTERN.finditer(value)
        )
        offsets, offset_in_value = min(occurrences, key=lambda pair: len(pair[0]))
        continuation = (
            _IDENTIFIER_CONTINUATION_PATTERN if is_identifier else _NAME_CONTINUATION_PATTERN
        )
        return (
            start
            for start in (offset - offset_in_value for offset in offsets)
            if start >= 0
            and self.text.startswith(value, start)
            and not _LEFT_CONTINUATION_PATTERN.search(self.text, max(0, start - 2), start)
            and not continuation.match(self.text, start + len(value))
        )

    def reorders_digits(self, value: str) -> bool:
        """Return whether all numbers of `value` occur, but out of sequence: 1-3 for 3-1."""
        digit_runs = _DIGITS_PATTERN.findall(value)
        return self._digit_runs.issuperset(digit_runs) and not self._digit_run_pairs.issuperset(
            pairwise(digit_runs)
        )

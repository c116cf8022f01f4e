"""The checks that need no model: names, numbers, signs, units, dates, identifiers and gender."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from grasame_dgl.data.example import Triple
from grasame_dgl.data.normalization import normalize_entity, normalize_relation
from grasame_dgl.data.surface_forms import BOOLEAN_VALUES, is_identifier, map_surface_forms
from grasame_dgl.fact_checking.lexical import ALIAS_PATTERNS, LexicalFactChecker
from grasame_dgl.fact_checking.literals import SCALES, QuantityMention, find_dates, find_quantities
from grasame_dgl.fact_checking.text_index import TextIndex, extract_words
from grasame_dgl.fact_checking.units import get_unit, is_same_unit
from grasame_dgl.fact_checking.verdicts import Verdict

_CODE_PATTERN = re.compile(r"(?=\S*\d)(?=\S*(?:[A-Za-z]|\.\d+\.))\S+")
_VERBATIM_LABEL_PATTERN = re.compile(
    r"\b(?:address|url|e.?mail|path|id|identifier|(?:tele)?phone(?: number)?|version|code|isbn)$"
)
_DIGIT_STRING_PATTERN = re.compile(r"0\d|\d{16}")
"""A number with a leading zero or over 15 digits is a code, and not a quantity."""
_SYMBOL_PATTERN = re.compile(r"[<>≤≥]|[A-Za-z][-+#]+$")
"""A comparison or a suffix that word matching ignores, as in "<5 mg", "C++" and "AB-"."""
_NON_UNIT_WORDS = frozenset(["year", "yr", "month", "week", "day", "hour", "min"])
"""Unit spellings that mean something else at the end of a label: "birth year", "age min"."""
_UNIT_WORD_PATTERN = re.compile(r"\d ?([^\W\d]+)")
_QUALIFIER_PATTERN = re.compile(r"(?<=\S)\s*\([^()]*\)$")
_STOP_WORDS = frozenset(["and", "for", "the"])
_SUFFIXES = ("s", "es", "ies", "ed", "d", "ing", "n", "an", "ian", "ans", "ese", "ish", "i", "ic")
_GENDERED_PRONOUN_PATTERN = re.compile(r"\b(?:[Hh]e|[Ss]he|[Hh]i[ms]|[Hh]ers?|(?:him|her)self)\b")
_MASCULINE_PRONOUNS = frozenset(["he", "him", "his", "himself"])
_MASCULINE_VALUES = frozenset(["male", "man", "he/him"])
_FEMININE_VALUES = frozenset(["female", "woman", "she/her"])


class ExactResult(NamedTuple):
    """What the exact checks found in one text.

    Attributes:
        verdicts: For each triple, "missing", "wrong_value", or "stated" if no check objects.
        unsupported_words: The names, numbers and gendered pronouns that the graph does not have.
    """

    verdicts: list[Verdict]
    unsupported_words: list[str]

    @property
    def is_passed(self) -> bool:
        return not self.unsupported_words and all(v == "stated" for v in self.verdicts)


def run_exact_checks(triples: Sequence[Triple], text: str) -> ExactResult:
    """Check that `text` has every head and tail of `triples`, and no other name or number."""
    checker = _ExactChecker(triples, TextIndex(text))
    verdicts = [checker.check_triple(triple) for triple in triples]
    return ExactResult(verdicts, checker.find_unsupported_words())


def _is_quantity(value: str) -> bool:
    return any(quantity.span == (0, len(value)) for quantity in find_quantities(value))


class _ExactChecker:
    """Compares the values of one graph with one text."""

    def __init__(self, triples: Sequence[Triple], index: TextIndex) -> None:
        self._triples, self._index = triples, index
        self._forms = map_surface_forms(triples)
        self._matched_dates: set[tuple[int, ...]] = set()
        self._matched_quantities: set[tuple[Decimal, str]] = set()
        (lexical_result,) = LexicalFactChecker().check_triples([triples], [index.text])
        self._unmentioned = lexical_result.missing_entities

    def check_triple(self, triple: Triple) -> Verdict:
        head, relation, tail = triple
        label = normalize_relation(relation).lower()
        verdict = self._check_value(self._forms[head], "")
        if verdict == "stated" and tail.lower() not in BOOLEAN_VALUES:
            return self._check_value(self._forms[tail], label)
        return verdict

    def find_unsupported_words(self) -> list[str]:
        """Call this after `check_triple`, which marks the literals that the graph supports."""
        index = self._index
        characters = list(index.text)
        for spans in (
            *(index.dates[date] for date in self._matched_dates),
            *(index.quantities[number][unit] for number, unit in self._matched_quantities),
        ):
            for start, end in spans:
                characters[start:end] = "x" * (end - start)
        (result,) = LexicalFactChecker().check_triples([self._triples], ["".join(characters)])
        values = {form.lower() for form in self._forms.values()}
        graph_pronouns = set(_GENDERED_PRONOUN_PATTERN.findall(" ".join(self._forms.values())))
        labels = " ".join({re.sub(r"[\W_]", "", triple[1]).lower() for triple in self._triples})
        return [
            token
            for token in result.hallucinated_tokens
            if token[0].isdigit() or (token.lower().removesuffix("s") or token) not in labels
        ] + [
            pronoun
            for pronoun in _GENDERED_PRONOUN_PATTERN.findall(index.text)
            if pronoun not in graph_pronouns
            and values.isdisjoint(
                _MASCULINE_VALUES if pronoun.lower() in _MASCULINE_PRONOUNS else _FEMININE_VALUES
            )
        ]

    def _check_value(self, value: str, label: str) -> Verdict:
        index = self._index
        date = next(find_dates(value), None)
        has_date = date is not None and date[:3] in index.dates
        if date and date.span == (0, len(value)):
            if not has_date:
                return "wrong_value" if index.dates else "missing"
            self._matched_dates.add(date[:3])
            return "stated"
        is_code = _DIGIT_STRING_PATTERN.match(value) or _VERBATIM_LABEL_PATTERN.search(label)
        if quantity := next(find_quantities(value), None):
            if quantity.span == (0, len(value)) and not is_code:
                return self._check_quantity(quantity, label)
            if quantity.number not in index.quantities and -quantity.number in index.quantities:
                return "wrong_value"
        is_case_sensitive = is_identifier(value)
        forms = {value} if is_case_sensitive else {value, value[0].upper() + value[1:]}
        is_nested = False
        for start in (s for form in forms for s in index.find_verbatim(form, is_case_sensitive)):
            if self._name_lengths.get(start, 0) <= len(value):
                return "stated"
            is_nested = True  # "Riga" inside "Riga Airport" does not mention the city.
        if is_nested or normalize_entity(value) in self._unmentioned:
            return "missing"
        if has_date:
            return "stated"
        is_altered = (
            is_code
            or is_case_sensitive
            or _CODE_PATTERN.fullmatch(value)
            or _SYMBOL_PATTERN.search(value)
            or index.reorders_digits(value)
            or any(map(self._omits_unit, _UNIT_WORD_PATTERN.findall(value)))
            or not self._contains_words(value, label)
        )
        return "wrong_value" if is_altered else "stated"

    def _check_quantity(self, quantity: QuantityMention, label: str) -> Verdict:
        """A number without a unit may take only a unit that its relation's label names."""
        quantities = self._index.quantities
        words = label.replace("(", " ").replace(")", " ").split()
        units = {quantity.unit}
        if not quantity.unit:
            units.update(map(get_unit, [*words, *map(" ".join, pairwise(words))]))
            units.update(["yr"] if "age" in words else [])
        scale = next((factor for word, factor in SCALES.items() if word in label), 1)
        matches = {
            (number, text_unit)
            for number in (quantity.number, quantity.number * scale)
            for text_unit, spans in quantities.get(number, {}).items()
            if any(is_same_unit(text_unit, unit) for unit in units)
            or (not quantity.unit and text_unit.lower() in units)
            if any(start not in self._name_lengths for start, _ in spans)
        }
        self._matched_quantities |= matches
        if matches:
            # A label such as "weight kg" ends in the unit of its value, unless it names a rate.
            may_end_in_unit = (
                len(words) > 1 and "per" not in words and words[-1] not in _NON_UNIT_WORDS
            )
            omits_unit = not quantity.unit and may_end_in_unit and self._omits_unit(words[-1])
            return "wrong_value" if omits_unit else "stated"
        is_altered = quantity.number in quantities or -quantity.number in quantities
        return "wrong_value" if is_altered else "missing"

    @cached_property
    def _name_lengths(self) -> dict[int, int]:
        """For each offset inside a verbatim name, the length of the longest such name."""
        names = sorted((f for f in set(self._forms.values()) if not _is_quantity(f)), key=len)
        return {
            offset: len(name)
            for name in names
            for start in self._index.find_verbatim(name)
            for offset in range(start, start + len(name))
        }

    def _omits_unit(self, word: str) -> bool:
        """Return whether `word` is a unit that the text has in no spelling."""
        unit, singular = get_unit(word), word.removesuffix("s")
        return bool(unit) and not (
            any(is_same_unit(unit, other) for other in self._index.units)
            or any(map(self._index.contains_token, (singular, f"{singular}s")))
        )

    def _contains_words(self, value: str, label: str) -> bool:
        """Every word of a name must occur, though it may be inflected or made an adjective."""
        if value in ALIAS_PATTERNS:
            return True
        words = extract_words(_QUALIFIER_PATTERN.sub("", value))
        return all(
            word in self._index.words
            or any(
                stem + suffix in self._index.words
                for stem in (word, word[:-1])
                for suffix in (_SUFFIXES if len(stem) > 2 else ())
            )
            for word in words - _STOP_WORDS - set(label.split())
        )

"""Fact checking by word matching.

It detects an omitted or hallucinated entity, but not a wrong relation.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from anyascii import anyascii

from grasame_dgl.data.example import Triple
from grasame_dgl.data.normalization import MONTHS, normalize_entity, normalize_relation
from grasame_dgl.fact_checking.base import FactCheckResult

_TOKEN_PATTERN = re.compile(r"\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|[A-Za-z]+")
_INITIALS_PATTERN = re.compile(r"\b[A-Z](?:(?:\. ?| )[A-Z]\b)+")
_QUALIFIER_PATTERN = re.compile(r"(?<=\S)\s*\([^()]*\)$")
_SENTENCE_START_PATTERN = re.compile(r"(?:^|[.!?]\s+)\W*\w+")
_CARDINALS = "zero one two three four five six seven eight nine ten eleven twelve".split()
_ORDINALS = "zeroth first second third fourth fifth sixth seventh eighth ninth tenth".split()
_STOP_WORDS = frozenset("a an and at by for in of on or s the to st nd rd th".split())
_STEM_LENGTH = 5
_NUMBER_BY_WORD = {
    word.lower(): str(number)
    for words, start in ((_CARDINALS, 0), (_ORDINALS, 0), (MONTHS, 1))
    for number, word in enumerate(words, start)
}
_ALIAS_PATTERNS = {
    "United States": re.compile(r"\bU\.?S\b|\bUSA\b|\bAmerican?s?\b"),
    "United Kingdom": re.compile(r"\bU\.?K\b|\bBrit(?:ain|ish)\b"),
}


class LexicalFactChecker:
    """A `FactChecker` for which a triple is stated if the text mentions its head and its tail."""

    def check_triples(
        self, graphs: Sequence[Sequence[Triple]], texts: Sequence[str]
    ) -> list[FactCheckResult]:
        """Check each text against the graph at the same index.

        Args:
            graphs: One graph for each text. Consecutive repeats of an object are indexed once.
            texts: The texts.

        Returns:
            One result for each text.
        """
        results = []
        graph_index = None
        for triples, text in zip(graphs, texts, strict=True):
            if graph_index is None or graph_index.triples is not triples:
                graph_index = _GraphIndex(triples)
            results.append(graph_index.check_text(text))
        return results


class _GraphIndex:
    """The stems of one graph's entities and relations."""

    def __init__(self, triples: Sequence[Triple]) -> None:
        self.triples = triples
        entities = {normalize_entity(value) for head, _, tail in triples for value in (head, tail)}
        # Values are joined with newlines, so that initials and aliases cannot span two of them.
        relation_text = "\n".join({normalize_relation(relation) for _, relation, _ in triples})
        # Relation words are optional in an entity: "German" states `language | German language`.
        relation_stems = _extract_stems(relation_text)
        self._stems_by_entity = {
            entity: _extract_entity_stems(entity) - relation_stems or _extract_entity_stems(entity)
            for entity in entities
        }
        self._stem_counts = Counter(
            stem for stems in self._stems_by_entity.values() for stem in stems
        )
        self._graph_text = "\n".join([*entities, relation_text])
        self._graph_stems = _extract_stems(self._graph_text)

    def check_text(self, text: str) -> FactCheckResult:
        text_stems = _extract_stems(text)
        missing_entities = {
            entity
            for entity in self._stems_by_entity
            if not self._is_mentioned(entity, text, text_stems)
        }
        missing_triples = [
            triple
            for triple in self.triples
            if not missing_entities.isdisjoint(map(normalize_entity, triple[::2]))
        ]
        return FactCheckResult(
            missing_triples,
            missing_entities,
            self.find_hallucinated_tokens(text),
            len(self._stems_by_entity),
        )

    def find_hallucinated_tokens(self, text: str) -> list[str]:
        """Return the numbers and mid-sentence capitalized words that are not in the graph."""
        for entity, alias_pattern in _ALIAS_PATTERNS.items():
            if entity in self._graph_text:
                text = alias_pattern.sub(entity, text)
        text = _SENTENCE_START_PATTERN.sub(
            lambda match: match[0] if match[0][-1].isdigit() else " ", anyascii(text)
        )
        return [
            token
            for token in _TOKEN_PATTERN.findall(text)
            if not token[0].islower()
            and token.lower() not in _STOP_WORDS
            and not _contains_stem(self._graph_stems, _stem_token(token))
        ]

    def _is_mentioned(self, entity: str, text: str, text_stems: frozenset[str]) -> bool:
        stems = self._stems_by_entity[entity]
        if not stems:
            return entity in text
        if entity in _ALIAS_PATTERNS and _ALIAS_PATTERNS[entity].search(text):
            return True
        matched_stems = {stem for stem in stems if _contains_stem(text_stems, stem)}
        unique_stems = {stem for stem in stems if self._stem_counts[stem] == 1}
        # Require half of the stems (both of two), one that no other entity has, and every number.
        return (
            2 * len(matched_stems) > len(stems) - (len(stems) > 2)
            and (not unique_stems or not unique_stems.isdisjoint(matched_stems))
            and all(stem in matched_stems for stem in stems if stem[0].isdigit())
        )


@lru_cache(maxsize=2**14)
def _extract_entity_stems(entity: str) -> frozenset[str]:
    """Return the stems without stop words or a trailing qualifier, as in "Mercury (planet)"."""
    stems = _stem_tokens(_join_initials(anyascii(_QUALIFIER_PATTERN.sub("", entity))))
    return stems - _STOP_WORDS or stems


def _extract_stems(text: str) -> frozenset[str]:
    """Return all stems, with initials both separate and joined: "F.C." gives f, c and fc."""
    text = anyascii(text)
    return _stem_tokens(text) | _stem_tokens(_join_initials(text))


def _stem_tokens(text: str) -> frozenset[str]:
    return frozenset(map(_stem_token, _TOKEN_PATTERN.findall(text)))


def _join_initials(text: str) -> str:
    return _INITIALS_PATTERN.sub(lambda match: re.sub(r"\W", "", match[0]), text)


@lru_cache(maxsize=2**16)
def _stem_token(token: str) -> str:
    """Return a stem that is equal for 1,500 and 1500.0, July and 07, or Mexico and Mexican."""
    if token[0].isdigit():
        integer_part, _, fraction = token.replace(",", "").partition(".")
        return f"{integer_part.lstrip('0') or 0}.{fraction.rstrip('0')}".rstrip(".")
    return _NUMBER_BY_WORD.get(token.lower(), token.lower()[:_STEM_LENGTH])


def _contains_stem(stems: frozenset[str], stem: str) -> bool:
    if stem in stems:
        return True
    # Short names share only four letters with their adjectives: Italy and Italian, Iraq and Iraqi.
    return (
        len(stem) >= 4
        and stem.isalpha()
        and any(stem[:4] + suffix in stems for suffix in ("", "a", "e", "i", "s", "y"))
    )

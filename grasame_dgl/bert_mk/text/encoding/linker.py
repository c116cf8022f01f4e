"""Entity linking by forward maximum matching, with an Aho-Corasick automaton."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import ahocorasick

from grasame_dgl.bert_mk.settings import NameCase

MIN_NAME_LENGTH = 5
_WHITESPACE_PATTERN = re.compile(r"\s")


class Link(NamedTuple):
    """The character span of a name, and the index of its entity."""

    start: int
    end: int
    entity: int


class Linker:
    """Finds entity names in a text as whole words.

    Args:
        names: The names of each entity, preferred name first. A shared name links to the entity
            in whose list it has the lowest index.
        min_length: Names with fewer characters are short. A short name is ignored unless it has
            two or more characters, including a letter.
        name_case: Which names must match in case: the `short` ones, or with `exact` all of them.
            `ignore` links only names that are not short, in any case.
    """

    def __init__(
        self,
        names: Sequence[Iterable[str]],
        min_length: int = MIN_NAME_LENGTH,
        name_case: NameCase = "short",
    ) -> None:
        self._cased_names = _NameMatcher(_normalize_whitespace)
        self._uncased_names = _NameMatcher(_fold_case)
        long_names = self._cased_names if name_case == "exact" else self._uncased_names
        for entity, entity_names in enumerate(names):
            for rank, name in enumerate(entity_names):
                if len(name) >= min_length:
                    long_names.add_name(name, rank, entity)
                elif name_case != "ignore" and len(name) > 1 and any(map(str.isalpha, name)):
                    self._cased_names.add_name(name, rank, entity)
        self._cased_names.build_automaton()
        self._uncased_names.build_automaton()

    def __call__(self, text: str) -> list[Link]:
        """Return the leftmost-longest non-overlapping matches in `text`."""
        candidates = [*self._cased_names.iter_links(text), *self._uncased_names.iter_links(text)]
        links: list[Link] = []
        for link in sorted(candidates, key=lambda link: (link.start, -link.end)):
            is_disjoint = not links or links[-1].end <= link.start
            if is_disjoint and _is_boundary(text, link.start) and _is_boundary(text, link.end):
                links.append(link)
        return links


class _NameMatcher:
    """Finds all occurrences of names, comparing them after the offset-preserving `normalize`."""

    def __init__(self, normalize: Callable[[str], str]) -> None:
        self._normalize, self._automaton = normalize, ahocorasick.Automaton()

    def add_name(self, name: str, rank: int, entity: int) -> None:
        key = self._normalize(name)
        if (stored := self._automaton.get(key, None)) is None or rank < stored[0]:
            self._automaton.add_word(key, (rank, len(key), entity))

    def build_automaton(self) -> None:
        self._automaton.make_automaton()

    def iter_links(self, text: str) -> Iterator[Link]:
        if len(self._automaton):
            for last_index, (_, length, entity) in self._automaton.iter(self._normalize(text)):
                yield Link(last_index + 1 - length, last_index + 1, entity)


def _normalize_whitespace(text: str) -> str:
    return _WHITESPACE_PATTERN.sub(" ", text)


def _fold_case(text: str) -> str:
    """Lowercase `text` and preserve its offsets: `lower` expands only İ to two characters."""
    return _normalize_whitespace(text.replace("İ", "I").lower())


def _is_boundary(text: str, offset: int) -> bool:
    return offset in (0, len(text)) or not text[offset - 1 : offset + 1].isalnum()

"""Converts indexed statements to one graph for each subject."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import chain

from grasame_dgl.data.example import (
    MAX_VALUE_CHARACTERS,
    Example,
    QualifiedValue,
    Triple,
    checked_triple,
)
from grasame_dgl.data.readers.rdf.index import StatementIndex
from grasame_dgl.data.readers.rdf.terms import (
    BLANK_PREFIX,
    FOREIGN_RANK,
    NEUTRAL_RANK,
    RDF,
    Property,
    Qualifiers,
    Term,
    format_literal,
    is_blank_node,
    rank_language,
)
from grasame_dgl.errors import GrasameError

MAX_BLANK_NODE_DEPTH = 32
MAX_REPEATED_STATEMENTS = 10**6
"""The limit on the statements that are copied because several subjects share a blank node."""

_FIRST, _REST, _NIL, _VALUE = (RDF + name for name in ("first", "rest", "nil", "value"))


class ExampleBuilder:
    """Inlines each blank node into the subjects that refer to it."""

    def __init__(self, index: StatementIndex) -> None:
        self._index, self._properties = index, index.properties
        self._inlined_nodes: set[str] = set()
        self._repeated_statement_count = 0

    def iter_examples(self) -> Iterator[Example]:
        """Yield the graphs in input order, and then those of the remaining blank nodes.

        Raises:
            GrasameError: A value is too long, or blank nodes exceed a limit.
        """
        blank_subjects = []
        for subject in self._properties:
            if subject.startswith(BLANK_PREFIX):
                blank_subjects.append(subject)
            elif triples := self._build_triples(subject):
                yield Example(triples, id=subject)
        referenced_nodes = {
            value
            for subject in blank_subjects
            for _, value in self._properties[subject]
            if isinstance(value, str)
        }
        for subject in sorted(blank_subjects, key=referenced_nodes.__contains__):
            if subject not in self._inlined_nodes and (triples := self._build_triples(subject)):
                yield Example(triples)

    def _build_triples(self, subject: str) -> tuple[Triple, ...]:
        head = self._index.get_name(subject)
        triples = self._build_plain_triples(subject, head)
        if triples is None:
            triples = []
            self._append_triples(triples, subject, head, "", {subject}, 0)
        if max(map(len, chain.from_iterable(triples)), default=0) > MAX_VALUE_CHARACTERS:
            for triple in triples:
                checked_triple(triple, self._format_location(head))
        return tuple(dict.fromkeys(triples))

    def _build_plain_triples(self, subject: str, head: str) -> list[Triple] | None:
        """A fast path, which returns None for blank nodes, lists, translations or qualifiers."""
        if self._index.qualifiers or subject.startswith(BLANK_PREFIX):
            return None
        names, triples = self._index.names, list[Triple]()
        for predicate, value in self._properties[subject]:
            if isinstance(value, str):
                if value.startswith(BLANK_PREFIX) or value == _NIL:
                    return None
                triples.append((head, names[predicate], names[value]))
            elif value.language not in (None, "en"):
                return None
            elif tail := format_literal(value):
                triples.append((head, names[predicate], tail))
        return triples

    def _append_triples(
        self,
        triples: list[Triple],
        node: str,
        head: str,
        relation_prefix: str,
        visited: set[str],
        depth: int,
    ) -> None:
        """Append the properties of `node` as triples of `head`.

        An unlabeled blank node extends the relation: `:address [ :city "Oslo" ]` gives the
        relation "address city".
        """
        if depth > MAX_BLANK_NODE_DEPTH:
            raise GrasameError(
                f"{self._format_location(head)}: the nesting of blank nodes exceeds the limit of "
                f"{MAX_BLANK_NODE_DEPTH}."
            )
        properties = self._properties.get(node, [])
        if node.startswith(BLANK_PREFIX):
            self._mark_inlined(node)
        properties = [
            (predicate, member)
            for predicate, value in properties
            for member in self._expand_list(value)
        ]
        properties = _drop_translations(properties)
        anonymous_counts = Counter(
            predicate for predicate, value in properties if self._is_anonymous(value)
        )
        ordinals: Counter[str] = Counter()
        get_name, qualifiers = self._index.get_name, self._index.qualifiers
        for predicate, value in properties:
            relation = get_name(predicate)
            if relation_prefix:
                relation = (
                    relation_prefix if predicate == _VALUE else f"{relation_prefix} {relation}"
                )
            is_unvisited = is_blank_node(value) and value not in visited
            if is_unvisited:
                visited.add(str(value))
                if self._is_anonymous(value) and value in self._properties:
                    ordinals[predicate] += 1
                    if anonymous_counts[predicate] > 1:
                        relation = f"{relation} {ordinals[predicate]}"
                    self._append_triples(triples, str(value), head, relation, visited, depth + 1)
                    continue
            if tail := get_name(value):
                if qualifiers and (claims := qualifiers.get((node, predicate, value))):
                    triples += [
                        self._qualify_triple((head, relation, tail), claim) for claim in claims
                    ]
                else:
                    triples.append((head, relation, tail))
            if is_unvisited:
                self._append_triples(triples, str(value), tail, "", visited, depth + 1)

    def _qualify_triple(self, triple: Triple, qualifiers: Qualifiers) -> Triple:
        get_name = self._index.get_name
        head, relation, tail = triple
        names = [(get_name(predicate), get_name(value)) for predicate, value in qualifiers]
        return head, relation, QualifiedValue(tail, names) if names else tail

    def _is_anonymous(self, term: Term) -> bool:
        return is_blank_node(term) and not self._index.has_label(term)

    def _mark_inlined(self, node: str) -> None:
        if node in self._inlined_nodes:
            self._repeated_statement_count += len(self._properties.get(node, ()))
            if self._repeated_statement_count > MAX_REPEATED_STATEMENTS:
                raise GrasameError(
                    f"{self._index.source_name}: blank nodes that several subjects share repeat "
                    f"more than the limit of {MAX_REPEATED_STATEMENTS:,} statements. "
                    "Give those nodes IRIs."
                )
        self._inlined_nodes.add(node)

    def _expand_list(self, value: Term) -> Iterator[Term]:
        """Yield the members of an RDF list, or `value` itself if it is not a list."""
        visited = set()
        while value in self._list_cells:
            if value in visited:
                return
            visited.add(value)
            self._mark_inlined(str(value))
            member, value = self._list_cells[value]
            yield member
        if value != _NIL:
            yield value

    @cached_property
    def _list_cells(self) -> dict[Term, tuple[Term, Term]]:
        """The `rdf:first` and `rdf:rest` of each cell of a list."""
        return {
            node: (cell[_FIRST], cell.get(_REST, _NIL))
            for node, properties in self._properties.items()
            if is_blank_node(node) and _FIRST in (cell := dict(properties))
        }

    def _format_location(self, head: str) -> str:
        return f"{self._index.source_name}, subject {head!r:.60}"


def _drop_translations(properties: list[Property]) -> list[Property]:
    """Drop the literals in other languages of each predicate that has an English literal."""
    ranks = [
        NEUTRAL_RANK if isinstance(value, str) else rank_language(value.language)
        for _, value in properties
    ]
    if FOREIGN_RANK not in ranks:
        return properties
    ranked_properties = list(zip(ranks, properties, strict=True))
    english_predicates = {pair[0] for rank, pair in ranked_properties if rank < NEUTRAL_RANK}
    return [
        pair
        for rank, pair in ranked_properties
        if rank != FOREIGN_RANK or pair[0] not in english_predicates
    ]

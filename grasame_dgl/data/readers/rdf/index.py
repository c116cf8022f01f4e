"""The statements of one RDF input, grouped by subject in input order."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import pyoxigraph
from pyoxigraph import Literal

from grasame_dgl.data.example import IdentifiedName
from grasame_dgl.data.readers.rdf.terms import (
    BLANK_PREFIX,
    FOREIGN_RANK,
    RDF,
    SCHEMA,
    TYPE,
    Property,
    Qualifiers,
    Statement,
    Term,
    extract_local_name,
    format_literal,
    is_blank_node,
    rank_language,
)
from grasame_dgl.errors import GrasameError

MAX_IRI_CHARACTERS = 2**16
MAX_EXPANSION_FACTOR = 100
"""The limit on the ratio of expanded to written size, which prefixes determine."""

_RDFS_LABEL = "http://www.w3.org/2000/01/rdf-schema#label"
_SKOS_XL = "http://www.w3.org/2008/05/skos-xl#"
_LABEL_PREDICATE_RANKS = {
    predicate: rank
    for rank, predicate in enumerate(
        [
            _RDFS_LABEL,
            "http://www.w3.org/2004/02/skos/core#prefLabel",
            SCHEMA + "name",
            "https://schema.org/name",
            "http://xmlns.com/foaf/0.1/name",
            _SKOS_XL + "literalForm",
        ]
    )
}
_REIFIES = RDF + "reifies"
_MIN_IRI_CHARACTER_BUDGET = 2**24


type _Label = tuple[tuple[int, int], str]
"""The ranks of a label's language and predicate, and its text."""


class _NameCache(dict[str, IdentifiedName]):
    def __init__(self, labels: dict[str, _Label]) -> None:
        self._labels = labels

    def __missing__(self, node: str) -> IdentifiedName:
        if node == TYPE:
            text = "is a"
        elif label := self._labels.get(node):
            text = label[1]
        else:
            text = "something" if is_blank_node(node) else extract_local_name(node)
        name = self[node] = IdentifiedName(text, node)
        return name


class StatementIndex:
    """Statements by subject, with each resource's preferred label.

    Attributes:
        source_name: Name of the input, for error messages.
        properties: The predicates and objects of each subject, without its labels.
        qualifiers: The statements about a statement, with one entry for each time it is claimed.
        iris: Every IRI of the input, mapped to its interned string.
        unit_iris: The units that were written into the text of a Wikibase quantity.
        names: The name of each resource. A name is fixed when it is first looked up.
    """

    def __init__(self, source_name: str, scope: str = "", input_size: int | None = None) -> None:
        """Create an empty index.

        Args:
            source_name: Name of the input, for error messages.
            scope: Distinguishes this input's blank nodes from those of other inputs.
            input_size: The input's length, which limits the total length of its expanded IRIs.
        """
        self.source_name = source_name
        self.properties: dict[str, list[Property]] = defaultdict(list)
        self.qualifiers: dict[Statement, list[Qualifiers]] = {}
        self.iris: dict[str, str] = {}
        self.unit_iris: dict[str, None] = {}
        self._scope = scope
        self._iri_character_budget = (
            float("inf")
            if input_size is None
            else _MIN_IRI_CHARACTER_BUDGET + MAX_EXPANSION_FACTOR * input_size
        )
        self._blank_nodes: dict[str, str] = {}
        self._labels: dict[str, _Label] = {}
        self.names = _NameCache(self._labels)
        self._quoted_statements: dict[Term, Statement] = {}

    def add_statements(self, statements: Iterable[pyoxigraph.Quad | pyoxigraph.Triple]) -> None:
        """Index all statements of the input. Named graphs are merged."""
        properties, convert_term = self.properties, self.convert_term
        get_interned, named_node_type = self.iris.get, pyoxigraph.NamedNode
        label_statements: list[tuple[str, str, Literal]] = []
        # This loop dominates the reading time, so the look-up of a known IRI is inlined.
        for statement in statements:
            term = statement.subject
            subject: Any = (
                type(term) is named_node_type and get_interned(term.value)
            ) or convert_term(term)
            term = statement.predicate
            predicate: Any = get_interned(term.value) or convert_term(term)
            value = statement.object
            if type(value) is named_node_type:
                properties[subject].append(
                    (predicate, get_interned(value.value) or convert_term(value))
                )
            elif type(value) is not Literal:
                properties[subject].append((predicate, convert_term(value)))
            elif predicate not in _LABEL_PREDICATE_RANKS:
                self._charge_iri(value.datatype.value)  # Each literal stores its own copy.
                properties[subject].append((predicate, value))
            else:
                self.add_label(subject, value, predicate)
                if predicate != _RDFS_LABEL:
                    label_statements.append((subject, predicate, value))
        self._add_alternative_names(label_statements)
        if _SKOS_XL + "prefLabel" in self.iris:
            self._resolve_label_resources()
        if self._quoted_statements:
            self._attach_annotations()

    def convert_term(self, term: object) -> Term:
        """Convert a pyoxigraph term. Blank nodes are numbered, since parsers name them randomly."""
        if isinstance(term, pyoxigraph.NamedNode):
            iri = term.value
            if iri not in self.iris:
                self._charge_iri(iri)
            return self.iris.setdefault(iri, iri)
        if isinstance(term, pyoxigraph.BlankNode):
            identifier = f"{BLANK_PREFIX}{self._scope}-{len(self._blank_nodes) + 1}"
            return self._blank_nodes.setdefault(term.value, identifier)
        if isinstance(term, pyoxigraph.Triple):
            subject, predicate, value = map(self.convert_term, term)
            node = f"{BLANK_PREFIX}{self._scope}-quoted-{len(self._quoted_statements) + 1}"
            self._quoted_statements[node] = (str(subject), str(predicate), value)
            return node
        assert isinstance(term, Literal)
        return term

    def add_label(self, node: str, label: Literal, predicate: str = _RDFS_LABEL) -> None:
        """Offer a name for `node`. The language decides first, and then the predicate."""
        rank = rank_language(label.language), _LABEL_PREDICATE_RANKS[predicate]
        current = self._labels.get(node)
        if (current is None or rank < current[0]) and (text := label.value.strip()):
            self._labels[node] = rank, text

    def has_label(self, node: Term) -> bool:
        """Return whether the input names `node`."""
        return node in self._labels

    def get_name(self, term: Term) -> str:
        """Return the text of a literal, or the `IdentifiedName` of a resource."""
        return self.names[term] if isinstance(term, str) else format_literal(term)

    def _charge_iri(self, iri: str) -> None:
        self._iri_character_budget -= len(iri)
        if self._iri_character_budget < 0 or len(iri) > MAX_IRI_CHARACTERS:
            raise GrasameError(
                f"{self.source_name}: the IRIs expand to more than the limit of "
                f"{MAX_IRI_CHARACTERS:,} characters each, or of {MAX_EXPANSION_FACTOR} times the "
                "size of the input."
            )

    def _add_alternative_names(self, statements: list[tuple[str, str, Literal]]) -> None:
        """A `foaf:name` that differs from the chosen label, such as a birth name, is a fact."""
        for subject, predicate, label in statements:
            text = label.value.strip()
            is_translation = rank_language(label.language) == FOREIGN_RANK
            if text and not is_translation and text != self._labels[subject][1]:
                self.properties[subject].append((predicate, label))

    def _resolve_label_resources(self) -> None:
        """SKOS-XL stores each label as a resource, whose own statements are bookkeeping."""
        label_nodes = set()
        for subject, properties in self.properties.items():
            for predicate, value in properties:
                if predicate.startswith(_SKOS_XL) and predicate.endswith("Label"):
                    label_nodes.add(value)
                if predicate == _SKOS_XL + "prefLabel" and value in self._labels:
                    label = self._labels[str(value)]
                    self._labels[subject] = min(self._labels.get(subject, label), label)
            properties[:] = [pair for pair in properties if not pair[0].startswith(_SKOS_XL)]
        for node in label_nodes:
            self.properties.pop(str(node), None)

    def _attach_annotations(self) -> None:
        """Convert RDF 1.2 annotations to qualifiers. A triple that is only quoted is a value."""
        subjects = {statement[0] for statement in self._quoted_statements.values()}
        asserted = {
            (subject, *pair) for subject in subjects for pair in self.properties.get(subject, ())
        }
        for reifier, properties in list(self.properties.items()):
            quoted = [
                self._quoted_statements.get(value)
                for predicate, value in properties
                if predicate == _REIFIES
            ]
            if len(quoted) == 1 and quoted[0] in asserted:
                annotations = [pair for pair in properties if pair[0] != _REIFIES]
                self.qualifiers.setdefault(quoted[0], []).append(annotations)
                del self.properties[reifier]
        for node, statement in self._quoted_statements.items():
            self.add_label(str(node), Literal(" ".join(map(self.get_name, statement))))

"""In-memory RDF: an rdflib `Graph` or `Dataset`, or a pyoxigraph `Store` or `Dataset`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from pyoxigraph import BlankNode, Quad, RdfFormat, parse

from grasame_dgl.data.example import Example
from grasame_dgl.data.readers.rdf.documents import build_examples, translate_syntax_errors
from grasame_dgl.data.readers.rdf.index import StatementIndex

_SOURCE_NAME = "The RDF graph"


def read_rdf_graph(graph: Any) -> Iterator[Example]:
    """Yield one graph for each subject. A store has no order, so its statements are sorted.

    Raises:
        GrasameError: A term is invalid, or `graph` exceeds a limit.
    """
    index = StatementIndex(_SOURCE_NAME, "memory")
    with translate_syntax_errors(_SOURCE_NAME, "RDF", has_lines=False):
        if hasattr(graph, "serialize"):
            syntax = "nquads" if graph.context_aware else "nt"
            graph = parse(graph.serialize(format=syntax), RdfFormat.N_QUADS, lenient=True)
        index.add_statements(_sort_statements(list(graph)))
    return build_examples(index)


def _sort_statements(quads: list[Quad]) -> Iterable[Quad]:
    """Order blank nodes by their properties, because their identifiers are random."""
    properties: dict[object, list[str]] = defaultdict(list)
    for quad in quads:
        if isinstance(quad.subject, BlankNode):
            value = "" if isinstance(quad.object, BlankNode) else quad.object
            properties[quad.subject].append(f"{quad.predicate} {value}")
    signatures = {node: " ".join(sorted(pairs)) for node, pairs in properties.items()}

    def get_sort_key(term: object) -> str:
        return signatures.get(term, "") if isinstance(term, BlankNode) else str(term)

    return sorted(quads, key=lambda quad: tuple(map(get_sort_key, quad.triple)))

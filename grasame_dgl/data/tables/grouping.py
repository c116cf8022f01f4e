"""Groups the rows of an edge list into graphs."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from grasame_dgl.data.example import Example, Triple, checked_example, get_identifier
from grasame_dgl.errors import GrasameError


@dataclass(slots=True)
class _Graph:
    """The rows of one graph. `triples` is keyed by identifiers, and `references` is a set."""

    id: str | None
    category: str | None
    triples: dict[Triple, Triple] = field(default_factory=dict)
    references: dict[str, None] = field(default_factory=dict)


class GraphGrouper:
    """Groups rows by their id, or else by their text, or else by their head.

    Without ids, a row belongs to the graph of the previous row if it has the same text. Otherwise
    it belongs to the latest graph of its head, unless that graph has another text.
    """

    def __init__(self) -> None:
        self._graphs: list[_Graph] = []
        self._graph_by_key: dict[str, _Graph] = {}
        self._graph_by_head_and_text: dict[tuple[str, str], _Graph] = {}
        self._previous_graph: _Graph | None = None

    def add_row(
        self, triple: Triple, location: str, graph_id: str = "", text: str = "", category: str = ""
    ) -> None:
        """Add a validated triple, with the optional cells of its row.

        Raises:
            GrasameError: Only some rows have an id, or `text` is invalid.
        """
        if self._graphs and bool(graph_id) != bool(self._graphs[0].id):
            raise GrasameError(
                f"{location}: some rows have an id and some have none. Give every row an id."
            )
        head, relation, tail = triple
        head_id = get_identifier(head)
        graph = self._graph_by_key.get(graph_id or head_id)
        if text and not graph_id:
            graph = self._find_graph_of_text(head_id, text, graph)
        if graph is None:
            graph = _Graph(graph_id or None, category or None)
            self._graphs.append(graph)
        self._graph_by_key[graph_id or head_id] = self._previous_graph = graph
        graph.triples[head_id, relation, get_identifier(tail)] = triple
        if text:
            self._graph_by_head_and_text[head_id, text] = graph
            references = checked_example([triple], location, [text]).references
            graph.references.update(dict.fromkeys(references))

    def iter_examples(self) -> Iterator[Example]:
        """Yield the graphs in order of first occurrence. Equal graphs without ids are merged."""
        first_graphs: dict[frozenset[Triple], _Graph] = {}
        for graph in self._graphs:
            if graph.references and graph.id is None:
                first_graph = first_graphs.setdefault(frozenset(graph.triples), graph)
                if first_graph is not graph:
                    first_graph.references |= graph.references
                    graph.triples = {}
        for graph in self._graphs:
            if graph.triples:
                triples, graph.triples = tuple(graph.triples.values()), {}
                yield Example(triples, tuple(graph.references), graph.id, graph.category)

    def _find_graph_of_text(self, head_id: str, text: str, latest: _Graph | None) -> _Graph | None:
        if self._previous_graph and text in self._previous_graph.references:
            return self._previous_graph
        unreferenced_graph = latest if latest and not latest.references else None
        return self._graph_by_head_and_text.get((head_id, text), unreferenced_graph)

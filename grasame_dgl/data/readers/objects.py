"""In-memory graphs: lists of triples, records, `Example`s, data frames and networkx graphs."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, TypeGuard

from grasame_dgl.data.example import (
    Example,
    Triple,
    checked_example,
    checked_triple,
    validate_graph_size,
)
from grasame_dgl.data.readers.records import convert_to_triple, read_records
from grasame_dgl.data.tables.options import DEFAULT_TABLE_OPTIONS, TableOptions
from grasame_dgl.data.values import format_value
from grasame_dgl.errors import GrasameError

if TYPE_CHECKING:
    import networkx
    import pandas

_RELATION_ATTRIBUTES = ("relation", "predicate", "label", "type")
_USAGE_HINT = 'Pass a list of graphs, each a list of triples: [[("Madrid", "country", "Spain")]].'


def convert_to_examples(
    graphs: object, table_options: TableOptions = DEFAULT_TABLE_OPTIONS
) -> Iterator[Example]:
    """Apply `convert_to_example` lazily to an iterable of graphs, or to one networkx graph.

    A pandas `DataFrame` is read as a table, with `table_options`.

    Raises:
        GrasameError: `graphs` is not an iterable of valid graphs.
    """
    if is_data_frame(graphs):
        from grasame_dgl.data.readers.frame import read_frame

        yield from read_frame(graphs, table_options)
        return
    if _is_networkx_graph(graphs):
        graphs = [graphs]
    if isinstance(graphs, str | Mapping) or not isinstance(graphs, Iterable):
        raise GrasameError(f"{graphs!r:.60} is not a list of graphs. {_USAGE_HINT}")
    for graph_number, graph in enumerate(graphs, 1):
        yield convert_to_example(graph, f"Graph {graph_number}")


def convert_to_example(graph: object, location: str = "The graph") -> Example:
    """Convert one in-memory graph to a validated example.

    Args:
        graph: An iterable of triples, a record, an `Example`, a data frame or a directed
            networkx graph.
        location: Name of the graph, for error messages.

    Raises:
        GrasameError: `graph` has another type, has an invalid triple or is too large.
    """
    if isinstance(graph, Example):
        triples = [checked_triple(triple, location) for triple in graph.triples]
        example = checked_example(triples, location, graph.references, graph.id, graph.category)
    elif _is_networkx_graph(graph):
        triples = list(_iter_edge_triples(graph, location))
        example = checked_example(triples, location, graph.graph.get("references", ()))
    elif is_data_frame(graph):
        examples = list(convert_to_examples(graph))
        references = examples[0].references if len(examples) == 1 else ()
        triples = [triple for example in examples for triple in example.triples]
        example = checked_example(triples, location, references)
    elif isinstance(graph, Mapping):
        (example,) = read_records([({**graph, "test_category": None}, location)])
    elif isinstance(graph, str) or not isinstance(graph, Iterable):
        raise GrasameError(f"{location} is {graph!r:.60}, not a list of triples. {_USAGE_HINT}")
    else:
        items = list(graph)
        if any(isinstance(item, str) and "|" not in item for item in items):
            raise GrasameError(f"{location} is {items!r:.60}, not a list of triples. {_USAGE_HINT}")
        example = checked_example([convert_to_triple(item, location) for item in items], location)
    validate_graph_size(example, location)
    return example


def is_data_frame(value: object) -> TypeGuard["pandas.DataFrame"]:
    """Return whether `value` is a pandas `DataFrame`, without importing pandas."""
    return hasattr(type(value), "itertuples")


def _is_networkx_graph(value: object) -> TypeGuard["networkx.MultiDiGraph"]:
    # Duck typing avoids importing networkx.
    return hasattr(value, "is_multigraph")


def _iter_edge_triples(graph: "networkx.MultiDiGraph", location: str) -> Iterator[Triple]:
    if not graph.is_directed():
        raise GrasameError(
            f"{location} is undirected, so heads and tails are unknown. Use a DiGraph."
        )

    def get_node_name(node: Hashable) -> str:
        name = graph.nodes[node].get("label", graph.nodes[node].get("name", node))
        return format_value(name) or str(name)

    edges = graph.edges(keys=True, data=True) if graph.is_multigraph() else graph.edges(data=True)
    for head, tail, *edge_keys, attributes in edges:
        relations = [attributes[name] for name in _RELATION_ATTRIBUTES if name in attributes]
        relations += [key for key in edge_keys if isinstance(key, str)]
        if not relations:
            raise GrasameError(
                f"{location}: the edge from {head!r} to {tail!r} has no `relation` attribute."
            )
        yield checked_triple((get_node_name(head), relations[0], get_node_name(tail)), location)

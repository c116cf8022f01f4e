"""GraphML, as written by networkx, igraph, Gephi, Neo4j, TinkerPop and yEd."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from lxml import etree

from grasame_dgl.data.example import Example, checked_triple
from grasame_dgl.data.readers.xml import iter_elements
from grasame_dgl.data.tables.grouping import GraphGrouper
from grasame_dgl.data.tables.headers import match_roles
from grasame_dgl.data.tables.nodes import NodeIndex
from grasame_dgl.data.tables.options import CONSTANT_PREFIX, TableOptions
from grasame_dgl.errors import GrasameError
from grasame_dgl.utils.text_file import TextFile

_TAGS = ("key", "node", "edge", "hyperedge", "graph")
_FALLBACK_RELATION_ATTRIBUTES = ("labelE", "Edge Label", "name")


class _Edge(NamedTuple):
    source: str
    target: str
    attributes: dict[str, str]
    location: str


@dataclass
class _Keys:
    """The attribute name of each key id, and the default values for nodes and for edges."""

    names: dict[str, str] = field(default_factory=dict)
    defaults: dict[str, dict[str, str]] = field(default_factory=lambda: {"node": {}, "edge": {}})

    def add_key(self, element: etree._Element) -> None:
        name = self.names[element.get("id")] = element.get("attr.name", element.get("id"))
        if default := element.findtext("{*}default", "").strip():
            for domain, defaults in self.defaults.items():
                if element.get("for", "all") in (domain, "all"):
                    defaults[name] = default

    def extract_attributes(self, element: etree._Element, domain: str) -> dict[str, str]:
        attributes = dict(self.defaults[domain])
        for data in element.iterfind("{*}data"):
            if len(data):  # yEd stores the label among its drawing elements.
                name = "label"
                labels = (label.text or "" for label in data.iter("{*}NodeLabel", "{*}EdgeLabel"))
                text = next(filter(str.strip, labels), "")
            else:
                name, text = self.names.get(data.get("key"), data.get("key", "")), data.text or ""
            if text.strip():
                attributes[name] = " ".join(text.split())
        if label := element.get("label"):
            attributes.setdefault("label", label)
        return attributes


def read_graphml(file: TextFile, options: TableOptions) -> Iterator[Example]:
    """Yield one graph for each head, with its edges and its node attributes.

    Args:
        file: The input.
        options: The relation item of `options.columns` selects the edge attribute.

    Raises:
        GrasameError: The XML is invalid, or an edge is undirected, is a hyperedge, lacks a
            relation or refers to an unknown node.
    """
    keys, nodes = _Keys(), NodeIndex()
    edges: list[_Edge] = []
    for element in iter_elements(file, _TAGS):
        tag, location = element.tag.rpartition("}")[2], f"{file}, line {element.sourceline}"
        if tag == "key":
            keys.add_key(element)
        elif tag == "node":
            nodes.add_node(element.get("id", ""), keys.extract_attributes(element, tag), location)
        elif tag == "edge":
            if not options.columns:
                _validate_direction(element, location)
            source, target = element.get("source", ""), element.get("target", "")
            edges.append(_Edge(source, target, keys.extract_attributes(element, tag), location))
        elif tag == "hyperedge":
            raise GrasameError(f"{location}: a hyperedge is not a triple. Replace it with edges.")
        elif _is_top_level(element):
            # Node ids are unique only within one top-level graph.
            yield from _build_examples(edges, nodes, options, str(file))
            nodes, edges = NodeIndex(), []
        element.clear()


def _build_examples(
    edges: list[_Edge], nodes: NodeIndex, options: TableOptions, source_name: str
) -> Iterator[Example]:
    attribute_names = list(dict.fromkeys(name for edge in edges for name in edge.attributes))
    columns = options.columns or {"head": "source", "tail": "target"}
    if {columns["head"], columns["tail"]} != {"source", "target"}:
        raise GrasameError(f"For {source_name}, --columns must be source,ATTRIBUTE,target.")
    attribute = columns.get("relation") or _find_relation_attribute(attribute_names)
    constant = attribute[1:] if attribute.startswith(CONSTANT_PREFIX) else None
    grouper = GraphGrouper()
    for source, target, attributes, location in edges:
        relation = constant or attributes.get(attribute)
        if not relation:
            raise GrasameError(
                f"{location}: the edge has no `{attribute}` attribute. Choose an attribute "
                f"({', '.join(attribute_names) or 'there is none':.200}) with --columns "
                "source,ATTRIBUTE,target, or give every edge one relation with --columns "
                "source,=RELATION,target."
            )
        endpoints = {"source": source, "target": target}
        head, tail = (nodes.get_name(endpoints[columns[end]], location) for end in ("head", "tail"))
        grouper.add_row((head, checked_triple((head, relation, tail), location)[1], tail), location)
    for triple in nodes.properties:
        grouper.add_row(triple, source_name)
    return grouper.iter_examples()


def _find_relation_attribute(names: list[str]) -> str:
    if columns := match_roles(names).get("relation"):
        return names[columns.get_preferred_index()]
    return next((name for name in _FALLBACK_RELATION_ATTRIBUTES if name in names), "relation")


def _is_top_level(graph: etree._Element) -> bool:
    parent = graph.getparent()
    return parent is None or parent.getparent() is None


def _validate_direction(edge: etree._Element, location: str) -> None:
    graph = edge.getparent()
    is_default_directed = graph is None or graph.get("edgedefault") != "undirected"
    if edge.get("directed", str(is_default_directed)).lower() not in ("true", "1"):
        raise GrasameError(
            f"{location}: the edge is undirected, so its head and tail are unknown. To read each "
            "source as the head, pass --columns source,ATTRIBUTE,target, where ATTRIBUTE holds "
            "the relation."
        )

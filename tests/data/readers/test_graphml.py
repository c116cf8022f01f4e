import networkx as nx
import pytest

from grasame_dgl import GrasameError

NODES = '<node id="a"/><node id="b"/>'
EDGE = '<edge source="a" target="b"><data key="k">knows</data></edge>'


def build_graphml(body, direction="directed", attribute="label"):
    key = f'<key id="k" for="edge" attr.name="{attribute}"/>'
    return f'<graphml>{key}<graph edgedefault="{direction}">{body}</graph></graphml>'


@pytest.mark.parametrize("filename", ["a.graphml", "a.xml"])
def test_networkx_export_gives_edges_and_node_attributes(write_and_read, filename):
    graph = nx.MultiDiGraph()
    graph.add_node(1, name="Åse", code="007", x=0.5, y=1.0)
    graph.add_edge(1, "Orbis", relation="employer", weight=2)
    graph.add_edge(1, "Orbis", relation="owns")
    (example,) = write_and_read(filename, "\n".join(nx.generate_graphml(graph)))
    assert example.triples == (
        ("Åse", "employer", "Orbis"),
        ("Åse", "owns", "Orbis"),
        ("Åse", "code", "007"),
    )


def test_yed_labels_nested_graphs_and_default_values_are_read(write_and_read):
    content = """<graphml xmlns:y="urn:y">
      <key id="k" for="edge" attr.name="relation"><default>knows</default></key>
      <graph edgedefault="directed"><edge source="a" target="g::b"/>
        <node id="a"><data key="d"><y:Shape><y:NodeLabel>Ida</y:NodeLabel></y:Shape></data></node>
        <node id="g"><graph><node id="g::b"><data key="name">Ole</data></node></graph></node>
      </graph></graphml>"""
    assert write_and_read("a.graphml", content)[0].triples == (("Ida", "knows", "Ole"),)


def test_columns_option_selects_attribute_and_direction(write_and_read):
    content = build_graphml(NODES + EDGE, "undirected", "how")
    (example,) = write_and_read("a.graphml", content, columns="target,how,source")
    assert example.triples == (("b", "knows", "a"),)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (build_graphml(NODES + EDGE, "undirected"), "undirected.*--columns"),
        (build_graphml(NODES + EDGE, attribute="how"), r"Choose an attribute \(how\)"),
        (build_graphml(EDGE), "no node has the id 'a'"),
        (build_graphml("<hyperedge/>"), "a hyperedge is not a triple"),
        (build_graphml("<a>" * 300 + "</a>" * 300), "depth"),
        ('<!DOCTYPE a [<!ENTITY b "c">]>' + build_graphml(NODES), "declares XML entities"),
        (build_graphml(NODES + EDGE)[:-20], "truncated"),
    ],
    ids=["undirected", "attribute", "node", "hyperedge", "nesting", "entities", "truncated"],
)
def test_invalid_graphml_is_rejected(write_and_read, content, message):
    with pytest.raises(GrasameError, match=message):
        write_and_read("a.graphml", content)

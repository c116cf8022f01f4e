import networkx as nx
from hypothesis import given
from hypothesis import strategies as st

from grasame_dgl.graph.partition import partition_graph

ENTITIES = st.sampled_from("abcdefghij")
TRIPLES = st.tuples(ENTITIES, st.sampled_from("rs"), ENTITIES)


@given(st.lists(TRIPLES, min_size=1, max_size=60, unique=True), st.integers(1, 7))
def test_subgraphs_are_connected_within_limits_and_cover_the_graph(triples, max_triples):
    def is_within_limits(subgraph):
        return sum(relation == "s" for _, relation, _ in subgraph) <= 2

    subgraphs = partition_graph(triples, max_triples, is_within_limits)
    assert sorted(triple for subgraph in subgraphs for triple in subgraph) == sorted(triples)
    for subgraph in subgraphs:
        assert len(subgraph) <= max_triples
        assert is_within_limits(subgraph)
        assert nx.is_connected(nx.Graph([(head, tail) for head, _, tail in subgraph]))


def test_head_precedes_the_entities_it_links_to():
    triples = [
        ("Norway", "capital", "Oslo"),
        ("Orla", "depth", "84"),
        ("Orla", "country", "Norway"),
    ]
    subgraphs = partition_graph(triples, 2, lambda _: True)
    assert [subgraph[0][0] for subgraph in subgraphs] == ["Orla", "Norway"]

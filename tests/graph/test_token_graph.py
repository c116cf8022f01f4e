from copy import copy

import pytest
from support import MADRID

from grasame_dgl import GrasameError
from grasame_dgl.graph.labeled_graph import MAX_TRIPLES, LabeledGraph
from grasame_dgl.graph.token_graph import LinearizedGraph

TRIPLES = [("New_York", "country", "America"), ("America", "country", '"New York"')]
EXPECTED_TOKENS = (
    "▁translate ▁graph ▁to ▁English : <Graph> "  # 0 to 5
    "<H> ▁New ▁York <R> ▁country <T> ▁America "  # 6 to 12
    "<H> ▁America <R> ▁country <T> ▁New ▁York </s>"  # 13 to 20
).split()
EXPECTED_ONE_WAY_EDGES = {
    "r1": [(6, 5), (9, 5), (11, 5), (13, 5), (15, 5), (17, 5)],
    "r2": [(6, 9), (9, 11), (13, 15), (15, 17)],
    "r3": [(7, 6), (8, 6), (10, 9), (12, 11), (14, 13), (16, 15), (18, 17), (19, 17)],
    "r4": [(7, 8), (18, 19)],
    "r5": [(6, 17), (11, 13)],
}


@pytest.mark.parametrize("one_way", [True, False])
def test_tokens_and_edges_match_the_definition(t5_vocabulary, one_way):
    graph = LabeledGraph.from_triples(TRIPLES, t5_vocabulary, one_way=one_way)
    expected = [(*pair, name) for name, pairs in EXPECTED_ONE_WAY_EDGES.items() for pair in pairs]
    if not one_way:
        expected += [(target, source, name) for source, target, name in expected]
    assert graph.tokens == EXPECTED_TOKENS
    assert sorted(graph.edges) == sorted(expected)


def test_single_triple_has_13_nodes_and_16_edges(t5_vocabulary):
    linearized = LinearizedGraph(MADRID, t5_vocabulary)
    graph = linearized.build_token_graph()
    assert str(linearized) == "translate graph to English: <Graph> <H> Madrid <R> country <T> Spain"
    assert (len(graph), len(graph.edges)) == (13, 16)


def test_equal_head_and_tail_are_linked(t5_vocabulary):
    graph = LabeledGraph.from_triples([("Paris", "twin", "Paris")], t5_vocabulary, ["r5"])
    assert graph.edges == [(6, 10, "r5"), (10, 6, "r5")]


def test_labeled_graph_rejects_unknown_edge_type(tiny_vocabulary):
    with pytest.raises(GrasameError, match="Unknown edge type r6"):
        LabeledGraph.from_triples(MADRID, tiny_vocabulary, ["r1", "r6"])


def test_labeled_graph_rejects_too_many_triples(tiny_vocabulary):
    triples = [("a", "b", str(index)) for index in range(MAX_TRIPLES + 1)]
    with pytest.raises(GrasameError, match=f"{len(triples)} triples"):
        LabeledGraph.from_triples(triples, tiny_vocabulary)


@pytest.mark.parametrize(
    ("triple", "expected_words", "expected_identifiers"),
    [
        (
            ("etl_daily", "RUNS_IN", "New_York"),
            "etl daily <R> RUNS IN <T> New York",
            "etl_daily <R> runs in <T> New York",
        ),
        (
            ("Acme", "HAS_CEO", "MAX_RETRIES"),
            "Acme <R> HAS CEO <T> MAX RETRIES",
            "Acme <R> has CEO <T> MAX_RETRIES",
        ),
        (("Acme", "hasURL", "a"), "Acme <R> has URL <T> a", "Acme <R> has URL <T> a"),
    ],
)
def test_identifiers_linearization_keeps_underscores_and_lowercases_labels(
    t5_vocabulary, triple, expected_words, expected_identifiers
):
    vocabulary = copy(t5_vocabulary)
    vocabulary.linearization = "identifiers"
    assert str(LinearizedGraph([triple], t5_vocabulary)).endswith(expected_words)
    assert str(LinearizedGraph([triple], vocabulary)).endswith(expected_identifiers)

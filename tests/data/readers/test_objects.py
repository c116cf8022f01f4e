import datetime
from decimal import Decimal

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from grasame_dgl import Example, GrasameError, Selection, open_corpus

TRIPLES = (("Oslo", "country", "Norway"), ("Oslo", "founded", "1040"))


def test_networkx_labels_attributes_and_keys_become_triples():
    graph = nx.MultiDiGraph()
    graph.add_node(1, label="Oslo")
    graph.add_edge(1, "Norway", relation="country")
    graph.add_edge(1, 1040, key="founded")
    assert open_corpus([graph]).read() == open_corpus(graph).read() == [Example(TRIPLES)]


@pytest.mark.parametrize(
    "graph",
    [
        Example(TRIPLES),
        {"triples": TRIPLES},
        ["Oslo | country | Norway", {"subject": "Oslo", "predicate": "founded", "object": 1040}],
    ],
    ids=["example", "record", "string-and-mapping"],
)
def test_graph_representations_are_equivalent(graph):
    assert open_corpus([graph]).read() == [Example(TRIPLES)]


@pytest.mark.parametrize(
    ("graphs", "message"),
    [
        ([TRIPLES, []], "Graph 2: the graph has no triples"),
        (TRIPLES, "not a list of triples"),
        ([[("a", "b")]], "three parts"),
        ([[("a", "b", float("nan"))]], "the tail must be text"),
        ([[("a", "b", pd.NaT)]], "the tail must be text"),
        ([[("a", "b", pd.NA)]], "the tail must be text"),
        (pd.DataFrame({"name": ["Oslo"], "tags": [["a"]]}), "row 1: a cell must be text"),
        ([nx.Graph([(1, 2)])], "undirected"),
        ([nx.DiGraph([(1, 2)])], "no `relation` attribute"),
    ],
)
def test_invalid_object_is_rejected(graphs, message):
    with pytest.raises(GrasameError, match=message):
        open_corpus(graphs)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (False, "false"),
        (np.True_, "true"),
        (np.int64(7), "7"),
        (np.float32(0.1), "0.1"),
        (1e-5, "0.00001"),
        (Decimal("1.50"), "1.50"),
        (datetime.date(1907, 7, 11), "11 July 1907"),
        (np.datetime64("1907-07-11T00:00", "ns"), "11 July 1907"),
        (pd.Timestamp("1907-07-11 09:30", tz="UTC"), "11 July 1907, 09:30 UTC"),
    ],
)
def test_scalar_value_is_formatted(value, expected):
    (example,) = open_corpus([[("a", "b", value)]]).read()
    assert example.triples[0][2] == expected


WIDE_FRAME = pd.DataFrame({"town": ["Oslo"], "country": ["Norway"], "founded": [1040]})


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(TRIPLES),
        pd.DataFrame(TRIPLES, columns=["src", "rel", "dst"]).iloc[:, ::-1],
        pd.DataFrame({"triples": [np.array(TRIPLES, dtype=object)], "id": [None]}),
        WIDE_FRAME,
        WIDE_FRAME.set_index("town"),
        WIDE_FRAME.set_index("town").rename_axis(None),
    ],
    ids=["default-labels", "edge-list", "records", "wide", "named-index", "unnamed-index"],
)
def test_data_frame_layouts_are_equivalent(frame):
    assert open_corpus(frame).read() == open_corpus([frame]).read() == [Example(TRIPLES)]


def test_missing_frame_value_is_omitted_and_leaves_integers_intact():
    frame = pd.DataFrame({"floors": [3, None], "hall": ["Aula", "Crypt"], "open": [True, False]})
    examples = open_corpus(frame, Selection(wide="hall")).read()
    assert [example.triples for example in examples] == [
        (("Aula", "floors", "3"), ("Aula", "open", "true")),
        (("Crypt", "open", "false"),),
    ]

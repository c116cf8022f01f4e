from itertools import pairwise

import pandas as pd
import pytest
from bert_mk_support import collect_named_triples, triple_lists
from hypothesis import given

from grasame_dgl import GrasameError, Selection
from grasame_dgl.bert_mk.kg.ranking import RankBasedEvaluator
from grasame_dgl.bert_mk.kg.readers import read_graph


@given(triple_lists)
def test_holdout_keeps_every_triple_and_leaks_no_inverse(triples):
    graph = read_graph(triples)
    assert collect_named_triples(graph) == set(triples)
    assert set(graph.train[:, ::2].ravel()) == set(range(len(graph.entities)))
    splits = graph.train, graph.dev, graph.test
    entity_pairs = [{frozenset(triple[::2]) for triple in split} for split in splits]
    assert sum(map(len, entity_pairs)) == len(set.union(*entity_pairs))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_ids_that_resemble_nulls_or_numbers_stay_distinct(tmp_path, encoding):
    ids = ["nan", "NA", "null", "None", "007", "7", '"Bud', "Café"]
    ids += [*map(str, range(100, 400)), "1028", "10280"]
    triples = [(head, "next", tail) for head, tail in pairwise(ids)]
    content = "".join("\t".join(triple) + "\r\n" for triple in triples)
    (tmp_path / "kg.tsv").write_bytes(content.encode(encoding))
    graph = read_graph(tmp_path / "kg.tsv")
    assert (graph.entities, collect_named_triples(graph)) == (ids, set(triples))


def test_wrong_column_count_error_names_file_and_line(tmp_path):
    (tmp_path / "train.txt").write_text("a\tr\tb\nc\tr\n")
    with pytest.raises(GrasameError, match=r"train.txt, line 2.*2 columns"):
        read_graph(tmp_path)


def test_umls_reader_filters_rows_and_validates_field_count(tmp_path):
    def format_concept(cui, name, language="ENG", status="S", suppress="N"):
        return f"{cui}|{language}|{status}|L1|PF|S1|Y|A1||||MSH|MH|D1|{name}|0|{suppress}||\n"

    def format_relation(cui1, relation, cui2, attribute=""):
        return f"{cui1}|A1|AUI|{relation}|{cui2}|A2|AUI|{attribute}|R1||MSH|MSH|||N||\n"

    (tmp_path / "MRCONSO.RRF").write_text(
        format_concept("C1", "ASA")
        + format_concept("C1", "Aspirin", status="P")
        + format_concept("C1", "Aspirine", "FRE")
        + format_concept("C1", "Old name", suppress="O")
    )
    rows = format_relation("C2", "RO", "C1", "may_treat") + format_relation("C3", "CHD", "C1")
    (tmp_path / "MRREL.RRF").write_text(rows + rows + format_relation("C1", "SY", "C1"))
    graph = read_graph(tmp_path)
    assert collect_named_triples(graph) == {("C1", "may_treat", "C2"), ("C1", "CHD", "C3")}
    assert graph.get_entity_names("C1") == ["Aspirin", "ASA"]
    (tmp_path / "MRREL.RRF").write_text(rows + "C1|C2|\n")
    with pytest.raises(GrasameError, match=r"MRREL.RRF, line 3.*16 fields, found 2"):
        read_graph(tmp_path / "MRREL.RRF")


def test_public_graphs_have_their_published_sizes(public_data):
    wordnet = read_graph(public_data / "kg/wn18rr")
    assert (len(wordnet.entities), len(wordnet.train), len(wordnet.test)) == (40_559, 86_835, 3_134)
    assert RankBasedEvaluator(wordnet, wordnet.test).unseen_count == 210
    mesh = read_graph(public_data / "mesh_kg")
    assert (len(mesh.entities), len(collect_named_triples(mesh))) == (44_766, 68_889)
    assert sum(map(len, mesh.names.values())) == 201_012


@pytest.mark.parametrize("table", ["E1,Aspirin", "id,name\nE1,Aspirin", "Name,x,ID\nAspirin,,E1"])
def test_names_table_header_selects_the_columns(tmp_path, table):
    (tmp_path / "names.csv").write_text(table)
    assert read_graph([("E1", "r", "E2")], tmp_path / "names.csv").names == {"E1": ["Aspirin"]}


def test_table_options_apply_and_equal_names_stay_distinct_entities(tmp_path):
    (tmp_path / "people.csv").write_text("id,name,age\n1,Kim,2\n2,Kim,\n")
    (tmp_path / "links.csv").write_text("b,a,how\n2,1,knows\n")
    selection = Selection(columns="a,how,b", nodes=tmp_path / "people.csv")
    for source in (tmp_path, tmp_path / "links.csv"):
        graph = read_graph(source, selection=selection)
        assert graph.entities == ["1", "2", '"2"']
        assert list(map(graph.get_entity_names, graph.entities)) == [["Kim"], ["Kim"], ["2"]]


def test_selection_applies_to_union_of_splits():
    splits = {
        "train": [("a", "r", "b"), ("a", "age", "b"), ("b", "s", "a")],
        "test": [("b", "r", "a")],
    }
    graph = read_graph(splits, selection=Selection(drop=["s"], literals=["age"]))
    assert (graph.relations, graph.entities, len(graph.test)) == (
        ["r", "age"],
        ["a", "b", '"b"'],
        1,
    )


def test_data_frame_is_read_as_table():
    frame = pd.DataFrame({"dst": ["b"], "src": ["a"], "rel": ["r"]})
    assert collect_named_triples(read_graph(frame)) == {("a", "r", "b")}

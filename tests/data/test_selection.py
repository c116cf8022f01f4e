import pytest

from grasame_dgl import GrasameError

CHAIN_GRAPH = "q1\tp1\tq2\nq2\tp1\tq3\nq3\tp1\tq4\nq1\tp2\t1907\nq9\tp2\t1907\n"


@pytest.fixture
def select_graphs(write_and_read):
    return lambda **selection: [
        set(example.triples) for example in write_and_read("kg.tsv", CHAIN_GRAPH, **selection)
    ]


def test_hops_traverse_entities_but_not_literals(select_graphs):
    one_hop = {("q1", "p1", "q2"), ("q1", "p2", "1907")}
    assert select_graphs(entities=["q1"]) == [one_hop]
    assert select_graphs(entities=["q1"], hops=2) == [one_hop | {("q2", "p1", "q3")}]
    assert select_graphs(entities=["q3", "q4"]) == [
        {("q2", "p1", "q3"), ("q3", "p1", "q4")},
        {("q3", "p1", "q4")},
    ]


def test_names_replace_ids_and_selection_accepts_both(select_graphs, tmp_path):
    names = tmp_path / "names.csv"
    names.write_text('id,name\nq1,Oslo\nq2,"Norway, Kingdom of"\np1,partOf\n')
    expected = [{("Oslo", "partOf", "Norway, Kingdom of")}]
    assert select_graphs(entities=["oslo"], keep=["part of"], names=names) == expected
    assert select_graphs(entities=["q1"], drop=["p2"], names=names) == expected


@pytest.mark.parametrize("selection", [{"entities": ["q11"]}, {"keep": ["p11"]}, {"drop": ["p11"]}])
def test_unknown_name_is_rejected_with_suggestion(select_graphs, selection):
    with pytest.raises(GrasameError, match=r"Did you mean '.1'"):
        select_graphs(**selection)


def test_references_are_removed_when_triple_is_dropped(write_and_read):
    content = '{"triples": ["a|r|b", "a|s|c"], "references": ["Both."]}'
    (example,) = write_and_read("a.jsonl", content, drop=["s"])
    assert (example.triples, example.references) == ((("a", "r", "b"),), ())


def test_size_limit_applies_after_selection(write_and_read, monkeypatch):
    monkeypatch.setattr("grasame_dgl.data.example.MAX_TRIPLES", 1)
    with pytest.raises(GrasameError, match="limit of 1 triples"):
        write_and_read("kg.tsv", CHAIN_GRAPH)
    assert len(write_and_read("kg.tsv", CHAIN_GRAPH, keep=["p2"])) == 2


@pytest.fixture
def read_numeric_ids(write_and_read, tmp_path):
    (tmp_path / "names.tsv").write_text("7\tIda\n8\tOle\n")

    def read_triples(content="7\tsibling\t8\n7\tage\t8\n", **selection):
        (example,) = write_and_read("kg.tsv", content, names=tmp_path / "names.tsv", **selection)
        return example.triples

    return read_triples


def test_numeric_tail_in_name_table_requires_literal_option(read_numeric_ids):
    with pytest.raises(
        GrasameError, match=r"number 8, or the id of 'Ole'.*--literal.*sibling, age"
    ):
        read_numeric_ids()
    assert read_numeric_ids(literals=["age"]) == (("Ida", "sibling", "Ole"), ("Ida", "age", "8"))
    assert read_numeric_ids(literals=["none"])[1] == ("Ida", "age", "Ole")
    with pytest.raises(GrasameError, match="Did you mean 'age'"):
        read_numeric_ids(literals=["ages"])


def test_number_that_is_entity_and_relation_is_rejected(read_numeric_ids):
    with pytest.raises(GrasameError, match="7 is both an entity and a relation"):
        read_numeric_ids("7\t7\t8\n", literals=["none"])


@pytest.mark.parametrize(
    ("content", "message"),
    [("q7\tsibling\tq8\n", "No id in"), ("9\tsibling\t8\n", "no name for some heads, such as 9")],
)
def test_ids_without_names_are_reported(read_numeric_ids, caplog, content, message):
    read_numeric_ids(content, literals=["none"])
    assert message in caplog.text

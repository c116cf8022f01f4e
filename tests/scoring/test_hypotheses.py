import json

import pytest

from grasame_dgl import Example, GrasameError
from grasame_dgl.scoring.hypotheses import read_hypotheses


def build_examples(ids):
    return [Example((("a", "b", "c"),), id=identifier) for identifier in ids]


def write_records(directory, ids):
    path = directory / "texts.jsonl"
    path.write_text("".join(json.dumps({"id": id, "text": f"Text {id}"}) + "\n" for id in ids))
    return path


@pytest.mark.parametrize(
    "content",
    ["One.\n\nThree.\n\n", '{"text": "One."}\n{"text": ""}\n{"text": "Three."}\n'],
    ids=["lines", "json-lines"],
)
def test_empty_hypothesis_keeps_its_index(tmp_path, content):
    (tmp_path / "texts.txt").write_text(content)
    assert read_hypotheses(tmp_path / "texts.txt", build_examples("abc")) == ["One.", "", "Three."]


@pytest.mark.parametrize("graph_count", [1, 3])
def test_text_count_mismatch_is_rejected(tmp_path, graph_count):
    (tmp_path / "texts.txt").write_text("One.\nTwo.\n")
    with pytest.raises(GrasameError, match=f"2 texts, but the data has {graph_count} graphs"):
        read_hypotheses(tmp_path / "texts.txt", build_examples([None] * graph_count))


def test_texts_are_matched_by_id(tmp_path):
    path = write_records(tmp_path, [7, None, "x", 0])
    texts = read_hypotheses(path, build_examples(["0", "x", "7", None]))
    assert texts == ["Text 0", "Text x", "Text 7", "Text None"]


def test_repeated_ids_in_the_order_of_the_graphs_are_accepted(tmp_path):
    assert len(read_hypotheses(write_records(tmp_path, "aba"), build_examples("aba"))) == 3


@pytest.mark.parametrize(
    ("text_ids", "graph_ids", "message"),
    [
        ("ac", "ab", "0 texts with the id 'b'"),
        ("abc", "ab", "1 texts with the id 'c'"),
        ("baa", "aba", "2 graphs with it"),
    ],
)
def test_missing_unknown_or_ambiguous_id_is_rejected(tmp_path, text_ids, graph_ids, message):
    with pytest.raises(GrasameError, match=message):
        read_hypotheses(write_records(tmp_path, text_ids), build_examples(graph_ids))

from checker_support import OWNS, UNUSUAL_GRAPHS
from hypothesis import given
from hypothesis import strategies as st

from grasame_dgl.fact_checking.passages import MAX_TRIPLES, MAX_WORDS, split_passages


def test_short_text_is_one_passage():
    (passage,) = split_passages([OWNS], "Acme owns Bolt. It does.")
    assert (passage.text, list(passage.triple_indices)) == ("Acme owns Bolt. It does.", [0])


@given(UNUSUAL_GRAPHS, st.lists(st.sampled_from(["Bora", "is", "big.", "etl", "?"]), max_size=300))
def test_passages_cover_every_triple_once_within_the_limits(graph, words):
    passages = split_passages(graph, " ".join(words))
    assert sorted(i for p in passages for i in p.triple_indices) == list(range(len(graph)))
    assert all(len(passage.triple_indices) <= MAX_TRIPLES for passage in passages)
    assert all(len(passage.text.split()) <= MAX_WORDS for passage in passages)
    assert {word for passage in passages for word in passage.text.split()} == set(words)


@given(st.sampled_from(["7", "USA", "Oslo", "St. Ives", "J. Lee"]), st.permutations(range(40)))
def test_each_triple_is_assigned_to_its_whole_sentence(tail, order):
    graph = [(f"Pump {index}", "has", tail) for index in range(40)]
    sentences = [f"{' '.join(triple)}." for triple in graph]
    for passage in split_passages(graph, " ".join(sentences[index] for index in order)):
        assert passage.text == " ".join(sentences[index] for index in passage.triple_indices)
        assert passage.is_complete


def test_leading_pronoun_is_replaced_by_its_subject():
    graph = [("Acme", "owns", f"Plant {index}") for index in range(9)]
    graph += [("Bolt", "sells", "nails"), ("Bolt", "color", "red"), ("?", "is", "unknown")]
    text = "Acme owns much. It owns Plant 1. Today Bolt sells nails. Its color is red."
    resolved = " ".join(passage.text for passage in split_passages(graph, text))
    assert "Acme owns Plant 1." in resolved
    assert "Bolt's color is red." in resolved


def test_sentence_with_too_many_triples_is_marked_incomplete():
    graph = [("Acme", "owns", f"P{index}") for index in range(MAX_TRIPLES + 1)]
    passages = split_passages(graph, f"Acme owns {', '.join(tail for *_, tail in graph)}.")
    assert [passage.is_complete for passage in passages] == [False, False]

import pytest

from grasame_dgl.fact_checking.base import FactCheckResult
from grasame_dgl.fact_checking.lexical import LexicalFactChecker


@pytest.mark.parametrize(
    ("tail", "phrase", "is_stated"),
    [
        ("1907-07-11", "on July 11th, 1907", True),
        ("1907-07-11", "on June 11th, 1907", False),
        ("1777539.0", "1,777,539 people", True),
        ("84 m", "48 m", False),
        ("Italy", "an Italian dish", True),
        ("United_States", "an American dish", True),
        ("Mercury_(planet)", "near Mercury", True),
        ("Győr", "in Gyor", True),
        ("T._S._Eliot", "likes T.S. Eliot", True),
        ("Chelsea_F.C.", "plays for Chelsea FC", True),
        ("Orla Bay", "by itself", False),
        ("Alan Bean", "Alan Shepard", False),
        ("東京", "in 東京", True),
        ("東京", "in 京都", False),
    ],
)
def test_triple_is_missing_unless_tail_is_mentioned(tail, phrase, is_stated):
    triple = ("Orla", "relation", tail)
    (result,) = LexicalFactChecker().check_triples([[triple]], [f"Orla {phrase}."])
    assert result.missing_triples == ([] if is_stated else [triple])


def test_each_text_is_checked_against_graph_at_same_index():
    iraq, madrid = [("Iraq", "founded", "1932-10-03")], [("Madrid", "country", "Spain")]
    texts = [
        "The Iraqi state began on 3 October 1932. It is old.",
        "Iraq joined the United Nations in 1945.",
        "Madrid is in Spain.",
    ]
    assert LexicalFactChecker().check_triples([iraq, iraq, madrid], texts) == [
        FactCheckResult([], set(), [], 2),
        FactCheckResult(iraq, {"1932-10-03"}, ["United", "Nations", "1945"], 2),
        FactCheckResult([], set(), [], 2),
    ]


def test_initials_are_not_joined_across_entities():
    graph = [("A.C. Lumezzane F.C.", "rival", "A.S. Roma S.C.")]
    text = "The rival of AC Lumezzane FC is AS Roma SC."
    (result,) = LexicalFactChecker().check_triples([graph], [text])
    assert result.hallucinated_tokens == []

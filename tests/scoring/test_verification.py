import pytest
from checker_support import OWNS

from grasame_dgl.fact_checking.verdicts import TripleVerdict, Verification
from grasame_dgl.scoring.verification import list_errors, summarize_verifications

STATED = TripleVerdict(OWNS, "stated", 0.9)


def test_rates_count_texts_and_triples():
    verifications = [
        Verification([STATED], [], False),
        Verification([STATED], ["Oslo"], True),
        Verification([STATED, TripleVerdict(OWNS, "missing", 0.1)], [], False),
        Verification([TripleVerdict(OWNS, "reversed", 0.1)], [], True),
    ]
    summary = summarize_verifications(verifications, list("abcd"))
    assert summary["rates"] == {
        "texts_rejected": 75,
        "texts_with_additions": 50,
        "triples_missing": 20,
        "triples_reversed": 20,
        "triples_negated": 0,
        "triples_misstated": 0,
        "triples_wrong_value": 0,
    }
    assert [case["text"] for case in summary["rejected"]] == ["d", "c", "b"]


def test_only_the_ten_lowest_scores_are_listed():
    verifications = [
        Verification([TripleVerdict(OWNS, "missing", 1 / n)], [], False) for n in range(2, 14)
    ]
    summary = summarize_verifications(verifications, list("abcdefghijkl"))
    assert "".join(case["text"] for case in summary["rejected"]) == "lkjihgfedc"


@pytest.mark.parametrize(
    ("verdict", "words", "has_addition", "expected"),
    [
        ("stated", [], False, []),
        ("stated", [], True, ["the text adds a claim that is not in the graph"]),
        ("negated", [], True, ["negated: Acme | owns | Bolt"]),
        ("wrong_value", ["4"], True, ["wrong value: Acme | owns | Bolt", "not in the graph: 4"]),
    ],
)
def test_each_error_has_one_line(verdict, words, has_addition, expected):
    verification = Verification([TripleVerdict(OWNS, verdict, 0.5)], words, has_addition)
    assert list_errors(verification) == expected

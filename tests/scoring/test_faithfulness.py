import math

import pytest

from grasame_dgl import Example
from grasame_dgl.fact_checking.lexical import LexicalFactChecker
from grasame_dgl.scoring.faithfulness import compare_omissions, measure_faithfulness
from grasame_dgl.scoring.parent import compute_parent

CHECKER = LexicalFactChecker()


def test_parent_matches_formula():
    example = Example((("a", "r", "b"),), ("a x y b",))
    assert compute_parent("a x y b", example).f_score == pytest.approx(1)
    precision = (3 / 4 * 2 / 3 * 1 / 2 * 1 / 4) ** 0.25
    reference_recall, table_recall = (1 / 2 * 1 / 2 * 1 / 2 * 1e-5) ** 0.25, 1 / 2
    score = compute_parent("a x y z", example)
    assert score.precision == pytest.approx(precision)
    assert score.recall == pytest.approx(math.sqrt(reference_recall * table_recall))


def test_worst_cases_are_sorted_by_error_count():
    example = Example((("Madrid", "country", "Spain"),), ("Madrid is in Spain.",))
    texts = ["Madrid is in Spain.", "Madrid is in Peru since 1561."]
    summary, worst_cases = measure_faithfulness(texts, [example] * 2, CHECKER)
    assert (summary["entity_coverage"], summary["texts_with_invented_numbers"]) == (75, 50)
    assert [case["text"] for case in worst_cases] == texts[1:]
    assert worst_cases[0]["missing"] == list(example.triples)
    assert worst_cases[0]["invented"] == ["Peru", "1561"]


def test_compare_omissions_pairs_texts_by_graph():
    examples = [Example((("Ann", "likes", "Rome"), ("Ann", "knows", "Carl")))] * 40
    baseline = ["Ann likes Rome and knows Carl."] * 40
    texts = baseline[:20] + ["Ann likes Rome."] * 20
    result = compare_omissions(texts, baseline, examples, CHECKER)["triples_missing"]
    assert result["difference"] == 25
    assert result["p"] < 0.01
    assert compare_omissions(baseline, baseline, examples, CHECKER)["triples_missing"]["p"] == 1

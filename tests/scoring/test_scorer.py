import json
import math

import numpy as np
import pytest
import sacrebleu
from support import parse_json_lines

from grasame_dgl import GrasameError
from grasame_dgl.scoring.scorer import CorpusScorer, compute_corpus_bleu
from grasame_dgl.scoring.tokenizers import tokenize_penn_treebank

METRIC_NAMES = ["bleu", "meteor", "rouge_l", "chrf++"]
HYPOTHESES = ["the cat sat on the mat", "dogs bark at the moon", "it rains"]
REFERENCES = [
    ["the cat sat on the mat"],
    ["dogs howl at the moon", "wolves bark at the moon at night"],
    [
        "it rains in Bergen all year round",
        "rain falls in Bergen every single day",
        "Bergen has rain on most days",
    ],
]


@pytest.mark.parametrize(
    ("system", "protocol"),
    [
        ("webnlg2017_t5_large", "ribeiro"),
        ("webnlg2017_t5_large", "jointgt"),
        ("webnlg2020_amazon", "webnlg2020"),
        ("webnlg2020_amazon", "jointgt"),
    ],
)
def test_published_outputs_reproduce_reference_scores(public_data, java, system, protocol):
    directory = public_data / "scoring" / system
    expected = json.loads((directory / "expected.json").read_text())["protocols"][protocol][
        "scores"
    ]
    hypotheses = (directory / "hypotheses.txt").read_text().splitlines()
    references = parse_json_lines((directory / "references.jsonl").read_text())
    scores = CorpusScorer(hypotheses, references, protocol, list(expected)).compute_scores()
    for name in expected:
        tolerance = 0.1 if name == "meteor" else 0.02
        assert scores[name] == pytest.approx(expected[name]["reproduced"], abs=tolerance), name


def test_bleu_matches_formula_with_uneven_and_blank_references():
    precisions = [13 / 13, 9 / 10, 6 / 7, 4 / 5]
    brevity_penalty = math.exp(1 - (6 + 5 + 6) / 13)
    expected = 100 * brevity_penalty * math.prod(precisions) ** 0.25
    assert compute_corpus_bleu(HYPOTHESES, REFERENCES) == pytest.approx(expected)
    padded_references = [[*texts, "", " "] for texts in REFERENCES]
    assert compute_corpus_bleu(HYPOTHESES, padded_references) == pytest.approx(expected)


def test_bleu_includes_every_hypothesis():
    hypotheses = [HYPOTHESES[0], "a b c d e f", "g h i j k l"]
    assert compute_corpus_bleu(hypotheses, [[HYPOTHESES[0]]] * 3) == pytest.approx(100 / 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((HYPOTHESES[:2], REFERENCES), "2 texts for 3 graphs"),
        ((HYPOTHESES, HYPOTHESES), "list of references"),
        ((["text"], [[" "]]), "at least one reference"),
        ((HYPOTHESES, REFERENCES, "coco"), "Unknown protocol coco"),
        ((HYPOTHESES, REFERENCES, "ribeiro", ["ter"]), "Unknown metric ter"),
    ],
)
def test_invalid_arguments_are_rejected(arguments, message):
    with pytest.raises(GrasameError, match=message):
        CorpusScorer(*arguments)


def test_subset_scores_equal_sacrebleu_on_subset():
    scorer = CorpusScorer(
        HYPOTHESES, [texts[:1] for texts in REFERENCES], metrics=["bleu", "chrf++"]
    )
    scores = scorer.compute_scores([0, 1])
    subset = (HYPOTHESES[:2], [[texts[0] for texts in REFERENCES[:2]]])
    assert scores["bleu"] == pytest.approx(sacrebleu.corpus_bleu(*subset).score)
    assert scores["chrf++"] == pytest.approx(
        sacrebleu.corpus_chrf(*subset, word_order=2, eps_smoothing=True).score
    )


def test_blank_texts_and_separators_keep_java_output_aligned(java):
    hypotheses = ["", "a\u2028b\rc", "x ||| y", "...", "the cat sat on the mat", ""]
    scorer = CorpusScorer(hypotheses, [["the cat sat on the mat"]] * 6, "jointgt")
    assert scorer.compute_scores([4]) == pytest.approx(dict.fromkeys(METRIC_NAMES, 100))
    assert scorer.compute_scores([0, 5]) == pytest.approx(dict.fromkeys(METRIC_NAMES, 0), abs=1e-9)
    assert tokenize_penn_treebank(["", ""]) == ["", ""]


def test_meteor_equals_system_score_of_java_program(java):
    from pycocoevalcap.meteor.meteor import Meteor

    expected, _ = Meteor().compute_score(
        dict(enumerate(REFERENCES)), {index: [text] for index, text in enumerate(HYPOTHESES)}
    )
    scores = CorpusScorer(HYPOTHESES, REFERENCES, "ribeiro", ["meteor"]).compute_scores()
    assert scores["meteor"] == pytest.approx(100 * expected)


@pytest.mark.parametrize(
    ("protocol", "available"),
    [("webnlg2020", {"bleu", "chrf++"}), ("ribeiro", {"bleu", "chrf++"}), ("jointgt", {"chrf++"})],
)
def test_java_metrics_are_reported_unavailable_without_java(monkeypatch, protocol, available):
    monkeypatch.setenv("PATH", "")
    scorer = CorpusScorer(HYPOTHESES, REFERENCES, protocol)
    assert {
        name for name, score in scorer.compute_scores().items() if score is not None
    } == available
    assert set(scorer.unavailable) == set(METRIC_NAMES) - available
    assert all("Java" in reason for reason in scorer.unavailable.values())


def build_noisy_scorer(seed, error_rate):
    rng = np.random.default_rng(seed)
    references = [[f"w{row}x{column}" for column in range(12)] for row in range(80)]
    hypotheses = [
        " ".join("error" if rng.random() < error_rate else word for word in words)
        for words in references
    ]
    return CorpusScorer(hypotheses, [[" ".join(words)] for words in references], metrics=["bleu"])


def test_bootstrap_interval_contains_score():
    scorer = build_noisy_scorer(0, 0.2)
    lower, upper = scorer.compute_intervals()["bleu"]
    assert lower < scorer.compute_scores()["bleu"] < upper < lower + 15


def test_paired_test_detects_lower_error_rate():
    baseline = build_noisy_scorer(0, 0.2)
    result = build_noisy_scorer(1, 0.05).compare_with(baseline)["bleu"]
    assert result["p"] < 0.002
    assert 0 < result["interval"][0] < result["difference"] < result["interval"][1]
    assert baseline.compare_with(baseline)["bleu"]["p"] == 1


def test_paired_test_has_few_false_positives_at_equal_error_rates():
    results = (
        build_noisy_scorer(seed, 0.2).compare_with(build_noisy_scorer(seed + 99, 0.2))
        for seed in range(20)
    )
    assert sum(result["bleu"]["p"] < 0.05 for result in results) <= 3

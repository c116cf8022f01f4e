import pytest

from grasame_dgl.scoring.scorer import CorpusScorer


@pytest.mark.parametrize("variable", ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"])
def test_metrics_run_with_jvm_options_in_the_environment(java, monkeypatch, variable):
    monkeypatch.setenv(variable, "-XX:+UseG1GC -Xms4G -verbose:gc")
    scorer = CorpusScorer(["Oslo is in Norway."], [["Oslo is in Norway."]], "jointgt", ["rouge_l"])
    assert scorer.compute_scores()["rouge_l"] == pytest.approx(100)


def test_meteor_is_unavailable_for_a_text_over_its_limit():
    text = "word " * 2001
    scorer = CorpusScorer([text], [[text]], "ribeiro", ["meteor", "bleu"])
    scores = scorer.compute_scores()
    assert (scores["meteor"], scores["bleu"]) == (None, pytest.approx(100))
    assert "word pairs" in scorer.unavailable["meteor"]

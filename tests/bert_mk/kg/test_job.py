import pytest
from support import TINY_EMBEDDING_SETTINGS

from grasame_dgl import GrasameError, bert_mk
from grasame_dgl.bert_mk import Knowledge
from grasame_dgl.bert_mk.runs import EmbeddingRun


@pytest.mark.parametrize("step_count", [13, 41], ids=["transe", "transformer"])
def test_embed_resumes_exactly(embedding_run, interrupt_and_resume, tmp_path, step_count):
    resumed_run = interrupt_and_resume(
        bert_mk.embed, step_count, out=tmp_path, settings=TINY_EMBEDDING_SETTINGS
    )
    for name in ("embeddings.safetensors", "scores.json", "transe/metrics.jsonl"):
        assert (resumed_run / name).read_bytes() == (embedding_run / name).read_bytes()


def test_embed_exports_vectors_without_test_triples(tmp_path):
    run = bert_mk.embed([("a", "r", "b")], tmp_path, settings=TINY_EMBEDDING_SETTINGS)
    assert EmbeddingRun.open(run).read_scores()["transe"]["mrr"] is None
    assert Knowledge.load(run).vectors["contextual"].isfinite().all()


def test_scores_from_few_test_triples_have_a_warning(tmp_path, caplog):
    bert_mk.embed(out=tmp_path, settings=TINY_EMBEDDING_SETTINGS | {"transe_epochs": 1})
    assert "only 4 test triples" in caplog.text


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_16_bit_precision_is_rejected_with_the_reason(tmp_path, precision):
    with pytest.raises(GrasameError, match=f"needs precision=fp32, not {precision}, because"):
        bert_mk.embed(out=tmp_path, settings={"precision": precision})

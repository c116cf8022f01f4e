import json

import pytest
import torch
from support import TINY_FUSION_SETTINGS

from grasame_dgl import GrasameError, bert_mk
from grasame_dgl.bert_mk import Annotator
from grasame_dgl.bert_mk.runs import TaskRun
from grasame_dgl.bert_mk.text.data.readers import open_documents
from grasame_dgl.bert_mk.text.tasks.base import DocumentLogits
from grasame_dgl.bert_mk.text.tasks.sentence_relations import SentenceDecoder


@pytest.mark.parametrize(
    ("threshold", "label", "probability"), [(0.2, "1", 0.25), (0.3, "0", 0.75)]
)
def test_decoder_predicts_a_relation_only_above_the_threshold(threshold, label, probability):
    (sentence,) = open_documents(["@a$ and @b$"], "sentences").read()
    output = DocumentLogits(sentence, [], torch.tensor([[0.75, 0.25]]).log())
    (relation,) = (
        SentenceDecoder(["0", "1"], ["0"], torch.tensor(threshold)).decode_logits(output).relations
    )
    assert (relation.type, relation.probability) == (label, pytest.approx(probability))


def test_evaluate_rejects_labels_spelled_differently_from_training(task_runs):
    with pytest.raises(GrasameError, match=r"such as 1\.0.*only 0, 1"):
        bert_mk.evaluate([{"text": "@a$ and @b$", "label": "1.0"}], task_runs["sentences"])


def test_predicting_only_a_prefixed_negative_label_scores_zero(tmp_path):
    records = [{"text": "@DRUG$ and @DRUG$", "label": "DDI-false"}] * 7
    records.append({"text": "@DRUG$ and @DRUG$", "label": "DDI-int"})
    settings = TINY_FUSION_SETTINGS | {"threshold": 0.99}
    run = bert_mk.train({"train": records, "dev": records}, out=tmp_path, settings=settings)
    assert TaskRun.open(run).manifest.progress.best_score == 0
    report = bert_mk.evaluate(records, run)
    assert (report["f1"], report["negative_labels"]) == (0, ["DDI-false"])
    assert bert_mk.evaluate(records, run, settings={"negative_labels": ""})["f1"] == 87.5

    # Release 0.3.0 did not recognize the label: its predictions stay, and their score is corrected.
    config, manifest = run / "config.yaml", run / "run.json"
    config.write_text(config.read_text().replace("negative_labels:\n- DDI-false\n", ""))
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 3}))
    assert Annotator.load(run).pipeline.decoder.negative_labels == []
    assert bert_mk.evaluate(records, run)["negative_labels"] == ["DDI-false"]


def test_training_rejects_a_null_label_by_its_line(tmp_path):
    labels = [1, 0, None, 1]
    lines = [json.dumps({"text": "@a$ and @b$", "label": label}) for label in labels]
    (tmp_path / "train.jsonl").write_text("\n".join(lines))
    (tmp_path / "dev.jsonl").write_text(lines[0])
    with pytest.raises(GrasameError, match="Sentence '3' has 0 labels"):
        bert_mk.train(tmp_path, out=tmp_path / "run", settings=TINY_FUSION_SETTINGS)

import pytest
from safetensors.torch import load_file
from support import TINY_FUSION_SETTINGS, read_losses, read_run_artifacts

from grasame_dgl import GrasameError, bert_mk
from grasame_dgl.bert_mk import Annotator
from grasame_dgl.bert_mk.runs import TaskRun
from grasame_dgl.bert_mk.text.data.readers import open_documents


@pytest.mark.parametrize("job", [bert_mk.pretrain, bert_mk.train])
def test_text_job_resumes_exactly(embedding_run, interrupt_and_resume, tmp_path, job):
    arguments = {"knowledge": embedding_run, "settings": TINY_FUSION_SETTINGS | {"epochs": 2}}
    expected = read_run_artifacts(job(out=tmp_path / "uninterrupted", **arguments))
    resumed_run = interrupt_and_resume(job, 4, out=tmp_path / "resumed", **arguments)
    assert read_run_artifacts(resumed_run) == expected


def test_pretraining_trains_only_fusion_and_initializes_fine_tuning(embedding_run, tmp_path):
    settings = TINY_FUSION_SETTINGS | {"epochs": 8}
    pretrained = bert_mk.pretrain("demo", embedding_run, tmp_path / "a", settings=settings)
    assert sum(read_losses(pretrained)[-3:]) < sum(read_losses(pretrained)[:3])
    weights = load_file(pretrained / "model.safetensors")
    assert not any(key.startswith("encoder.bert.") for key in weights)
    corpus = open_documents("demo")
    holdout = {each.compute_fingerprint() for each in corpus.read("dev") + corpus.read("test")}
    assert holdout.isdisjoint((pretrained / "trained_texts.txt").read_text().split())

    settings = {"epochs": 1, "fusion_lr": 1e-30}
    fine_tuned = bert_mk.train("demo", pretrained, tmp_path / "b", settings=settings)
    key = "encoder.fusions.1.to_text.weight"
    assert weights[key].any()
    assert load_file(fine_tuned / "model.safetensors")[key].equal(weights[key])
    with pytest.raises(GrasameError, match=r"vectors=contextual \(not transe\)"):
        bert_mk.train("demo", pretrained, tmp_path / "c", settings={"vectors": "transe"})


@pytest.mark.parametrize(
    ("task", "metric"), [("typing", "accuracy"), ("sentences", "f1"), ("documents", "f1")]
)
def test_loaded_run_reproduces_its_best_dev_score(task_runs, task, metric):
    report = bert_mk.evaluate("demo", task_runs[task], "dev")
    best_score = TaskRun.open(task_runs[task]).manifest.progress.best_score
    assert report[metric] == pytest.approx(best_score)
    assert report[metric] >= 75
    assert report["texts_trained_on"] == 0
    train_report = bert_mk.evaluate("demo", task_runs[task], "train")
    assert train_report["texts_trained_on"] == train_report["count"] >= 24


@pytest.mark.parametrize("task", ["sentences", "documents"])
def test_threshold_is_tuned_on_dev_unless_set(tmp_path, task):
    tuned_run, fixed_run = (
        bert_mk.train(
            out=tmp_path / value, task=task, settings=TINY_FUSION_SETTINGS | {"threshold": value}
        )
        for value in ("auto", "0.75")
    )
    assert Annotator.load(fixed_run).pipeline.model.threshold.item() == 0.75
    tuned_f1, fixed_f1 = (
        bert_mk.evaluate("demo", run, "dev")["f1"] for run in (tuned_run, fixed_run)
    )
    assert tuned_f1 > fixed_f1

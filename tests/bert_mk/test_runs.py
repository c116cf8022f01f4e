"""Run directories written by earlier releases, and incomplete or mismatched ones."""

import shutil

import pytest
from support import FIXTURES, read_losses

from grasame_dgl import GraphToText, GrasameError, bert_mk
from grasame_dgl.bert_mk import Annotator, Knowledge
from grasame_dgl.bert_mk.runs import EmbeddingRun, TaskRun
from grasame_dgl.bert_mk.text.data.readers import open_documents


@pytest.mark.parametrize(
    ("version", "task"),
    [(2, "sentences"), (2, "documents"), (2, "typing"), (3, "documents"), (3, "typing")],
)
def test_stored_run_reproduces_its_dev_predictions(monkeypatch, version, task):
    monkeypatch.chdir(FIXTURES / f"format-{version}")
    key = "mentions" if task == "typing" else "relations"
    records = TaskRun.open(task).read_records("outputs/dev.jsonl")
    documents = Annotator.load(task).predict(open_documents("demo", task).read("dev"))
    expected = [annotation for record in records for annotation in record[key]]
    predicted = [annotation for document in documents for annotation in document.to_record()[key]]
    assert expected
    assert predicted == [pytest.approx(annotation, abs=1e-4) for annotation in expected]


def test_format_2_run_keeps_the_behavior_of_its_release():
    settings = TaskRun.open(FIXTURES / "format-2/documents").settings
    assert (settings.threshold, settings.projection_pace, settings.evidence) == ("auto", 1, False)


def test_format_3_run_keeps_the_behavior_of_its_release():
    settings = TaskRun.open(FIXTURES / "format-3/documents").settings
    assert (settings.name_case, settings.variant_ids, settings.infer_titles) == (
        "ignore",
        False,
        False,
    )


def test_format_2_embedding_loads_with_empty_tails():
    run = EmbeddingRun.open(FIXTURES / "format-2/embedding")
    knowledge, entity_count = Knowledge.load(run.name), run.read_scores()["entities"]
    assert {name: vectors.shape for name, vectors in knowledge.vectors.items()} == {
        "transe": (entity_count, run.settings.width),
        "contextual": (entity_count, run.settings.width),
    }
    assert knowledge.tails.shape == (len(knowledge.ids), 0)


@pytest.mark.parametrize("command", ["embed", "pretrain", "train"])
def test_run_interrupted_under_0_3_0_resumes_to_the_uninterrupted_losses(tmp_path, command):
    # These runs were stopped by SIGINT. Their absolute paths were replaced by a placeholder.
    source = FIXTURES / "format-3" / "interrupted-bert-mk" / command
    run_directory = shutil.copytree(source, tmp_path / "resumed")
    config = run_directory / "config.yaml"
    config.write_text(config.read_text().replace("FIXTURES", str(FIXTURES.resolve())))
    job = getattr(bert_mk, command)
    expected_losses = read_losses(job(out=tmp_path / "uninterrupted", config=config))
    stored_losses = read_losses(run_directory)
    assert 0 < len(stored_losses) < len(expected_losses)
    losses = read_losses(job(out=run_directory, resume=True))
    assert losses[: len(stored_losses)] == stored_losses
    assert losses == pytest.approx(expected_losses, rel=2e-5)


@pytest.mark.parametrize("file_name", ["mentions.jsonl", "pairs.jsonl", "word_model.safetensors"])
def test_load_rejects_run_with_missing_file(task_runs, tmp_path, file_name):
    run_directory = shutil.copytree(task_runs["documents"], tmp_path / "copy")
    (run_directory / file_name).unlink()
    with pytest.raises(GrasameError, match=f"missing.*{file_name}"):
        Annotator.load(run_directory)


@pytest.mark.parametrize("file_name", ["mentions.jsonl", "pairs.jsonl"])
@pytest.mark.parametrize(("extra_bytes", "message"), [(0, "has 3 lines"), (5, "is incomplete")])
def test_load_rejects_truncated_file(task_runs, tmp_path, file_name, extra_bytes, message):
    path = shutil.copytree(task_runs["documents"], tmp_path / "copy") / file_name
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[:3]) + lines[3][:extra_bytes])
    with pytest.raises(GrasameError, match=f"{file_name}' {message}"):
        Annotator.load(path.parent)


def test_knowledge_rejects_entities_that_do_not_match_the_vectors(embedding_run, tmp_path):
    entities = shutil.copytree(embedding_run, tmp_path / "copy") / "entities.jsonl"
    entities.write_text("".join(entities.read_text().splitlines(keepends=True)[:3]))
    with pytest.raises(GrasameError, match=r"3 lines of entities\.jsonl"):
        Knowledge.load(entities.parent)


def test_run_of_wrong_kind_is_rejected_with_both_kinds(embedding_run, tmp_path):
    with pytest.raises(GrasameError, match=r"'embedding'.*'graph-to-text'"):
        GraphToText.load(embedding_run)
    with pytest.raises(GrasameError, match=r"'graph-to-text'.*bert-mk embed"):
        bert_mk.train(knowledge=FIXTURES / "format-1/run", out=tmp_path)

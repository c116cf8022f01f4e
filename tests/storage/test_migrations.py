import json
import shutil

import pytest
import torch
import yaml
from safetensors.torch import load_file
from support import FIXTURES, TINY_T5, read_losses
from torch.testing import assert_close

from grasame_dgl import GraphToText, train
from grasame_dgl.graph_to_text.job import resolve_settings
from grasame_dgl.graph_to_text.run import GraphToTextRun
from grasame_dgl.storage.migrations import (
    FORMAT_VERSION,
    MIGRATIONS,
    Migration,
    get_added_settings,
    migrate_embeddings,
)

FORMAT_3_RUNS = FIXTURES / "format-3/graph-to-text"
"""Written by release 0.3.0: one run stopped by SIGINT at step 7 of 12, and the same run whole."""


def test_every_format_version_has_one_migration():
    assert sorted(MIGRATIONS) == list(range(2, FORMAT_VERSION + 1))


@pytest.mark.parametrize(
    "path",
    [FIXTURES / "format-1/run", FORMAT_3_RUNS / "interrupted", FORMAT_3_RUNS / "uninterrupted"],
    ids=lambda path: path.name,
)
def test_stored_run_generates_its_stored_texts(monkeypatch, path):
    monkeypatch.chdir(path.parent)  # The base model's path is relative to this directory.
    records = GraphToTextRun.open(path).read_records("outputs/dev.jsonl")
    expected_texts = [record["text"] for record in records]
    assert len(set(expected_texts)) > 1
    assert GraphToText.load(path, verify=False).generate(records) == expected_texts


@pytest.mark.parametrize("config", [None, FIXTURES / "format-1/run/config.yaml"])
def test_format_1_run_resumes_with_its_original_optimizer_and_softmax(config):
    settings = resolve_settings(config, {}, GraphToTextRun.open(FIXTURES / "format-1/run"))
    assert (settings.lora_optimiser, settings.sampled_softmax) == ("adamw", False)


def test_run_interrupted_in_format_3_resumes_to_uninterrupted_weights(tmp_path):
    run_directory = shutil.copytree(FORMAT_3_RUNS / "interrupted", tmp_path / "run")
    config = run_directory / "config.yaml"
    config.write_text(yaml.safe_dump(yaml.safe_load(config.read_text()) | {"model": str(TINY_T5)}))
    train(out=run_directory, resume=True)
    expected_directory = FORMAT_3_RUNS / "uninterrupted"
    # The tolerances allow for rounding differences between CPUs.
    assert read_losses(run_directory) == pytest.approx(read_losses(expected_directory), rel=1e-5)
    assert_close(
        load_file(run_directory / "model.safetensors"),
        load_file(expected_directory / "model.safetensors"),
        rtol=0,
        atol=1e-4,
    )


def test_new_migration_supplies_setting_to_earlier_runs(tmp_path, monkeypatch):
    run_directory = shutil.copytree(FORMAT_3_RUNS / "uninterrupted", tmp_path / "run")
    config = run_directory / "config.yaml"
    config.write_text(config.read_text().replace("beams: 3\n", ""))
    migration = Migration(added_settings={"graph-to-text": {"beams": 7}})
    monkeypatch.setitem(MIGRATIONS, FORMAT_VERSION + 1, migration)
    assert GraphToTextRun.open(run_directory).settings.beams == 7
    assert json.loads((run_directory / "run.json").read_text())["format_version"] == 3


@pytest.mark.parametrize(("task", "threshold"), [("sentences", 0.5), ("documents", "auto")])
def test_format_2_threshold_depends_on_task(task, threshold):
    assert get_added_settings("task", 2, {"task": task})["threshold"] == threshold


def test_tails_are_added_only_to_format_2_embeddings():
    tensors = {"transe": torch.zeros(5, 8)}
    assert migrate_embeddings(tensors, 2, entity_count=5)["tails"].shape == (5, 0)
    assert "tails" not in migrate_embeddings(tensors, 3, entity_count=5)


@pytest.mark.parametrize(
    ("format_version", "stored_init", "expected_init"),
    [
        (3, "built-in", "built-in-webnlg"),
        (3, "runs/built-in", "runs/built-in"),
        (3, None, None),
        (4, "built-in", "built-in"),
    ],
)
def test_built_in_init_before_format_4_is_the_webnlg_model(
    tmp_path, format_version, stored_init, expected_init
):
    run_directory = shutil.copytree(FORMAT_3_RUNS / "interrupted", tmp_path / "run")
    config, manifest = run_directory / "config.yaml", run_directory / "run.json"
    values = yaml.safe_load(config.read_text()) | {"init": stored_init}
    if format_version == 4:
        values |= {"linearization": "words", "replay": 1.0}
    config.write_text(yaml.safe_dump(values))
    manifest.write_text(
        json.dumps(json.loads(manifest.read_text()) | {"format_version": format_version})
    )
    settings = GraphToTextRun.open(run_directory).settings
    assert (settings.init, settings.linearization) == (expected_init, "words")

"""Training that starts in another directory or with incomplete environment variables."""

import shutil
import signal

import pytest
import yaml
from support import TINY_SETTINGS, AfterStepsObserver

import grasame_dgl
from grasame_dgl import GrasameError
from grasame_dgl.graph_to_text.job import resolve_settings
from grasame_dgl.graph_to_text.run import GraphToTextRun
from grasame_dgl.training.signals import TrainingInterruptedError


def test_run_with_relative_init_resumes_from_another_directory(tiny_run, tmp_path, monkeypatch):
    init_directory, run_directory = shutil.copytree(tiny_run, tmp_path / "first"), tmp_path / "run"
    monkeypatch.chdir(tmp_path)
    settings = TINY_SETTINGS | {"init": "first", "max_train_graphs": 12, "max_dev_graphs": 1}
    observer = AfterStepsObserver(1, lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(TrainingInterruptedError):
        grasame_dgl.train(out=run_directory, settings=settings, observer=observer)
    monkeypatch.chdir(init_directory)
    run = GraphToTextRun.open(run_directory)
    assert resolve_settings(None, {"init": "first"}, run).init == str(init_directory)
    assert GraphToTextRun.open(grasame_dgl.train(out=run_directory, resume=True)).manifest.finished

    # Version 0.3 stored the path as it was typed.
    config_path = run_directory / "config.yaml"
    config_path.write_text(
        yaml.safe_dump(yaml.safe_load(config_path.read_text()) | {"init": "first"})
    )
    run = GraphToTextRun.open(run_directory)
    assert resolve_settings(None, {"init": str(init_directory)}, run).init == str(init_directory)
    with pytest.raises(GrasameError, match="was trained with init=first"):
        resolve_settings(None, {"init": str(tiny_run)}, run)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"WORLD_SIZE": "2"}, "RANK, MASTER_ADDR, MASTER_PORT"),
        ({"WORLD_SIZE": "2", "RANK": "2"}, "RANK, MASTER_ADDR, MASTER_PORT"),
        ({"WORLD_SIZE": "two", "RANK": "0"}, "WORLD_SIZE, MASTER_ADDR, MASTER_PORT"),
    ],
)
def test_incomplete_torchrun_variables_are_named(tmp_path, monkeypatch, variables, expected):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(GrasameError, match=f"missing or invalid: {expected}"):
        grasame_dgl.train(out=tmp_path, settings=TINY_SETTINGS)

"""Tests of the training engine on a linear regression task, which needs no language model."""

import signal

import pytest
import torch
from safetensors.torch import load_file
from support import AfterStepsObserver, read_run_artifacts
from torch import nn

from grasame_dgl.observer import NULL_OBSERVER
from grasame_dgl.storage.manifest import Manifest
from grasame_dgl.storage.run_directory import RunDirectory
from grasame_dgl.training.context import open_run_context
from grasame_dgl.training.job import PreparedTask, train_task
from grasame_dgl.training.settings import TrainerSettings
from grasame_dgl.training.signals import TrainingInterruptedError
from grasame_dgl.training.task import ParameterGroup, ValidationResult


class RegressionRun(RunDirectory):
    kind, command = "regression", "train"
    manifest_type, settings_type = Manifest, TrainerSettings


class RegressionTask:
    """Draws new samples, and more of them, in every epoch."""

    score_name, unit, steps_per_epoch = "dev_score", "sample", 3

    def __init__(self, dev_scores=()):
        torch.manual_seed(0)
        self.model = nn.Linear(1, 1)
        self.dev_scores, self.validated_biases = iter(dev_scores), []

    def get_parameter_groups(self):
        return [ParameterGroup(list(self.model.parameters()), 0.1)]

    def build_steps(self, epoch, rng):
        return list(rng.normal(size=(3, 2 + epoch, 1)))

    def count_units(self, step):
        return len(step)

    def prepare_batch(self, step):
        return torch.from_numpy(step).float()

    def backpropagate(self, batch):
        loss = (self.model(batch) - 2 * batch).square().mean()
        loss.backward()
        yield loss.detach()

    def validate(self):
        self.validated_biases.append(self.model.bias.item())
        return ValidationResult(next(self.dev_scores, 0))


def train_regression(directory, task, observer=NULL_OBSERVER, epochs_per_validation=1, **settings):
    manifest = Manifest(
        kind="regression",
        datasets=[],
        data_fingerprint="",
        trainable_parameters=2,
        hardware="",
        versions={},
    )
    prepared = PreparedTask(
        task,
        TrainerSettings(**settings),
        manifest,
        export_outputs=lambda _: "",
        epochs_per_validation=epochs_per_validation,
    )
    with open_run_context(RegressionRun, directory, True, observer) as context:
        train_task(prepared, context)
    return RegressionRun.open(directory)


def test_early_stopping_keeps_weights_of_best_epoch(tmp_path):
    task = RegressionTask(dev_scores=[10, 30, 20, 25, 99])
    progress = train_regression(tmp_path, task, epochs=9, patience=2).manifest.progress
    assert (progress.epoch, progress.best_epoch) == (4, 2)
    assert load_file(tmp_path / "model.safetensors")["bias"].item() == task.validated_biases[1]


def test_tied_score_keeps_later_epoch_without_resetting_early_stopping(tmp_path):
    progress = train_regression(tmp_path, RegressionTask(), epochs=9, patience=2).manifest.progress
    assert (progress.epoch, progress.best_epoch) == (3, 3)


def test_validation_interval_always_includes_last_epoch(tmp_path):
    run = train_regression(tmp_path, RegressionTask(), epochs=5, epochs_per_validation=3)
    records = run.read_records("metrics.jsonl")
    assert [record["step"] for record in records if "dev_score" in record] == [6, 15]


def test_resume_is_exact_when_samples_differ_between_epochs(tmp_path):
    train_regression(tmp_path / "expected", RegressionTask(), epochs=3)
    observer = AfterStepsObserver(4, lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(TrainingInterruptedError):
        train_regression(tmp_path / "resumed", RegressionTask(), observer, epochs=3)
    run = train_regression(tmp_path / "resumed", RegressionTask(), epochs=3)
    assert read_run_artifacts(run.name) == read_run_artifacts(tmp_path / "expected")
    assert run.manifest.progress.pairs == 3 * (2 + 3 + 4)


def test_trainer_rejects_epoch_with_unexpected_step_count(tmp_path):
    task = RegressionTask()
    task.steps_per_epoch = 4
    with pytest.raises(ValueError, match=r"3 steps .* steps_per_epoch=4"):
        train_regression(tmp_path, task, epochs=1)

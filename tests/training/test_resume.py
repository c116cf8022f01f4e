import errno
import os
import signal

import filelock
import pytest
import torch
from safetensors.torch import load_file
from support import TINY_SETTINGS, AfterStepsObserver, read_losses, read_run_artifacts

from grasame_dgl import GrasameError, open_corpus, train
from grasame_dgl.graph_to_text.run import GraphToTextRun
from grasame_dgl.graph_to_text.task import GraphToTextTask
from grasame_dgl.training.signals import TrainingInterruptedError

SETTINGS = TINY_SETTINGS | {
    "epochs": 3,
    "dropout": 0.1,
    "max_train_graphs": 16,
    "max_target_tokens": 80,
}
STEPS_PER_EPOCH = 4


def train_until_signal(run_directory, step_count=2, signal_number=signal.SIGINT):
    observer = AfterStepsObserver(step_count, lambda: signal.raise_signal(signal_number))
    with pytest.raises(TrainingInterruptedError, match="--resume") as error:
        train("demo", run_directory, settings=SETTINGS, observer=observer)
    assert error.value.exit_code == 128 + signal_number
    return run_directory


@pytest.fixture(scope="module")
def expected_artifacts(tmp_path_factory):
    run_directory = train(out=tmp_path_factory.mktemp("uninterrupted"), settings=SETTINGS)
    assert len(read_losses(run_directory)) == 3 * STEPS_PER_EPOCH
    return read_run_artifacts(run_directory)


@pytest.mark.parametrize(
    ("step_count", "signal_number", "expected_step_count"),
    [
        # A signal between two steps is handled after the next step, or before validation.
        (1, signal.SIGINT, 2),
        (3, signal.SIGTERM, 4),
        (4, signal.SIGINT, 4),
        (6, signal.SIGTERM, 7),
        (12, signal.SIGINT, 12),
    ],
)
def test_resume_after_signal_matches_uninterrupted_run(
    tmp_path, expected_artifacts, step_count, signal_number, expected_step_count
):
    train_until_signal(tmp_path, step_count, signal_number)
    assert len(read_losses(tmp_path)) == expected_step_count
    assert read_run_artifacts(train(out=tmp_path, resume=True)) == expected_artifacts


@pytest.mark.parametrize("step_count", [2, 6])
def test_resume_after_crash_matches_uninterrupted_run(tmp_path, expected_artifacts, step_count):
    observer = AfterStepsObserver(step_count, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        train(out=tmp_path, settings=SETTINGS, observer=observer)
    assert (tmp_path / "resume/state.safetensors").exists() == (step_count > STEPS_PER_EPOCH)
    train("demo", tmp_path, settings=SETTINGS, resume=True)
    assert read_run_artifacts(tmp_path) == expected_artifacts


def test_resume_rejects_changed_setting_or_dataset(tmp_path):
    expected_losses = read_losses(train_until_signal(tmp_path))
    with pytest.raises(GrasameError, match=r"lora_lr=0.003 \(not 0.1\)"):
        train(out=tmp_path, settings={"lora_lr": 0.1}, resume=True)
    with pytest.raises(GrasameError, match=r"dataset .* differs .*\(demo\)"):
        train(open_corpus("demo").read("train"), tmp_path, resume=True)
    assert read_losses(tmp_path) == expected_losses


def test_train_does_not_overwrite_finished_run(tiny_run):
    expected = read_run_artifacts(tiny_run)
    with pytest.raises(GrasameError, match="already contains a run"):
        train(out=tiny_run, settings=TINY_SETTINGS)
    assert read_run_artifacts(train(out=tiny_run, resume=True)) == expected


@pytest.mark.parametrize("resume", [False, True])
@pytest.mark.parametrize("name", ["config.yaml", "resume/notes.txt"])
def test_train_rejects_directory_with_unrelated_file(tmp_path, name, resume):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("user data")
    with pytest.raises(GrasameError, match="not empty"):
        train("demo", tmp_path, settings=TINY_SETTINGS, resume=resume)
    assert (tmp_path / name).read_text() == "user data"


def test_resume_rejects_locked_run(tmp_path):
    expected_losses = read_losses(train_until_signal(tmp_path))
    with (
        filelock.FileLock(tmp_path / ".lock"),
        pytest.raises(GrasameError, match="Another process"),
    ):
        train(out=tmp_path, resume=True)
    assert read_losses(tmp_path) == expected_losses


def inject_full_disk(monkeypatch):
    def fail_fsync(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fail_fsync)


def inject_nan_loss(monkeypatch):
    backpropagate = GraphToTextTask.backpropagate
    monkeypatch.setattr(
        GraphToTextTask,
        "backpropagate",
        lambda task, batch: (loss * torch.nan for loss in backpropagate(task, batch)),
    )


def inject_out_of_memory(monkeypatch):
    monkeypatch.setattr(GraphToTextTask, "backpropagate", lambda *_: [torch.empty(2**58)])


@pytest.mark.parametrize(
    ("inject_fault", "message"),
    [
        (inject_full_disk, "No space left.*Free"),
        (inject_nan_loss, "NaN.*step 7.*lower learning"),
        (inject_out_of_memory, "Out of memory.*--resume"),
    ],
)
def test_fault_reports_remedy_and_keeps_checkpoint(
    tmp_path, expected_artifacts, inject_fault, message
):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(GrasameError, match=message):
        observer = AfterStepsObserver(6, lambda: inject_fault(patch))
        train(out=tmp_path, settings=SETTINGS, observer=observer)
    assert not list(tmp_path.rglob("*.partial"))
    assert GraphToTextRun.open(tmp_path).manifest.progress.best_epoch == 1
    weights = load_file(tmp_path / "model.safetensors")
    assert all(tensor.isfinite().all() for tensor in weights.values())
    assert read_run_artifacts(train(out=tmp_path, resume=True)) == expected_artifacts

import signal

import pytest
from support import TINY_EMBEDDING_SETTINGS, TINY_FUSION_SETTINGS, AfterStepsObserver

from grasame_dgl import bert_mk
from grasame_dgl.training.signals import TrainingInterruptedError


@pytest.fixture(scope="session")
def embedding_run(tmp_path_factory):
    return bert_mk.embed(out=tmp_path_factory.mktemp("kg"), settings=TINY_EMBEDDING_SETTINGS)


@pytest.fixture(scope="session")
def task_runs(tmp_path_factory, embedding_run):
    """A run directory for each task, trained long enough to fit the example data."""
    epochs_by_task = {"typing": 30, "sentences": 40, "documents": 25}
    return {
        task: bert_mk.train(
            knowledge=embedding_run,
            out=tmp_path_factory.mktemp(task),
            task=task,
            settings=TINY_FUSION_SETTINGS | {"epochs": epochs, "lr": 2e-3, "fusion_lr": 2e-3},
        )
        for task, epochs in epochs_by_task.items()
    }


@pytest.fixture
def interrupt_and_resume():
    def run_job(job, step_count, **arguments):
        observer = AfterStepsObserver(step_count, lambda: signal.raise_signal(signal.SIGINT))
        with pytest.raises(TrainingInterruptedError):
            job(**arguments, observer=observer)
        return job(out=arguments["out"], resume=True)

    return run_job

import logging
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from checker_support import ScriptedChecker
from click.testing import CliRunner
from hypothesis import settings
from support import TINY_SETTINGS, TINY_T5

import grasame_dgl
from grasame_dgl.fact_checking.settings import CheckerRun, CheckerSettings
from grasame_dgl.fact_checking.verifier import Verifier
from grasame_dgl.graph.vocabulary import Vocabulary
from grasame_dgl.observer import logger

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("No CUDA device is available")


@pytest.fixture(autouse=True)
def _reset_logger():
    """Undo the command line's logging configuration after each test."""
    yield
    logger.handlers, logger.propagate = [], True
    logger.setLevel(logging.NOTSET)


@pytest.fixture(scope="session")
def public_data():
    root = os.environ.get("GRASAME_DATA")
    if not root or not Path(root, "webnlg").is_dir():
        pytest.skip("GRASAME_DATA is not set to a directory containing the public datasets")
    return Path(root).resolve()


@pytest.fixture(scope="session")
def java():
    if not shutil.which("java"):
        pytest.skip("Java is not installed")


@pytest.fixture(scope="session")
def t5_vocabulary():
    return Vocabulary.load("google-t5/t5-small")


@pytest.fixture(scope="session")
def tiny_vocabulary():
    return Vocabulary.load(str(TINY_T5))


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    """The run directory of the tiny T5, trained for three epochs on the demo corpus."""
    overrides = {"epochs": 3, "max_train_graphs": None, "lora_lr": 0.02, "gnn_lr": 0.01}
    run_directory = tmp_path_factory.mktemp("tiny") / "run"
    return grasame_dgl.train(out=run_directory, settings=TINY_SETTINGS | overrides)


@pytest.fixture(scope="session")
def small_model(tmp_path_factory):
    """Pretrained T5-small, trained just long enough to generate sentences."""
    overrides = {"epochs": 2, "batch_size": 12, "max_dev_graphs": 2, "precision": "fp32"}
    run_directory = tmp_path_factory.mktemp("small") / "run"
    grasame_dgl.train(out=run_directory, settings=overrides)
    return grasame_dgl.GraphToText.load(run_directory, verify=False)


@pytest.fixture
def run_cli(tmp_path, monkeypatch):
    """A function that runs a command in this process, in an empty working directory."""
    from grasame_dgl.cli.main import main

    monkeypatch.chdir(tmp_path)

    def run_command(*arguments, expect_success=True):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert (result.exit_code == 0) == expect_success, result.output
        return result

    return run_command


@pytest.fixture
def scripted_checker(monkeypatch):
    """Replaces the learned checker, so that `Verifier` needs neither weights nor torch."""
    checker = ScriptedChecker()
    run = SimpleNamespace(settings=CheckerSettings())
    monkeypatch.setattr(CheckerRun, "open", lambda _: run)
    monkeypatch.setattr(Verifier, "_predict_passages", checker.predict_passages)
    return checker


@pytest.fixture
def write_and_read(tmp_path):
    """A function that writes a data file and returns its examples."""

    def write_and_read_file(name, content, **selection):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return grasame_dgl.open_corpus(tmp_path / name, grasame_dgl.Selection(**selection)).read()

    return write_and_read_file

"""Installs the package with pip into an empty environment, and uses it outside the checkout.

GRASAME_INSTALL_TARGET is a wheel, a directory or a git URL, and GRASAME_INSTALL_PYTHON is the
interpreter to install it for. `make wheel` sets both.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

TINY_T5 = Path(__file__).resolve().parents[1] / "fixtures/format-1/base"
TINY_BERT = TINY_T5.parents[1] / "format-2/base"
TINY_SETTINGS = ["--set", f"model={TINY_T5}", "--set", "max_train_graphs=8", "--set", "epochs=1"]
PRINT_DGL_PATH = "from grasame_dgl.graph.dgl_import import dgl; print(dgl.__file__)"

pytestmark = [
    pytest.mark.integration,
    pytest.mark.skipif(
        "GRASAME_INSTALL_TARGET" not in os.environ, reason="GRASAME_INSTALL_TARGET is not set"
    ),
]


@pytest.fixture(scope="module")
def work_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("installation")
    python = os.environ.get("GRASAME_INSTALL_PYTHON", sys.executable)
    subprocess.run([python, "-m", "venv", directory / "venv"], check=True)
    pip_install = [directory / "venv/bin/pip", "install", "--quiet", "--no-compile"]
    subprocess.run([*pip_install, os.environ["GRASAME_INSTALL_TARGET"]], check=True)
    return directory


def run_program(directory, program, *arguments, **variables):
    excluded = ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE")
    environment = {key: value for key, value in os.environ.items() if key not in excluded}
    result = subprocess.run(
        [directory / "venv/bin" / program, *arguments],
        cwd=directory,
        env=environment | variables,
        capture_output=True,
        text=True,
    )
    unexpected = [line for line in result.stderr.splitlines() if not line.startswith("Warning: ")]
    assert (result.returncode, unexpected) == (0, [])
    return result.stdout.strip()


def run_command(directory, command, *arguments):
    return run_program(directory, "grasame-dgl", *command.split(), *arguments, "--quiet")


def test_generate_uses_built_in_model(work_directory):
    text = run_command(work_directory, "generate --triple Madrid|country|Spain")
    assert "Madrid" in text and "Spain" in text


def test_train_writes_report(work_directory):
    run_directory = run_command(work_directory, "train frozen", *TINY_SETTINGS)
    assert (work_directory / run_directory / "report.html").exists()


def test_draw_graph_writes_page(work_directory):
    page = run_command(work_directory, "draw-graph --triple Madrid|in|Spain -o a.html")
    assert "Madrid" in (work_directory / page).read_text()


def test_smoke_suite_runs_every_row(work_directory):
    command = "benchmark graph --data demo --scale smoke --metrics bleu"
    table = run_command(work_directory, command, *TINY_SETTINGS)
    assert "BLEU" in table and "not run" not in table


def test_embed_reports_both_models(work_directory):
    scores = json.loads(run_command(work_directory, "bert-mk embed --set epochs=1 --json"))
    for model in ("transe", "contextual"):
        assert scores[model]["hits@1"] <= scores[model]["mrr"] <= 1


def test_text_task_records_version_of_bundled_dgl(work_directory):
    knowledge = TINY_BERT.with_name("embedding")
    command = f"bert-mk pretrain --knowledge {knowledge} --set model={TINY_BERT} --set epochs=1"
    manifest_path = work_directory / run_command(work_directory, command) / "run.json"
    assert json.loads(manifest_path.read_text())["versions"]["dgl"].startswith("2.")


def test_bundled_dgl_has_license_and_yields_to_installed_dgl(work_directory):
    bundle = Path(run_program(work_directory, "python", "-c", PRINT_DGL_PATH)).parents[1]
    assert bundle.name == "bundled-dgl"
    assert "Apache License" in (bundle / "LICENSE.txt").read_text()
    assert not (bundle.parents[1] / "dgl").exists()

    user_site = work_directory / "user-site"
    user_site.mkdir()
    (user_site / "dgl").symlink_to(bundle / "dgl")
    path = run_program(work_directory, "python", "-c", PRINT_DGL_PATH, PYTHONPATH=str(user_site))
    assert Path(path).is_relative_to(user_site)

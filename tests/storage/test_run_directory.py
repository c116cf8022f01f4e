import json
import shutil
import subprocess
import sys

import pytest
from safetensors.torch import load_file, save_file
from support import FIXTURES, GRAPHS, TINY_SETTINGS, TINY_T5

from grasame_dgl import GraphToText, GrasameError, train


def test_load_downloads_run_from_hub(tiny_run, monkeypatch):
    downloads = []

    def download_file(repository, name):
        downloads.append((repository, name))
        return str(tiny_run / name)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download_file)
    texts = GraphToText.load("owner/model", verify=False).generate(GRAPHS[:1])
    assert texts == GraphToText.load(tiny_run, verify=False).generate(GRAPHS[:1])
    assert ("owner/model", "model.safetensors") in downloads


@pytest.mark.parametrize(
    ("name", "edit_text", "message"),
    [
        ("run.json", lambda text: json.dumps({"format_version": 99}), "version 99.*Upgrade"),
        ("run.json", lambda text: text[:50], "corrupt"),
        ("run.json", lambda text: text.replace('"kind": "graph-to-text",', ""), "corrupt"),
        ("run.json", lambda text: text.replace('"finished": true,', ""), "keys: finished"),
        ("config.yaml", lambda text: text.replace("edges: both\n", ""), "keys: edges"),
        ("config.yaml", lambda text: text.replace("complete: false\n", ""), "keys: complete"),
        ("config.yaml", lambda text: text.replace("gnn: sage", "gnn: gat"), "do not match"),
        ("model.safetensors", lambda text: text[:999], "corrupt"),
    ],
)
def test_load_rejects_modified_run(tiny_run, tmp_path, name, edit_text, message):
    path = shutil.copytree(tiny_run, tmp_path / "run") / name
    path.write_text(edit_text(path.read_text("latin-1")), "latin-1")
    with pytest.raises(GrasameError, match=message):
        GraphToText.load(path.parent)


def test_load_rejects_run_of_another_kind():
    with pytest.raises(GrasameError, match="kind 'embedding'; expected 'graph-to-text'"):
        GraphToText.load(FIXTURES / "format-2/embedding")


def test_load_rejects_modified_base_model(tmp_path):
    base_directory = shutil.copytree(TINY_T5, tmp_path / "base")
    settings = TINY_SETTINGS | {"model": str(base_directory), "max_train_graphs": 4}
    run_directory = train(out=tmp_path / "run", settings=settings)
    path = base_directory / "model.safetensors"
    weights = {key: tensor.clone() for key, tensor in load_file(path).items()}
    weights["decoder.final_layer_norm.weight"][3] += 0.001
    save_file(weights, path, {"format": "pt"})
    with pytest.raises(GrasameError, match=r"base model .* differ"):
        GraphToText.load(run_directory)


def test_opening_a_run_and_importing_jobs_do_not_import_torch():
    program = (
        "import sys\n"
        "from grasame_dgl import evaluate, train\n"
        "from grasame_dgl.graph_to_text.run import GraphToTextRun\n"
        "GraphToTextRun.open('built-in').resolve_generation_settings({})\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)

import json
import shutil

import pytest
import yaml
from support import FIXTURES, MADRID, TINY_BERT, TINY_FUSION_SETTINGS, TINY_SETTINGS, TINY_T5

import grasame_dgl
from grasame_dgl import GraphToText, GrasameError, bert_mk, push_to_hub
from grasame_dgl.fact_checking.settings import CheckerManifest, CheckerRun, CheckerSettings
from grasame_dgl.graph_to_text.evaluation import Evaluator
from grasame_dgl.graph_to_text.run import GraphToTextRun
from grasame_dgl.storage.migrations import FORMAT_VERSION

BASE_FILES = {"README.md", "config.yaml", "model.safetensors", "run.json"}


@pytest.fixture
def hub(mock_hub):
    for repo_id, directory in {"team/t5": TINY_T5, "team/bert": TINY_BERT}.items():
        mock_hub.add_commit(repo_id, {path.name: path.read_bytes() for path in directory.iterdir()})
    return mock_hub


@pytest.fixture(scope="module")
def private_run(tmp_path_factory):
    """A run with the word "secret" in its data, its data's name and every stored path."""
    directory = tmp_path_factory.mktemp("secret")
    records = [
        {"triples": [[f"secret {n}", "is", "red"]], "references": ["secret"], "category": "secret"}
        for n in range(12)
    ]
    data_path = directory / "secret.jsonl"
    data_path.write_text("\n".join(map(json.dumps, records)))
    base_model = shutil.copytree(TINY_T5, directory / "secret-t5")
    settings = TINY_SETTINGS | {"model": str(base_model), "max_target_tokens": 16, "beams": 1}
    init = grasame_dgl.train(data_path, directory / "first", settings=settings)
    return grasame_dgl.train(data_path, directory / "run", settings=settings | {"init": str(init)})


def test_upload_has_no_user_text_or_local_path(hub, private_run, run_cli):
    result = run_cli("push-to-hub", private_run, "team/model", "--base-model", "team/t5")
    assert result.stdout == "https://hub.invalid/team/model\n"
    files = hub.get_files("team/model")
    assert files.keys() == BASE_FILES
    assert not [name for name, content in files.items() if b"secret" in content]
    assert hub.is_private == {"team/model": True}


def test_local_model_card_has_no_path_and_recommends_the_command(private_run):
    card = (private_run / "README.md").read_text()
    assert str(private_run.parent) not in card
    assert "push-to-hub" in card


def test_uploaded_run_generates_evaluates_and_fine_tunes(hub, private_run, tmp_path):
    push_to_hub(private_run, "team/model", base_model="team/t5")
    local, uploaded = (GraphToText.load(run, verify=False) for run in (private_run, "team/model"))
    assert uploaded.generate([MADRID]) == local.generate([MADRID])
    evaluator = Evaluator(grasame_dgl.open_corpus("demo"), max_graphs=1)
    output = evaluator.generate_hypotheses(uploaded.run, {"verify": False}, tmp_path)
    assert output.metadata["graphs_trained_on"] is None
    with pytest.raises(GrasameError, match="--include-data"):
        GraphToText.load("team/model", fast=True)
    settings = TINY_SETTINGS | {"init": "team/model", "model": "team/t5", "max_train_graphs": 4}
    run = GraphToTextRun.open(grasame_dgl.train(out=tmp_path / "run", settings=settings))
    assert run.read_trained_graphs() is None


def test_second_upload_deletes_the_files_that_it_omits(hub, private_run):
    push_to_hub(private_run, "team/model", include_data=True, base_model="team/t5")
    assert hub.get_files("team/model").keys() - BASE_FILES == {
        "target_tokens.txt",
        "trained_graphs.txt",
    }
    push_to_hub(private_run, "team/model", base_model="team/t5")
    assert hub.get_files("team/model").keys() == BASE_FILES


@pytest.mark.parametrize(
    ("run", "repo_id", "message"),
    [
        ("format-1/run", "team/model", "local path.*--base-model"),
        ("format-1/run", "model", "owner/name"),
        ("format-3/documents", "team/model", "entities.jsonl, mentions.jsonl.*--include-data"),
        ("format-3/graph-to-text/interrupted", "team/model", "not finished"),
        ("format-3/interrupted-bert-mk/embed/transe", "team/model", "not loadable"),
    ],
)
def test_refused_upload_creates_no_repository(hub, run, repo_id, message):
    with pytest.raises(GrasameError, match=message):
        push_to_hub(FIXTURES / run, repo_id)
    assert not hub.is_private


def test_failed_upload_says_to_log_in(hub, monkeypatch):
    def reject_request(*_, **options):
        raise OSError("401 Unauthorized.")

    monkeypatch.setattr("huggingface_hub.HfApi.create_repo", reject_request)
    with pytest.raises(GrasameError, match=r"401 Unauthorized.*hf auth login"):
        push_to_hub(FIXTURES / "format-1/run", "team/model", base_model="team/t5")


def test_bert_mk_runs_of_every_kind_load_after_upload(hub, tmp_path):
    push_to_hub(FIXTURES / "format-2/embedding", "team/vectors", include_data=True)
    settings = TINY_FUSION_SETTINGS | {"max_train_texts": 4, "max_dev_texts": 2}
    pretrained = bert_mk.pretrain(knowledge="team/vectors", out=tmp_path / "a", settings=settings)
    push_to_hub(pretrained, "team/pretrained", include_data=True, base_model="team/bert")
    settings["model"] = "team/bert"
    task = bert_mk.train(knowledge="team/pretrained", out=tmp_path / "b", settings=settings)
    push_to_hub(task, "team/task", include_data=True)
    texts = ["Captopril led to dry cough."]
    local, uploaded = (bert_mk.Annotator.load(run).predict(texts) for run in (task, "team/task"))
    assert uploaded == local
    for content in [
        *hub.get_files("team/pretrained").values(),
        (pretrained / "README.md").read_bytes(),
    ]:
        assert str(FIXTURES).encode() not in content


def test_bert_mk_run_without_names_needs_no_data(hub, tmp_path):
    run = bert_mk.train(out=tmp_path / "run", task="sentences", settings=TINY_FUSION_SETTINGS)
    push_to_hub(run, "team/task", base_model="team/bert")
    assert hub.get_files("team/task").keys() == BASE_FILES
    assert bert_mk.evaluate("demo", "team/task")["texts_trained_on"] is None


def test_checker_opens_after_upload(hub, tmp_path):
    manifest = json.loads((FIXTURES / "format-1/run/run.json").read_text())
    fields = {key: manifest[key] for key in CheckerManifest.model_fields if key in manifest}
    fields |= {"kind": CheckerRun.kind, "format_version": FORMAT_VERSION}
    settings = CheckerSettings(model="team/bert", layers=2)
    (tmp_path / "run.json").write_text(json.dumps(fields))
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(settings.model_dump()))
    (tmp_path / "model.safetensors").write_bytes(b"weights")
    push_to_hub(tmp_path, "team/checker")
    assert hub.get_files("team/checker").keys() == BASE_FILES
    assert CheckerRun.open("team/checker").settings.model_dump() == settings.model_dump()


def test_upload_keeps_public_datasets_and_their_license(hub, tmp_path):
    run = shutil.copytree(FIXTURES / "format-1/run", tmp_path / "run")
    datasets = ["webnlg/release_v2.1", "mixture of open-domain, staff.csv"]
    manifest = json.loads((run / "run.json").read_text()) | {"datasets": datasets}
    (run / "run.json").write_text(json.dumps(manifest))
    push_to_hub(run, "team/model", private=False, base_model="team/t5")
    card = hub.get_files("team/model")["README.md"].decode()
    assert yaml.safe_load(card.split("---")[1])["license"] == "cc-by-nc-sa-4.0"
    uploaded_datasets = GraphToTextRun.open("team/model").manifest.datasets
    assert uploaded_datasets == [datasets[0], "mixture of open-domain, unpublished"]
    assert hub.is_private == {"team/model": False}

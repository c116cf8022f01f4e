import json
import shlex
import shutil
from pathlib import Path

from support import (
    TINY_EMBEDDING_SETTINGS,
    TINY_FUSION_SETTINGS,
    extract_code_blocks,
    parse_json_lines,
)

from grasame_dgl import bert_mk
from grasame_dgl.bert_mk import Annotator, Knowledge, Linker
from grasame_dgl.bert_mk.kg.readers import EXAMPLE_DIRECTORY
from grasame_dgl.bert_mk.text.data.readers import open_documents


def format_set_options(settings):
    return [part for key, value in settings.items() for part in ("--set", f"{key}={value}")]


def test_documented_commands_run_in_sequence(run_cli, tmp_path):
    shutil.copytree(EXAMPLE_DIRECTORY / "kg", tmp_path, dirs_exist_ok=True)
    shutil.copytree(EXAMPLE_DIRECTORY / "documents", tmp_path / "bc5cdr")
    texts = [document.text for document in open_documents("demo").read("train")]
    (tmp_path / "abstracts.txt").write_text("\n".join(texts))
    settings_by_command = {
        "embed": TINY_EMBEDDING_SETTINGS,
        "pretrain": TINY_FUSION_SETTINGS,
        "train": TINY_FUSION_SETTINGS,
    }
    outputs = {}
    blocks = extract_code_blocks(Path(__file__).parents[2] / "docs" / "bert-mk.md", "sh")[:2]
    lines = [line for block in blocks for line in block.splitlines()]
    for _, group, command, *arguments in map(shlex.split, lines):
        options = format_set_options(settings_by_command.get(command, {}))
        outputs[command] = run_cli(group, command, *arguments, *options).stdout
    assert "hits@10" in outputs["embed"]
    assert (outputs["pretrain"], outputs["train"]) == ("runs/fused\n", "runs/relations\n")
    assert "f1" in outputs["evaluate"]
    assert "1\t0\t9\tIbuprofen\tChemical" in outputs["predict"]
    assert "naproxen" in outputs["neighbors"]


def test_python_api_accepts_the_documented_parameter_names(tmp_path):
    (tmp_path / "names.tsv").write_text("E1\tIbuprofen\nE2\tgastritis\n")
    embedding = bert_mk.embed(
        kg={"train": [("E1", "causes", "E2")]},
        out=tmp_path / "kg",
        config=None,
        settings=TINY_EMBEDDING_SETTINGS,
        resume=False,
        names=tmp_path / "names.tsv",
    )
    knowledge, text = Knowledge.load(run=embedding), "Ibuprofen led to gastritis."
    assert (knowledge.ids, sorted(knowledge.vectors)) == (["E1", "E2"], ["contextual", "transe"])
    assert Linker(knowledge.names)(text=text) == [(0, 9, 0), (17, 26, 1)]
    records = [document.to_record() for document in open_documents("demo").read("train")]
    options = {"data": records, "settings": TINY_FUSION_SETTINGS}
    fused = bert_mk.pretrain(knowledge=embedding, out=tmp_path / "fused", **options)
    run = bert_mk.train(knowledge=fused, out=tmp_path / "run", task="documents", **options)
    assert bert_mk.evaluate(data={"dev": records}, run=run, split="dev")["count"] == len(records)
    (document,) = Annotator.load(run=run).predict(texts=[text])
    assert [mention[:2] for mention in document.mentions] == [(0, 9), (17, 26)]


def test_embed_learns_umls_with_both_models(public_data, run_cli):
    options = format_set_options({"transe_epochs": 25, "epochs": 1, "layers": 1, "samples": 1})
    result = run_cli("bert-mk", "embed", "--kg", public_data / "kg/umls", "--json", *options)
    report = json.loads(result.stdout)
    for model in ("transe", "contextual"):
        assert list(report[model]) == ["mrr", "hits@1", "hits@3", "hits@10"]
        assert report[model]["hits@10"] > 0.95
    knowledge = Knowledge.load(report["run"])
    assert knowledge.names[knowledge.ids.index("acquired_abnormality")] == ["acquired abnormality"]
    assert not knowledge.vectors["transe"].equal(knowledge.vectors["contextual"])


def test_typing_output_is_valid_input_for_a_documents_run(task_runs, run_cli, tmp_path):
    options = ["--text", "Gastritis after ibuprofen.", "--text", "…"]
    result = run_cli("bert-mk", "predict", "--run", task_runs["typing"], *options)
    assert "1\t16\t25\tibuprofen\tChemical\tE01\n" in result.stdout
    (tmp_path / "typed.txt").write_text(result.stdout)
    result = run_cli("bert-mk", "predict", "typed.txt", "--run", task_runs["documents"], "--json")
    annotated, empty = parse_json_lines(result.stdout)
    assert [mention["text"] for mention in annotated["mentions"]] == ["Gastritis", "ibuprofen"]
    assert empty["mentions"] == empty["relations"] == []


def test_predict_detects_training_mentions_in_raw_text(task_runs, run_cli):
    gold = next(document for document in open_documents("demo").read("train") if document.relations)
    options = ["--text", gold.text, "--format", "jsonl"]
    result = run_cli("bert-mk", "predict", "--run", task_runs["documents"], *options)
    assert json.loads(result.stdout)["mentions"] == gold.to_record()["mentions"]


def test_predict_classifies_a_marked_sentence(task_runs, run_cli):
    options = ["--text", "@Codeine$ caused @nausea$ in several patients.", "--json"]
    result = run_cli("bert-mk", "predict", "--run", task_runs["sentences"], *options)
    assert json.loads(result.stdout)["relations"][0]["type"] == "1"


def test_evaluate_needs_no_embedding_run(embedding_run, tmp_path, run_cli):
    copy = shutil.copytree(embedding_run, tmp_path / "copy")
    for options, vectors in ((["--knowledge", copy], "contextual"), ([], "none")):
        result = run_cli("bert-mk", "train", *options, *format_set_options(TINY_FUSION_SETTINGS))
        shutil.rmtree(copy, ignore_errors=True)
        run = result.stdout.strip()
        result = run_cli("bert-mk", "evaluate", "--data", "demo", "--run", run, "--json")
        report = json.loads(result.stdout)
        assert (report["task"], report["vectors"]) == ("documents", vectors)


def test_draw_graph_finds_the_center_by_synonym(run_cli, tmp_path):
    run_cli("bert-mk", "draw-graph", "--entity", "Stomach ulcer", "-o", "a.json")
    nodes = json.loads((tmp_path / "a.json").read_text())["nodes"]
    assert nodes == [None] * 4 + ["peptic ulcer", "affects", "digestive system", None, None]


def test_draw_graph_escapes_markup_in_names(run_cli, tmp_path):
    (tmp_path / "kg.tsv").write_text("<b>$x$\tr\tc\n")
    run_cli("bert-mk", "draw-graph", "--kg", "kg.tsv", "-o", "a.svg")
    assert "&lt;b&gt;$x$" in (tmp_path / "a.svg").read_text()


def test_draw_graph_suggests_a_spelling_for_an_unknown_entity(run_cli):
    options = ["--entity", "asprin", "-o", "a.svg"]
    assert "'aspirin'" in run_cli("bert-mk", "draw-graph", *options, expect_success=False).stderr

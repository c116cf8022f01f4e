"""The commands' output and error messages, run in this process."""

import json
from pathlib import Path

import pytest
from support import GRAPHS, PLAIN_DECODING, build_set_options, parse_json_lines

from grasame_dgl import GraphToText, evaluate, open_corpus
from grasame_dgl.scoring.scorer import CorpusScorer
from grasame_dgl.utils.hub import BUILT_IN_DIRECTORIES, BUILT_IN_NAME

FAST_METRICS = ("--metrics", "bleu,chrf++")


def test_train_generate_and_evaluate_agree_with_python_api(run_cli, tmp_path):
    run = run_cli("train", *build_set_options(max_train_graphs=8)).stdout.strip()
    assert run == "runs/run-1"

    graph_blocks = ("\n".join(" | ".join(triple) for triple in graph) for graph in GRAPHS)
    (tmp_path / "a.txt").write_text("\n\n".join(graph_blocks))
    texts = run_cli("generate", "a.txt", "--run", run, *PLAIN_DECODING).stdout.splitlines()
    assert texts == GraphToText.load(run, verify=False).generate(GRAPHS)
    generate_arguments = ["generate", "--run", run, *PLAIN_DECODING]
    generate_arguments += [f"--triple={' | '.join(triple)}" for triple in GRAPHS[1]]
    (record,) = parse_json_lines(run_cli(*generate_arguments, "--json").stdout)
    assert (record["text"], record["missing"]) == (texts[1], list(map(list, GRAPHS[1])))
    assert run_cli(*generate_arguments, "--show-triples").stdout == (
        f"\n  Lisbon | country | Portugal\n  Portugal | capital | Lisbon\n{texts[1]}\n"
    )

    options = ("--data", "demo", "--split", "train", "--run", run, "--json", *FAST_METRICS)
    report = json.loads(run_cli("evaluate", *options, *PLAIN_DECODING).stdout)
    assert (report["model"], report["graphs_trained_on"]) == (run, 8)
    assert report["decoding"]["faithful"] is False
    assert sum(group["count"] for group in report["by_size"].values()) == report["count"]
    assert report["by_seen"].keys() == {"seen", "unseen"}
    assert "protocol:webnlg2020" in report["signature"]
    assert "data:demo|split:train" in report["signature"]
    python_report = evaluate("demo", "train", hypotheses=report["hypotheses"], metrics=["chrf++"])
    assert python_report["chrf++"] == report["chrf++"]

    page_path = tmp_path / run / "report.html"
    page = page_path.read_text()
    assert report["signature"] in page
    page_path.unlink()
    assert run_cli("report", run).stdout == f"{run}/report.html\n"
    assert page_path.read_text() == page


@pytest.mark.parametrize(
    ("command", "expected_message"),
    [
        ("train --data absent.csv", "does not exist"),
        ("train --data malformed.txt", "malformed.txt, line 3"),
        ("train --data unreferenced.txt", "reference"),
        ("train --set epoch=1", "Did you mean epochs"),
        ("train papre", "a YAML file or a preset"),
        ("train --resume", "--out"),
        ("train --set model=./absent", "neither a directory"),
        ("generate malformed.txt --run absent", "malformed.txt, line 3"),
        ("generate unreferenced.txt --run absent", "directory 'absent'"),
        ("generate --triple a|b|c --phrases malformed.txt", "malformed.txt, line 1"),
        (
            "generate --triple a|b|c --phrases malformed.txt --set verify=false",
            "`phrases` requires",
        ),
        ("generate --triple a|b --run absent", "--triple number 1"),
        ("evaluate --data demo --hypotheses malformed.txt", "6 graphs"),
        ("evaluate --data demo --hypotheses absent", "Cannot read"),
        ("evaluate --data demo --hypotheses malformed.txt --protocol x", "webnlg2020"),
        ("evaluate --data unreferenced.txt --hypotheses malformed.txt", "has a reference"),
        ("draw-graph demo -o a.gif", "must end in"),
        ("draw-graph demo --index 6 -o a.svg", "from 0 to 5"),
        ("benchmark mian", "nor a suite"),
    ],
)
def test_invalid_input_gives_one_line_error_before_model_loads(
    run_cli, tmp_path, monkeypatch, command, expected_message
):
    monkeypatch.setattr(
        "grasame_dgl.model.grasame.load_t5", lambda *_: pytest.fail("The model was loaded")
    )
    (tmp_path / "malformed.txt").write_text("a | b | c\n\na | b\n")
    (tmp_path / "unreferenced.txt").write_text("a | b | c\n")
    result = run_cli(*command.split(), expect_success=False)
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    assert expected_message in result.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["malformed.txt", "unreferenced.txt"]


@pytest.mark.parametrize(
    ("command", "expected_message"),
    [
        ("inspect demo --hops 2", "--hops requires --entity"),
        ("generate demo --triple a|b|c", "FILE or --triple"),
        ("evaluate --data demo --hypotheses a.txt --set beams=1", "requires --run"),
        ("draw-graph demo --run a --tokenizer b -o a.svg", "--run or --tokenizer"),
        ("draw-graph a.json -o a.json", "would be overwritten"),
    ],
)
def test_conflicting_options_are_rejected(run_cli, command, expected_message):
    assert expected_message in run_cli(*command.split(), expect_success=False).stderr


def test_evaluate_saves_texts_before_scoring(run_cli, tiny_run, tmp_path, monkeypatch):
    def fail_scoring(*_):
        raise RuntimeError("scoring failed")

    monkeypatch.setattr(CorpusScorer, "__init__", fail_scoring)
    with pytest.raises(RuntimeError, match="scoring failed"):
        run_cli("evaluate", "--data", "demo", "--run", tiny_run, "--out", "saved", *PLAIN_DECODING)
    (texts_path,) = tmp_path.glob("saved/*.txt")
    assert len(texts_path.read_text().splitlines()) == 6


def test_evaluate_compares_systems_and_scores_blank_lines(run_cli, tmp_path):
    references = [example.references[0] for example in open_corpus("demo").read()]
    (tmp_path / "references.txt").write_text("\n".join(references) + "\n")
    (tmp_path / "blank.txt").write_text("\n" * 6)
    arguments = ["evaluate", "--data", "demo", *FAST_METRICS]
    arguments += ["--hypotheses", "references.txt", "--hypotheses", "blank.txt"]
    report = json.loads(run_cli(*arguments, "--json").stdout)
    (blank_report,) = report["others"]
    assert report["bleu"] == pytest.approx(100)
    assert (blank_report["bleu"], blank_report["meteor"]) == (0, None)
    assert blank_report["comparison"]["bleu"]["p"] < 0.01
    assert "Triton | orbits | Neptune   (missing)" in run_cli(*arguments).stdout


def assert_evaluate_leaves_model_unchanged(run_cli, name, *options):
    original_paths = sorted(BUILT_IN_DIRECTORIES[name].rglob("*"))
    Path(name).mkdir()
    arguments = ("evaluate", "--data", "demo", "--json", *FAST_METRICS, *options)
    report = json.loads(run_cli(*arguments).stdout)
    assert report["model"] == name
    assert report["chrf++"] > 50
    assert report["hypotheses"].startswith("outputs/")
    assert sorted(BUILT_IN_DIRECTORIES[name].rglob("*")) == original_paths
    return report, sum(path.stat().st_size for path in original_paths)


def test_evaluate_does_not_modify_built_in_model(run_cli):
    report, _ = assert_evaluate_leaves_model_unchanged(run_cli, BUILT_IN_NAME)
    assert not any("webnlg" in name for name in report["trained_on"])


def test_evaluate_does_not_modify_built_in_webnlg_model(run_cli):
    name = "built-in-webnlg"
    report, byte_count = assert_evaluate_leaves_model_unchanged(
        run_cli, name, "--run", name, *PLAIN_DECODING
    )
    assert report["trained_on"] == ["webnlg/release_v2.1"] * 2
    assert byte_count < 16e6


def test_inspect_reports_duplicates_and_overlap(run_cli, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/train.txt").write_text("a|b|c\n\na|b|c\n\na|b|d\na|b|d\n")
    (tmp_path / "data/test.txt").write_text("a|b|c\nx|y|z\n")
    lines = [" ".join(line.split()) for line in run_cli("inspect", "data").stdout.splitlines()]
    assert {
        "graphs 3 1",
        "duplicate graphs 1 0",
        "triples repeated within a graph 1 0",
        "graphs without references 3 1",
    } <= set(lines)
    assert "1 of 2 distinct triples" in lines[-1]

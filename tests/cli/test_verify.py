"""Verification in the `verify`, `generate` and `evaluate` commands, with a scripted checker."""

import json
import shutil

import pytest
from checker_support import OWNS
from support import PLAIN_DECODING, parse_json_lines

from grasame_dgl import GrasameError, Verifier, open_corpus

pytestmark = pytest.mark.usefixtures("scripted_checker")

TRIPLE_OPTION = ("--triple", "Acme | owns | Bolt")


@pytest.fixture(autouse=True)
def _write_inputs(tmp_path):
    records = [
        {"id": "g1", "triples": [OWNS], "references": ["Acme owns Bolt.", "Acme owns it."]},
        {"triples": [("Oslo", "low", "-4")], "references": ["Oslo has a low of -4."]},
    ]
    (tmp_path / "graphs.jsonl").write_text("".join(f"{json.dumps(r)}\n" for r in records))
    (tmp_path / "phrases.txt").write_text("owns: {tail} is a unit of {head}\n")


def test_verify_prints_the_verdict_and_sets_the_exit_status(run_cli, scripted_checker):
    scripted_checker.verdicts["Bolt owns Acme.", OWNS] = "reversed"
    result = run_cli("verify", *TRIPLE_OPTION, "--text", "Acme owns\nBolt.")
    assert result.stdout == "passed: Acme owns Bolt.\n"
    result = run_cli("verify", *TRIPLE_OPTION, "--text", "Bolt owns Acme.", expect_success=False)
    assert result.stdout == "rejected: Bolt owns Acme.\n  reversed: Acme | owns | Bolt\n"
    assert result.exit_code == 3


def test_verify_checks_every_text_of_a_file(run_cli):
    result = run_cli("verify", "graphs.jsonl", "--json", expect_success=False)
    first, *others = parse_json_lines(result.stdout)
    assert first == {
        "id": "g1",
        "text": "Acme owns Bolt.",
        "passed": True,
        "score": 0.9996,
        "verdicts": [{"triple": list(OWNS), "verdict": "stated", "probability": 0.9992}],
        "has_addition": False,
        "unsupported_words": [],
    }
    assert [(r.get("id"), r["passed"]) for r in others] == [("g1", False), (None, True)]


def test_verify_reads_hypotheses_with_a_blank_line_and_phrases(run_cli, tmp_path):
    (tmp_path / "texts.txt").write_bytes(b"Bolt is a unit of Acme.\r\n\r\n")
    options = ("--hypotheses", "texts.txt", "--phrases", "phrases.txt", "--json")
    result = run_cli("verify", "graphs.jsonl", *options, expect_success=False)
    phrased, blank = parse_json_lines(result.stdout)
    assert (phrased["score"], blank["verdicts"][0]["verdict"]) == (1, "missing")


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("--triple a|b|c", "Graph 1 has no text"),
        ("--triple a|b|c --text a --hypotheses phrases.txt", "not both"),
        ("--triple a|b|c --text a --phrases absent", "Cannot read absent"),
        ("graphs.jsonl --text a", "one graph, not 2"),
        ("graphs.jsonl --hypotheses phrases.txt", "has 1 texts"),
    ],
)
def test_verify_error_names_the_cause(run_cli, arguments, expected_message):
    result = run_cli("verify", *arguments.split(), expect_success=False)
    assert expected_message in result.stderr
    assert result.exit_code in (1, 2)


def test_generate_reports_methods_and_its_output_passes_verify(run_cli, tiny_run, tmp_path):
    options = ("graphs.jsonl", "--phrases", "phrases.txt")
    output = run_cli("generate", *options, "--run", tiny_run, "--json").stdout
    phrased, templated = parse_json_lines(output)
    assert phrased == {
        "id": "g1",
        "text": "Bolt is a unit of Acme.",
        "missing": [],
        "truncated": False,
        "verdicts": [
            {"triple": list(OWNS), "verdict": "stated", "probability": 1, "method": "phrase"}
        ],
    }
    assert templated["verdicts"][0]["method"] == "template"  # The tiny model copies no value.
    (tmp_path / "texts.jsonl").write_text(output)
    assert run_cli("verify", *options, "--hypotheses", "texts.jsonl").stdout.count("passed") == 2


def test_evaluate_adds_verdicts_to_the_output_and_the_page(run_cli, tiny_run, tmp_path):
    run_directory = shutil.copytree(tiny_run, tmp_path / "run")
    options = ("--data", "demo", "--run", run_directory, "--metrics", "bleu", *PLAIN_DECODING)
    assert "Fact checker" not in run_cli("evaluate", *options).stdout
    assert "Rejected: " in run_cli("evaluate", *options, "--verify").stdout
    assert "It rejects 100.0% of the texts." in (run_directory / "report.html").read_text()


def test_evaluate_scores_texts_when_the_checker_is_unavailable(run_cli, tmp_path, monkeypatch):
    def fail_loading(*_):
        raise GrasameError("The hub is unreachable.")

    monkeypatch.setattr(Verifier, "_predict_passages", fail_loading)
    references = [example.references[0] for example in open_corpus("demo").read()]
    (tmp_path / "texts.txt").write_text("\n".join(references))
    options = ("--hypotheses", "texts.txt", "--metrics", "bleu", "--verify", "--json")
    report = json.loads(run_cli("evaluate", "--data", "demo", *options).stdout)
    assert report["bleu"] == pytest.approx(100)
    assert "unreachable" in report["unavailable"]["verification"]

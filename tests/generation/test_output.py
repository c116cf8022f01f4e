import csv
import json
from pathlib import Path

import pytest

from grasame_dgl import Example, GraphToText, GrasameError
from grasame_dgl.generation.description import Description


class EchoModel:
    """Describes a graph with its first tail, and fails on the tail "fail"."""

    def stream(self, examples):
        for example in examples:
            if example.triples[0][2] == "fail":
                raise GrasameError("Out of memory.")
            yield example, Description(example.triples[0][2], [], False)


@pytest.fixture
def generate(run_cli, monkeypatch):
    monkeypatch.setattr(GraphToText, "load", lambda *_, **__: EchoModel())

    def run_generate(*options, last_tail="Two\nlines", **run_options):
        examples = [
            Example((("Åse", "r", '=1+1;"x"'),), id="@7"),
            Example((("b", "r", last_tail),)),
        ]
        records = (json.dumps(example.to_record()) + "\n" for example in examples)
        Path("in.jsonl").write_text("".join(records))
        return run_cli("generate", "in.jsonl", *options, **run_options)

    return run_generate


def test_csv_has_ids_and_escapes_formulas(generate):
    assert generate("-o", "new/out.csv").stdout == ""
    with Path("new/out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [
            ["id", "entity", "text"],
            ["'@7", "Åse", '\'=1+1;"x"'],
            ["2", "b", "Two\nlines"],
        ]


@pytest.mark.parametrize(("filename", "options"), [("out.txt", []), ("out.jsonl", ["--json"])])
def test_file_equals_standard_output_with_one_line_for_each_graph(generate, filename, options):
    generate("-o", filename)
    content = Path(filename).read_text(encoding="utf-8")
    assert (content, content.count("\n")) == (generate(*options).stdout, 2)


def test_failure_leaves_previous_output_and_no_temporary_file(generate):
    Path("out.txt").write_text("previous")
    generate("-o", "out.txt", last_tail="fail", expect_success=False)
    assert Path("out.txt").read_text() == "previous"
    assert sorted(path.name for path in Path().iterdir()) == ["in.jsonl", "out.txt"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "./in.jsonl"], "would be overwritten"),
        (["-o", "out.xlsx"], "ends in .txt, .jsonl, .csv"),
        (["-o", "out.csv", "--json"], "does not end in .jsonl"),
        (["-o", "in.jsonl/out.csv"], "Cannot write"),
    ],
)
def test_invalid_output_path_is_rejected(generate, options, message):
    assert message in generate(*options, expect_success=False).stderr

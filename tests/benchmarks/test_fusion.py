import json

import pytest
from support import TINY_BERT

from grasame_dgl.benchmarks import fusion


def test_suite_trains_each_row_once_per_seed(run_cli, tmp_path, monkeypatch):
    arguments = ["benchmark", "bert-mk", "--scale", "smoke", "--seeds", "2"]
    arguments += ["--set", f"model={TINY_BERT}", "--set", "task=typing"]
    assert "not run" in run_cli(*arguments, "--dry-run").stdout

    table = run_cli(*arguments).stdout
    runs = json.loads((tmp_path / "results/bert-mk-smoke.json").read_text())["runs"]
    assert [(run["scores"]["vectors"], run["settings"]["seed"]) for run in runs] == [
        (vectors, seed) for seed in (123, 124) for vectors in fusion.ROW_NAMES
    ]
    assert f"{(runs[0]['scores']['accuracy'] + runs[4]['scores']['accuracy']) / 2:.2f} ±" in table

    monkeypatch.setattr(fusion.bert_mk, "train", lambda *_, **__: pytest.fail("A row retrained"))
    assert run_cli(*arguments).stdout == table


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [(["--set", "vectors=none"], "cannot override `vectors`"), (["--data", "a.tsv"], "kg=DATA")],
)
def test_suite_rejects_invalid_options(run_cli, options, expected_message):
    result = run_cli("benchmark", "bert-mk", *options, expect_success=False)
    assert expected_message in result.stderr

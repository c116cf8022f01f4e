import csv
import json
import shutil
import statistics

import pytest
from support import TINY_T5

from grasame_dgl import GrasameError
from grasame_dgl.benchmarks import runner
from grasame_dgl.benchmarks.catalogue import OWN_RUNNERS, Request
from grasame_dgl.benchmarks.runner import SuiteRunner
from grasame_dgl.benchmarks.suite import SUITE_PATHS, Scale, Suite

TINY_OVERRIDES = {
    "model": str(TINY_T5),
    "max_train_graphs": 12,
    "max_dev_graphs": 2,
    "beams": 1,
    "precision": "fp32",
}
OUTPUT_SUFFIXES = {".md", ".tex", ".csv", ".json", ".html", ".svg", ".pdf"}


def create_smoke_runner(suite_name, output_directory, data="demo", **options):
    defaults = {"scale": "smoke", "settings": TINY_OVERRIDES, "metrics": ["chrf++", "bleu"]}
    return SuiteRunner(suite_name, Request(output_directory, data, **defaults | options))


@pytest.fixture
def trained_directories(monkeypatch):
    """The run directory of each training call, in order."""
    directories, train = [], runner.train

    def record_and_train(corpus, run_directory, **options):
        directories.append(run_directory)
        return train(corpus, run_directory, **options)

    monkeypatch.setattr(runner, "train", record_and_train)
    return directories


@pytest.fixture
def custom_suite(tmp_path):
    rows = [
        {"name": "=A_1 & <b>", "form": "frozen", "published": {"chrf++": 70}},
        {"name": "B", "form": "lora"},
    ]
    path = tmp_path / "custom.yaml"
    path.write_text(json.dumps({"title": "T", "data": "demo", "protocol": "ribeiro", "rows": rows}))
    return path


def test_command_lists_benchmarks_without_suite_argument(run_cli):
    names = [line.split()[0] for line in run_cli("benchmark").stdout.splitlines()]
    assert names == [*SUITE_PATHS, *OWN_RUNNERS]


@pytest.mark.parametrize("scale_name", ["smoke", "screen", "laptop", "paper"])
def test_rows_of_each_suite_have_distinct_settings(scale_name):
    scale = Scale.load(scale_name)
    expected_model = "google-t5/t5-large" if scale_name == "paper" else "google-t5/t5-small"
    for name in SUITE_PATHS:
        row_settings = [
            scale.resolve_settings(row, {}) for row in Suite.load(name).rows if row.form
        ]
        assert len(set(row_settings)) == len(row_settings) > 1
        assert {settings.model for settings in row_settings} == {expected_model}


def test_all_suites_run_and_train_shared_rows_once(tmp_path, trained_directories, java):
    job_count = 0
    for name in SUITE_PATHS:
        suite_runner = create_smoke_runner(name, tmp_path)
        results = suite_runner.run()
        job_count += len(suite_runner.jobs)
        for row in results["rows"]:
            assert row["scores"]["bleu"]["mean"] == row["runs"][0]["scores"]["bleu"]
            assert row["published"] == {}
        expected_split = "dev" if name in ("lambda", "graph-variants") else "test"
        assert f"split:{expected_split}" in results["notes"][-1]
        assert {path.suffix for path in tmp_path.glob(f"{name}-smoke.*")} == OUTPUT_SUFFIXES
    assert len(set(trained_directories)) == len(trained_directories) == 23 < job_count


def test_command_shows_published_scores_on_webnlg(run_cli, public_data, tmp_path, java):
    options = ["--scale", "smoke", "--metrics", "bleu", "--data", public_data / "webnlg"]
    options += [f"--set={key}={value}" for key, value in TINY_OVERRIDES.items()]
    result = run_cli("benchmark", "by-size", *options)
    assert "Estimated time" in result.stderr.splitlines()[0]
    assert "[46.81]" in result.stdout
    assert "[+7.80]" in result.stdout
    assert "protocol may differ" in (tmp_path / "results/by-size-smoke.md").read_text()


def test_interrupted_suite_keeps_partial_results_and_resumes(
    custom_suite, tmp_path, trained_directories, monkeypatch
):
    train = runner.train

    def train_first_row_only(*arguments, **options):
        if trained_directories:
            raise KeyboardInterrupt
        return train(*arguments, **options)

    suite_runner = create_smoke_runner(custom_suite, tmp_path, seeds=2)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(runner, "train", train_first_row_only)
        suite_runner.run()
    assert "not run" in (tmp_path / "custom-smoke.md").read_text()
    assert suite_runner.estimate().startswith("3 of 4 runs")

    runs = create_smoke_runner(custom_suite, tmp_path, seeds=2).run()["rows"][0]["runs"]
    assert (len(trained_directories), [run["seed"] for run in runs]) == (4, [123, 124])
    scores = [run["scores"]["chrf++"] for run in runs]
    expected_cell = f"{statistics.mean(scores):.2f} ± {statistics.stdev(scores):.2f} [70.00]"
    assert expected_cell in (tmp_path / "custom-smoke.md").read_text()


def test_row_names_are_escaped_in_every_format(custom_suite, tmp_path):
    row = create_smoke_runner(custom_suite, tmp_path).run()["rows"][0]
    assert r"=A\_1 \& \<b\>" in (tmp_path / "custom-smoke.md").read_text()
    assert r"=A\_1 \& \ensuremath{<}b" in (tmp_path / "custom-smoke.tex").read_text()
    assert "=A_1 &amp; &lt;b&gt;" in (tmp_path / "custom-smoke.html").read_text()
    with (tmp_path / "custom-smoke.csv").open(encoding="utf-8-sig") as file:
        record = next(record for record in csv.DictReader(file) if record["measure"] == "chrF++")
    assert record["model"] == "'=A_1 & <b>"
    assert float(record["mean"]) == row["scores"]["chrf++"]["mean"]


def test_disjoint_suite_rejects_overlapping_splits(public_data, tmp_path):
    with pytest.raises(GrasameError, match="1,842 of its 1,873 test triples are in train"):
        create_smoke_runner(
            "constrained", tmp_path, public_data / "webnlg/release_v2.1_constrained"
        )
    corpus = create_smoke_runner("constrained", tmp_path, data=None).corpus
    assert corpus.name == "webnlg/release_v2_constrained"


def test_suite_rejects_run_trained_on_other_data(custom_suite, tiny_run, tmp_path):
    suite_runner = create_smoke_runner(custom_suite, tmp_path)
    shutil.copytree(tiny_run, suite_runner.jobs[0].run_directory)
    with pytest.raises(GrasameError, match="not this suite's data"):
        suite_runner.run()


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [({"init": "built-in"}, "cannot use `init`"), ({"gnn": "gat"}, "cannot override `gnn`")],
)
def test_suite_rejects_invalid_override(tmp_path, overrides, expected_message):
    with pytest.raises(GrasameError, match=expected_message):
        SuiteRunner("main", Request(tmp_path, settings=overrides))


def test_compared_suite_tests_each_row_against_first(tmp_path):
    results = create_smoke_runner("graph", tmp_path).run()
    first, control, _ = (row["runs"][0]["scores"] for row in results["rows"])
    assert "comparison" not in first
    expected_difference = (
        control["faithfulness"]["triples_missing"] - first["faithfulness"]["triples_missing"]
    )
    difference = control["comparison"]["triples_missing"]["difference"]
    assert difference == pytest.approx(expected_difference)
    markdown = (tmp_path / "graph-smoke.md").read_text()
    assert "LoRA alone minus the first row, seed 123, BLEU" in markdown


def test_stored_texts_are_rescored_without_weights_once_java_is_installed(
    custom_suite, tmp_path, monkeypatch
):
    def create_runner():
        return create_smoke_runner(custom_suite, tmp_path, metrics=["bleu", "meteor"])

    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        create_runner().run()
    jobs = create_runner().jobs
    stored_reports = [json.loads(job.scores_path.read_bytes()) for job in jobs]
    for job in jobs:
        (job.run_directory / "model.safetensors").unlink()
    for name in ("huggingface_hub.hf_hub_download", "grasame_dgl.model.grasame.load_t5"):
        monkeypatch.setattr(name, lambda *_, **__: pytest.fail("A model was requested"))
    # METEOR's statistics for two exact matches among four words.
    statistics_line = f"4 4 0 0 2 2 {'0 ' * 14}1 2 2"
    monkeypatch.setattr(
        "grasame_dgl.scoring.metrics.run_java",
        lambda jar, arguments, requests: [statistics_line] * len(requests),
    )

    create_runner().run()
    for job, stored in zip(jobs, stored_reports, strict=True):
        report = json.loads(job.scores_path.read_bytes())
        assert (stored["meteor"], stored["decoding"]["verify"]) == (None, False)
        assert report["meteor"] > 0
        assert job.has_all_scores()
        for key in ("texts", "bleu", "decoding", "trained_on", "faithfulness"):
            assert report[key] == stored[key]

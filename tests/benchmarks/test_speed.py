import json

import pytest
from support import TINY_T5

from grasame_dgl import open_corpus
from grasame_dgl.benchmarks.speed import timing
from grasame_dgl.benchmarks.speed.workload import sample_training_examples

SMALL_WORKLOAD = {
    "model": TINY_T5,
    "lora_rank": 4,
    "precision": "fp32",
    "repeats": 1,
    "pairs": 8,
    "graphs": 3,
    "batches": "2,4",
}


@pytest.fixture
def run_speed_benchmark(run_cli, tmp_path):
    def run_and_read_results(**overrides):
        options = [f"--set={key}={value}" for key, value in (SMALL_WORKLOAD | overrides).items()]
        assert "Speedup" in run_cli("benchmark", "speed", "--data", "demo", *options).stdout
        return json.loads((tmp_path / "results/speed.json").read_text())

    return run_and_read_results


@pytest.fixture
def without_subprocesses(monkeypatch):
    """Spawning a process takes longer than these workloads do."""
    monkeypatch.setattr(timing, "call_in_subprocess", timing.call_by_name)


def test_training_is_compared_with_peft_in_subprocesses(run_speed_benchmark):
    results = run_speed_benchmark(work="train,start", batches=4)
    grasame_row, peer_row, _ = results["rows"]
    assert [(row["contender"], row["count"]) for row in results["rows"]] == [
        ("grasame-dgl", 8),
        ("transformers + peft", 8),
        ("transformers + peft, our allocator", 8),
    ]
    assert peer_row["our_lead"] == pytest.approx(grasame_row["rates"][0] / peer_row["rates"][0])
    assert len(results["start_up_seconds"]) == 3


def test_frozen_preset_is_compared_with_pyg(run_speed_benchmark, without_subprocesses):
    _, peer_row, tuned_row, paper_row = run_speed_benchmark(work="train", preset="frozen")["rows"]
    assert peer_row["contender"] == "transformers + PyG"
    assert peer_row["batch"] == tuned_row["batch"] in (2, 4)
    assert (paper_row["contender"], paper_row["batch"]) == ("the paper's stack, fp32", 10)


def test_transformers_generates_identical_texts(run_speed_benchmark, without_subprocesses):
    results = run_speed_benchmark(
        work="generate", batches=3, run="built-in-webnlg", model="t5-small"
    )
    peer_row = results["rows"][1]
    assert (peer_row["contender"], peer_row["same_texts"]) == ("transformers", 3)


def test_transe_is_compared_with_pykeen(run_cli, tmp_path, monkeypatch, without_subprocesses):
    monkeypatch.setenv("PYSTOW_HOME", str(tmp_path))
    run_cli("benchmark", "transe-speed")
    rows = json.loads((tmp_path / "results/transe-speed.json").read_text())["rows"]
    assert [row["contender"].split(",")[0] for row in rows] == ["grasame-dgl", "PyKEEN"] * 3
    assert [row["count"] for row in rows[::2]] == [row["count"] for row in rows[1::2]]


def test_training_sample_spans_short_and_long_graphs(tiny_vocabulary):
    examples = open_corpus("demo").read("train")
    sample = sample_training_examples(examples, tiny_vocabulary, pair_count=32, window_size=4)
    assert sum(len(example.references) for example in sample) == 32
    assert len(sample[0].triples) == 1
    assert len(sample[-1].triples) >= 3

"""Measures how time and peak memory grow with the input size, through the command line.

Usage: python -m grasame_dgl.benchmarks.scaling [training | generating | reading | embedding]...

Run it from the root of a checkout: `generating` uses the tiny T5 in the test fixtures.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from grasame_dgl.data.sources import DEMO_NAME, open_corpus

_WEBNLG_GRAPH_COUNT = 12_876
_WARMUP_STEPS, _TIMED_STEPS = 2, 16
_POLL_INTERVAL_SECONDS = 0.05
_TINY_MODEL_SETTINGS = {
    "model": "tests/fixtures/format-1/base",
    "lora_rank": 4,
    "epochs": 1,
    "max_train_graphs": 40,
    "max_dev_graphs": 3,
    "batch_size": 8,
    "max_target_tokens": 64,
    "faithful": False,
    "precision": "fp32",
    "device": "cpu",
}
_LINE_TEMPLATES = {
    "tsv": "Thing {0}\trelation{1}\tValue {2}\n",
    "nt": "<urn:x:thing{0}> <urn:x:relation{1}> <urn:x:value{2}> .\n",
}


def measure_training(directory: Path) -> Iterator[str]:
    """Time T5-small's training step on a corpus of WebNLG's size, and on one ten times as large."""
    for graph_count in (_WEBNLG_GRAPH_COUNT, 10 * _WEBNLG_GRAPH_COUNT):
        data_path = _write_graphs(directory / "train.jsonl", graph_count)
        run_directory = directory / f"run-{graph_count}"
        process = _start_command("train", "--data", data_path, "--out", run_directory)
        _wait_until_step(process, run_directory, _WARMUP_STEPS)
        start_time = time.perf_counter()
        _wait_until_step(process, run_directory, _WARMUP_STEPS + _TIMED_STEPS)
        seconds = (time.perf_counter() - start_time) / _TIMED_STEPS
        process.terminate()
        gigabytes = _wait_for_peak_gigabytes(process, 128 + signal.SIGTERM)
        yield f"train on {graph_count:,} graphs: {seconds:.2f} s per step, {gigabytes:.2f} GB"


def measure_generation(directory: Path) -> Iterator[str]:
    """Time `generate` with a tiny model, so that reading and streaming dominate."""
    run_directory = directory / "tiny"
    set_options = [f"--set={key}={value}" for key, value in _TINY_MODEL_SETTINGS.items()]
    _wait_for_peak_gigabytes(_start_command("train", "--out", run_directory, *set_options))
    options = ("--run", run_directory, "--set", "max_target_tokens=8")
    for graph_count in (1_000, 10_000):
        data_path = _write_graphs(directory / "graphs.jsonl", graph_count)
        yield _time_command(f"generate {graph_count:,} graphs", "generate", data_path, *options)


def measure_reading(directory: Path) -> Iterator[str]:
    """Time `inspect` on a million triples, as TSV and as N-Triples."""
    for suffix, template in _LINE_TEMPLATES.items():
        path = directory / f"million.{suffix}"
        with path.open("w") as file:
            file.writelines(template.format(i // 5, i % 50, i) for i in range(10**6))
        yield _time_command(f"inspect a million triples of .{suffix}", "inspect", path)


def measure_embedding(directory: Path) -> Iterator[str]:
    """Time `embed` on 10 million random triples whose tails are skewed toward a few hubs."""
    rng = np.random.default_rng(0)
    for split, chunk_sizes in {"train": [10**5] * 100, "valid": [100], "test": [100]}.items():
        with (directory / f"{split}.tsv").open("w") as file:
            for chunk_size in chunk_sizes:
                ids = rng.random((chunk_size, 3)) ** np.array([1, 2, 3]) * [10**6, 200, 10**6]
                file.writelines("Q{}\tP{}\tQ{}\n".format(*row) for row in ids.astype(int).tolist())
    paths = ("--kg", directory, "--out", directory / "run")
    options = ("--set", "epochs=1", "--set", "samples=1")
    yield _time_command("embed 10 million triples", "bert-mk", "embed", *paths, *options)


def _write_graphs(path: Path, graph_count: int) -> Path:
    """Write the demo corpus repeatedly, making each graph distinct by numbering its first head."""
    examples = islice(cycle(open_corpus(DEMO_NAME).read("train")), graph_count)
    with path.open("w") as file:
        for index, example in enumerate(examples):
            (head, relation, tail), *other_triples = example.triples
            triples = [(f"{head} {index:06}", relation, tail), *other_triples]
            file.write(json.dumps({"triples": triples, "references": example.references}) + "\n")
    return path


def _start_command(*arguments: str | Path) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", "grasame_dgl", "--quiet", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def _wait_until_step(process: subprocess.Popen[bytes], run_directory: Path, step: int) -> None:
    metrics_path = run_directory / "metrics.jsonl"
    while not metrics_path.exists() or metrics_path.read_text().count("\n") < step:
        if (exit_code := process.poll()) is not None:
            raise subprocess.CalledProcessError(exit_code, process.args)
        time.sleep(_POLL_INTERVAL_SECONDS)


def _wait_for_peak_gigabytes(
    process: subprocess.Popen[bytes], expected_exit_code: int = 0
) -> float:
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != expected_exit_code:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return usage.ru_maxrss * (1024 if sys.platform == "linux" else 1) / 1e9


def _time_command(label: str, *arguments: str | Path) -> str:
    start_time = time.perf_counter()
    gigabytes = _wait_for_peak_gigabytes(_start_command(*arguments))
    return f"{label}: {time.perf_counter() - start_time:.1f} s, {gigabytes:.2f} GB"


def main() -> None:
    """Run the measurements named in `sys.argv`, by default all, and print each result."""
    measurements = {
        "training": measure_training,
        "generating": measure_generation,
        "reading": measure_reading,
        "embedding": measure_embedding,
    }
    names = sys.argv[1:] or list(measurements)
    if unknown_names := [name for name in names if name not in measurements]:
        sys.exit(
            f"Unknown measurement '{unknown_names[0]}'. Choose from {', '.join(measurements)}."
        )
    for name in names:
        with tempfile.TemporaryDirectory() as directory:
            for line in measurements[name](Path(directory)):
                sys.stdout.write(line + "\n")
                sys.stdout.flush()


if __name__ == "__main__":
    main()

import os
import socket
import subprocess
import sys
import time

import pytest
from safetensors.torch import load_file
from support import (
    COMMAND,
    FIXTURES,
    TINY_FUSION_SETTINGS,
    TINY_SETTINGS,
    build_set_options,
    parse_json_lines,
    read_run_artifacts,
)
from torch.testing import assert_close

from grasame_dgl import bert_mk, train
from grasame_dgl.graph_to_text.run import GraphToTextRun

# Steps have one or two graphs, so some shards of rank 1 are empty.
UNEVEN_SHARD_SETTINGS = {
    "batch_size": 3,
    "max_train_graphs": 14,
    "max_dev_graphs": 5,
    "max_target_tokens": 80,
}


@pytest.fixture(autouse=True)
def _use_loopback_interface(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo" if sys.platform == "linux" else "lo0")


def find_free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def start_ranks(run_directory, *options):
    """Start two ranks without torchrun, which would itself terminate a surviving rank."""
    environment = os.environ | {
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": find_free_port(),
        "WORLD_SIZE": "2",
        "OMP_NUM_THREADS": "1",
    }
    return [
        subprocess.Popen(
            [*COMMAND, "train", "--data", "demo", "--out", run_directory, *options],
            env=environment | {"RANK": rank},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        for rank in "01"
    ]


def wait_for_success(processes):
    for process in processes:
        _, stderr = process.communicate(timeout=200)
        assert process.returncode == 0, stderr


def run_torchrun(run_directory, *arguments):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    address = ["--master-addr=127.0.0.1", f"--master-port={find_free_port()}"]
    command = [*launcher, *address, *COMMAND[1:], *arguments, "--out", run_directory]
    result = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert result.stdout == f"{run_directory}\n", result.stderr
    return run_directory


def assert_metrics_close(*run_directories):
    metrics = (parse_json_lines((path / "metrics.jsonl").read_text()) for path in run_directories)
    for expected, actual in zip(*metrics, strict=True):
        assert actual == pytest.approx(expected, rel=1e-4)


def test_two_ranks_match_single_process_for_graph_to_text(tmp_path):
    runs = (
        train(out=tmp_path / "one", settings=TINY_SETTINGS | UNEVEN_SHARD_SETTINGS),
        run_torchrun(tmp_path / "two", "train", *build_set_options(**UNEVEN_SHARD_SETTINGS)),
    )
    assert_metrics_close(*runs)
    assert_close(*(load_file(run / "model.safetensors") for run in runs), rtol=0, atol=1e-4)
    expected, actual = (GraphToTextRun.open(run).read_records("outputs/dev.jsonl") for run in runs)
    assert actual == expected


@pytest.mark.parametrize(("command", "batch_size"), [("pretrain", 3), ("train", 1)])
def test_two_ranks_match_single_process_for_bert_mk(tmp_path, command, batch_size):
    knowledge = str(FIXTURES / "format-2/embedding")
    overrides = {"knowledge": knowledge, "dropout": 0, "batch_size": batch_size}
    settings = TINY_FUSION_SETTINGS | overrides
    options = [f"--set={key}={value}" for key, value in settings.items()]
    assert_metrics_close(
        getattr(bert_mk, command)(out=tmp_path / "one", settings=settings),
        run_torchrun(tmp_path / "two", "bert-mk", command, *options),
    )


def test_surviving_rank_exits_and_run_resumes_after_rank_is_killed(tmp_path):
    options = build_set_options(
        batch_size=3, dropout=0.1, checkpoint_minutes=0, max_train_graphs=100
    )
    expected_directory, run_directory = tmp_path / "uninterrupted", tmp_path / "killed"
    wait_for_success(start_ranks(expected_directory, *options))
    rank_0, rank_1 = start_ranks(run_directory, *options)
    while rank_0.poll() is None and not (run_directory / "resume/state.safetensors").exists():
        time.sleep(0.005)
    rank_1.kill()
    rank_1.communicate()
    _, stderr = rank_0.communicate(timeout=60)
    assert rank_0.returncode == 1
    assert "lost connection" in stderr
    assert "Traceback" not in stderr
    wait_for_success(start_ranks(run_directory, *options, "--resume"))
    assert read_run_artifacts(run_directory) == read_run_artifacts(expected_directory)

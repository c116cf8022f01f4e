"""Sends SIGKILL to training at random times, and checks that resuming changes no result.

A checkpoint is saved after every step, and every third kill waits until one is being written.
"""

import random
import subprocess
import time
from itertools import count

import pytest
from support import COMMAND, build_set_options, read_run_artifacts

MAX_KILLS_PER_RUN = 5
OPTIONS = build_set_options(
    epochs=3, dropout=0.1, checkpoint_minutes=0, max_train_graphs=100, max_dev_graphs=2
)


def start_training(run_directory):
    arguments = ["--quiet", "train", "--data", "demo", "--out", run_directory, "--resume", *OPTIONS]
    return subprocess.Popen(
        [*COMMAND, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )


def wait_for_success(process):
    _, stderr = process.communicate(timeout=300)
    assert process.returncode == 0, stderr


def wait_until(condition, process):
    while process.poll() is None and not condition():
        time.sleep(0.0002)


def start_training_and_wait_for_config(run_directory):
    config, start_time = run_directory / "config.yaml", time.time()
    process = start_training(run_directory)
    wait_until(lambda: config.exists() and config.stat().st_mtime > start_time, process)
    return process


@pytest.mark.parametrize("kill_count", [3, pytest.param(30, marks=pytest.mark.integration)])
def test_resume_after_sigkill_matches_uninterrupted_run(tmp_path, kill_count):
    expected_directory = tmp_path / "uninterrupted"
    process = start_training_and_wait_for_config(expected_directory)
    start_time = time.time()
    wait_until((expected_directory / "README.md").exists, process)
    max_delay_seconds = 1.5 * (time.time() - start_time) / MAX_KILLS_PER_RUN
    wait_for_success(process)

    rng, run_numbers, completed_kills = random.Random(0), count(1), 0
    while completed_kills < kill_count:
        run_directory = tmp_path / f"killed-{next(run_numbers)}"
        for _ in range(min(MAX_KILLS_PER_RUN, kill_count - completed_kills)):
            process = start_training_and_wait_for_config(run_directory)
            time.sleep(rng.uniform(0, max_delay_seconds))
            if completed_kills % 3 == 2:
                wait_until((run_directory / "resume/.state.safetensors.partial").exists, process)
            if process.poll() is not None:
                wait_for_success(process)
                break
            process.kill()
            process.communicate()
            completed_kills += 1
        wait_for_success(start_training(run_directory))
        assert read_run_artifacts(run_directory) == read_run_artifacts(expected_directory)

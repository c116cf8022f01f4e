"""Constants and helper functions shared by the tests."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from grasame_dgl.observer import Observer

FIXTURES = Path(__file__).with_name("fixtures")
COMMAND = [sys.executable, "-m", "grasame_dgl"]

TINY_T5 = FIXTURES / "format-1" / "base"
"""A randomly initialized T5 with hidden size 32, and a 400-token vocabulary from the demo data."""
TINY_SETTINGS = {
    "model": str(TINY_T5),
    "lora_rank": 4,
    "epochs": 1,
    "max_target_tokens": 64,
    "max_train_graphs": 40,
    "max_dev_graphs": 3,
    "batch_size": 8,
    "faithful": False,
    "precision": "fp32",
    "device": "cpu",
}
PLAIN_DECODING = ("--set", "verify=false")

TINY_BERT = FIXTURES / "format-2" / "base"
"""A randomly initialized BERT with hidden size 32, and the vocabulary of the BERT-MK example."""
TINY_EMBEDDING_SETTINGS = {"width": 16, "layers": 2, "transe_epochs": 40, "epochs": 2, "samples": 1}
TINY_FUSION_SETTINGS = {"model": str(TINY_BERT), "epochs": 1, "precision": "fp32", "device": "cpu"}

MADRID = [("Madrid", "country", "Spain")]
GRAPHS = [
    MADRID,
    [("Lisbon", "country", "Portugal"), ("Portugal", "capital", "Lisbon")],
    [
        ("Titan", "orbits", "Saturn"),
        ("Titan", "discoverer", "Huygens"),
        ("Saturn", "is a", "planet"),
    ],
    [("Eiffel_Tower", "completionYear", "1889")],
    [("Paella", "mainIngredient", "Rice"), ("Paella", "region", "Valencia")],
]


class AfterStepsObserver(Observer):
    """Calls `action` once, after `step_count` training steps."""

    def __init__(self, step_count, action):
        self.remaining_steps, self.action = step_count, action

    def advance(self, units, status=""):
        if status:  # Only training steps report a status.
            self.remaining_steps -= 1
            if self.remaining_steps == 0:
                self.action()


def build_set_options(**overrides):
    """Return `TINY_SETTINGS` with `overrides` as `--set` command-line arguments."""
    settings = TINY_SETTINGS | overrides
    return [part for key, value in settings.items() for part in ("--set", f"{key}={value}")]


def run_cli_process(*arguments, env=None, **options):
    """Run the command line in a subprocess. A None value in `env` unsets that variable."""
    variables = os.environ | (env or {})
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        env={name: value for name, value in variables.items() if value is not None},
        timeout=300,
        **options,
    )


def parse_json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


def read_losses(run_directory):
    records = parse_json_lines(Path(run_directory, "metrics.jsonl").read_text())
    return [record["loss"] for record in records if "loss" in record]


def read_run_artifacts(run_directory):
    """Return the bytes of the files that must not depend on whether training was interrupted."""
    return [
        Path(run_directory, name).read_bytes()
        for name in ("model.safetensors", "metrics.jsonl", "outputs/dev.jsonl")
    ]


def extract_code_blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", page.read_text())

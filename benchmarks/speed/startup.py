"""Measures the startup time of commands, and the data preparation before the first step."""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from statistics import median
from timeit import repeat

from grasame_dgl.data.corpus import Corpus
from grasame_dgl.data.example import Example
from grasame_dgl.graph.vocabulary import Vocabulary
from grasame_dgl.graph_to_text.dataset import GraphToTextDataset
from grasame_dgl.graph_to_text.inputs import select_inputs
from grasame_dgl.graph_to_text.settings import GraphToTextSettings


def measure_startup_seconds(
    corpus: Corpus[Example], settings: GraphToTextSettings, repeat_count: int
) -> dict[str, float]:
    """Return the median duration of each startup action, by label."""

    def run_command(*arguments: str) -> None:
        command = [sys.executable, "-m", "grasame_dgl", *arguments]
        subprocess.run(command, check=True, capture_output=True)

    def prepare_dataset() -> None:
        examples = select_inputs(settings, corpus).data.train
        GraphToTextDataset(
            examples, Vocabulary.load(settings.model, settings.linearization), settings
        )

    actions: dict[str, Callable[[], None]] = {
        "--help": partial(run_command, "--help"),
        "inspect demo": partial(run_command, "inspect", "demo"),
        f"{corpus.name} to the first step, model loading aside": prepare_dataset,
    }
    # timeit disables garbage collection unless the setup enables it again.
    return {
        label: median(repeat(action, "import gc; gc.enable()", repeat=repeat_count, number=1))
        for label, action in actions.items()
    }

"""Installs a run as the package's built-in model, with its weights converted to fp16.

Usage: python -m grasame_dgl.benchmarks.ship RUN
"""

import shutil
import sys
from pathlib import Path

from grasame_dgl.graph_to_text.run import TARGET_TOKENS_FILE, TRAINED_GRAPHS_FILE, GraphToTextRun
from grasame_dgl.storage.run_directory import CONFIG_FILE, MANIFEST_FILE, WEIGHTS_FILE, AnyRun
from grasame_dgl.storage.weights import load_tensors, save_tensors
from grasame_dgl.utils.hub import BUILT_IN_DIRECTORIES, BUILT_IN_NAME


def export_fp16_run(run: AnyRun, output_directory: Path) -> None:
    """Write the files of `run` that inference needs into `output_directory`."""
    weights, _ = load_tensors(run.get_file(WEIGHTS_FILE))
    fp16_weights = {key: tensor.half() for key, tensor in weights.items()}
    save_tensors(output_directory / WEIGHTS_FILE, fp16_weights)
    lists = (TARGET_TOKENS_FILE, TRAINED_GRAPHS_FILE) if isinstance(run, GraphToTextRun) else ()
    for filename in (CONFIG_FILE, MANIFEST_FILE, *lists):
        shutil.copy(run.get_file(filename), output_directory)


if __name__ == "__main__":
    export_fp16_run(GraphToTextRun.open(sys.argv[1]), BUILT_IN_DIRECTORIES[BUILT_IN_NAME])

"""Trains the built-in model and the fact checker, and exports both as they are packaged.

Usage: python -m grasame_dgl.benchmarks.rebuild DATA_DIRECTORY OUTPUT_DIRECTORY

DATA_DIRECTORY holds `rel2text/` and `dart-open/`. An interrupted rebuild resumes.
"""

import logging
import sys
from pathlib import Path

import yaml

from grasame_dgl.benchmarks.ship import export_fp16_run
from grasame_dgl.data.mixture import COMPOSED_NAME
from grasame_dgl.data.sources import open_corpus
from grasame_dgl.fact_checking.job import train_checker
from grasame_dgl.fact_checking.settings import CheckerRun
from grasame_dgl.graph_to_text.job import train
from grasame_dgl.graph_to_text.run import TRAINED_GRAPHS_FILE, GraphToTextRun
from grasame_dgl.utils.config import read_config
from grasame_dgl.utils.files import write_atomically, write_lines

MIXTURE_PATH = Path(__file__).with_name("open_domain") / "mixture.yaml"


def write_mixture(data_directory: Path, output_directory: Path) -> Path:
    """Write the built-in model's mixture with its paths resolved, and return the file."""

    def resolve_path(name: str) -> str:
        return str(data_directory.resolve() / name) if (data_directory / name).exists() else name

    mixture = yaml.safe_load(MIXTURE_PATH.read_bytes())
    mixture["exclude_relations_of"] = list(map(resolve_path, mixture["exclude_relations_of"]))
    for dataset in mixture["datasets"]:
        dataset["data"] = resolve_path(dataset["data"])
    path = output_directory / "mixture.yaml"
    write_atomically(path, yaml.safe_dump(mixture))
    return path


def export_runs(mixture_path: Path, output_directory: Path) -> None:
    """Export the runs `model` and `checker` of `output_directory` into its `package`."""
    run = GraphToTextRun.open(output_directory / "model")
    model_directory = output_directory / "package/default_model"
    export_fp16_run(run, model_directory)
    # The fingerprints of synthetic graphs would take megabytes, and no test set contains them.
    names = [dataset["data"] for dataset in read_config(mixture_path)["datasets"]]
    source_graphs = {
        example.compute_fingerprint()
        for name in names
        if name != COMPOSED_NAME
        for example in open_corpus(name).read("train")
    }
    write_lines(model_directory / TRAINED_GRAPHS_FILE, sorted(source_graphs))
    checker_run = CheckerRun.open(output_directory / "checker")
    export_fp16_run(checker_run, output_directory / "package/fact_checking/checker_model")


def rebuild_models(data_directory: Path, output_directory: Path) -> None:
    """Train and export both models. Copy `package` over `grasame_dgl` to make them built in."""
    mixture_path = write_mixture(data_directory, output_directory)
    train(mixture_path, output_directory / "model", "open-domain", resume=True)
    train_checker(mixture_path, output_directory / "checker")
    export_runs(mixture_path, output_directory)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    rebuild_models(*map(Path, sys.argv[1:]))

"""The `ratings export` and `ratings score` commands."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from grasame_dgl.cli.options import (
    PATH_OR_NAME,
    add_selection_options,
    json_option,
    open_data,
    required_data_option,
    split_option,
)
from grasame_dgl.cli.terminal import format_table
from grasame_dgl.observer import logger

if TYPE_CHECKING:
    from grasame_dgl.data.selection import Selection


@click.group("ratings")
def ratings_group() -> None:
    """Collect human ratings of fluency and meaning, as in the paper's Table 4.

    \b
    Example:
      grasame-dgl ratings export --data webnlg --hypotheses ours.txt --out study
      grasame-dgl ratings score study
    """


@ratings_group.command("export")
@required_data_option
@split_option
@click.option(
    "--hypotheses",
    "hypothesis_files",
    multiple=True,
    required=True,
    type=PATH_OR_NAME,
    metavar="FILE",
    help="A system's texts, one per line. Repeatable.",
)
@click.option(
    "--out",
    "study_directory",
    required=True,
    type=click.Path(path_type=Path),
    help="A new or empty directory.",
)
@click.option(
    "--graphs",
    "graph_count",
    type=click.IntRange(min=1),
    default=100,
    show_default=True,
    help="The number of graphs to sample.",
)
@click.option(
    "--raters",
    "rater_count",
    type=click.IntRange(min=1),
    default=3,
    show_default=True,
    help="The number of sheets to write.",
)
@click.option("--seed", default=123, show_default=True, help="The seed for sampling and shuffling.")
@add_selection_options
def export_command(
    data: str,
    split: str | None,
    hypothesis_files: tuple[str, ...],
    study_directory: Path,
    graph_count: int,
    rater_count: int,
    seed: int,
    selection: "Selection",
) -> None:
    """Write a blinded, shuffled sheet for each rater, including reference texts.

    \b
    Example:
      grasame-dgl ratings export --data webnlg --hypotheses a.txt --hypotheses b.txt --out study
    """
    from grasame_dgl.benchmarks.ratings import KEY_FILE, SHEETS_DIRECTORY, export_sheets
    from grasame_dgl.data.corpus import select_scorable_examples
    from grasame_dgl.scoring.hypotheses import read_hypotheses

    examples = open_data(data, selection).read(split)
    select_scorable_examples(examples, data)  # Raises if no example has a reference.
    texts_by_system = {
        file: read_hypotheses(file, examples, selection.encoding) for file in hypothesis_files
    }
    for sheet_path in export_sheets(
        examples, texts_by_system, study_directory, graph_count, rater_count, seed
    ):
        click.echo(sheet_path)
    logger.info(
        "Give raters the files in %s. Do not share %s: it identifies the systems.",
        study_directory / SHEETS_DIRECTORY,
        study_directory / KEY_FILE,
    )


@ratings_group.command("score")
@click.argument("study_directory", metavar="DIRECTORY", type=click.Path(path_type=Path))
@json_option
def score_command(study_directory: Path, as_json: bool) -> None:
    """Read the completed sheets, and print each system's mean ratings and Fleiss' κ.

    \b
    Example:
      grasame-dgl ratings score study
    """
    from grasame_dgl.benchmarks.ratings import CRITERIA, score_sheets

    report = score_sheets(study_directory)
    if as_json:
        click.echo(json.dumps(report, ensure_ascii=False))
        return
    rows = [
        [system, *(f"{mean:.2f}" for mean in means.values())]
        for system, means in report["means"].items()
    ]
    kappas = report["fleiss_kappa"].values()
    kappa_cells = ("undefined" if kappa is None else f"{kappa:.2f}" for kappa in kappas)
    rows.append([f"Fleiss' κ, {report['raters']} raters", *kappa_cells])
    click.echo(format_table(["", *CRITERIA], rows))

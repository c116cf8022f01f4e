"""The `generate` command."""

import sys
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import click

from grasame_dgl.cli.options import (
    PATH_OR_NAME,
    add_selection_options,
    make_set_option,
    open_file_or_triples,
    phrases_option,
    split_option,
    triples_option,
)
from grasame_dgl.cli.terminal import ProgressBar
from grasame_dgl.observer import NULL_OBSERVER, logger
from grasame_dgl.utils.hub import BUILT_IN_NAME

if TYPE_CHECKING:
    from grasame_dgl.data.example import Example
    from grasame_dgl.data.selection import Selection
    from grasame_dgl.generation.description import Description


@click.command("generate")
@click.argument("file", required=False, type=PATH_OR_NAME)
@triples_option
@click.option(
    "--run",
    "run_name",
    type=PATH_OR_NAME,
    metavar="RUN",
    default=BUILT_IN_NAME,
    show_default=True,
    help="A run directory, a hub id, or built-in-webnlg.",
)
@phrases_option
@split_option
@click.option(
    "--json",
    "as_json",
    is_flag=True,
    help="Print JSON Lines, with the verdict on each triple and how its sentence was made.",
)
@click.option(
    "-o",
    "--out",
    type=PATH_OR_NAME,
    metavar="FILE",
    help="Write a file ending in .txt, .jsonl or .csv, instead of printing.",
)
@click.option("--show-triples", is_flag=True, help="Print each graph above its text.")
@make_set_option("Override beams, verify, precision and more; see docs/training.md.")
@add_selection_options
def generate_command(
    file: str | None,
    triples: tuple[str, ...],
    run_name: str,
    phrases: str | None,
    split: str | None,
    as_json: bool,
    out: str | None,
    show_triples: bool,
    settings: Mapping[str, object],
    selection: "Selection",
) -> None:
    """Print one line of text for each graph of FILE (- is standard input).

    \b
    Example:
      grasame-dgl generate --triple "Madrid | country | Spain"
      grasame-dgl generate triples.csv --run runs/ours -o texts.csv
    """
    from grasame_dgl.generation.output import format_results, validate_output_path, write_output
    from grasame_dgl.graph_to_text.run import GraphToTextRun

    suffix = ".jsonl" if as_json else ".txt"
    if out is not None:
        inputs = filter(None, (file, phrases, selection.names, *selection.node_paths))
        validate_output_path(Path(out), (Path(path).expanduser() for path in inputs))
        suffix = Path(out).suffix.lower()
        if as_json and suffix != ".jsonl":
            raise click.UsageError(f"--json writes JSON Lines, but '{out}' does not end in .jsonl.")
    # Validate the input, the run and the settings before the slow import of torch.
    corpus = open_file_or_triples(file, triples, selection)
    graph_count = None if corpus.is_stream else sum(1 for _ in corpus.stream(split))
    examples = corpus.stream(split)
    first_example = next(examples)
    run = GraphToTextRun.open(run_name)
    settings = {**settings, "phrases": phrases} if phrases else settings
    run.resolve_generation_settings(settings)

    # On a terminal, the printed texts already show the progress.
    progress = NULL_OBSERVER if sys.stdout.isatty() and out is None else ProgressBar()
    incomplete_count = 0

    def iter_results() -> Iterator[tuple["Example", "Description"]]:
        from grasame_dgl.graph_to_text.pipeline import GraphToText

        nonlocal incomplete_count
        model = GraphToText.load(run, **settings)
        progress.begin("Writing", graph_count, "graph")
        for example, description in model.stream(chain([first_example], examples)):
            yield example, description
            incomplete_count += bool(description.missing)
            progress.advance(1)
        progress.end()

    chunks = format_results(iter_results(), suffix, show_triples)
    if out is None:
        for chunk in chunks:
            click.echo(chunk, nl=False)
    else:
        write_output(Path(out), chunks)
    if incomplete_count and suffix != ".jsonl":
        logger.warning(
            "Unverified texts that appear to omit a triple: %d. --json lists the missing triples.",
            incomplete_count,
        )

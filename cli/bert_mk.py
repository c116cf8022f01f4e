"""The `grasame-dgl bert-mk` commands."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from grasame_dgl.cli.bert_mk_queries import export_command, neighbors_command, query_command
from grasame_dgl.cli.options import (
    PATH_OR_NAME,
    add_reading_options,
    add_selection_options,
    combine_options,
    encoding_option,
    json_option,
    make_set_option,
    make_training_options,
    split_option,
)
from grasame_dgl.cli.terminal import ProgressBar, format_table, is_main_process

if TYPE_CHECKING:
    from grasame_dgl.data.selection import Selection

_DEFAULT_HELP = "  [default: the example in the package]"
_KG_HELP = f"A file of triples, a directory of splits, or UMLS RRF files.{_DEFAULT_HELP}"
_DATA_HELP = "A file or a directory of splits: PubTator, a table of sentences, JSON Lines or text."

_run_option = click.option(
    "--run", type=PATH_OR_NAME, required=True, metavar="RUN", help="A run from `bert-mk train`."
)
_training_options = make_training_options("docs/bert-mk.md")
_fusion_options = combine_options(
    click.option("--data", type=PATH_OR_NAME, metavar="DATA", help=_DATA_HELP + _DEFAULT_HELP),
    click.option(
        "--knowledge", type=PATH_OR_NAME, metavar="RUN", help="A run from `embed` or `pretrain`."
    ),
    _training_options,
    encoding_option,
)


@click.group("bert-mk", commands=[query_command, neighbors_command, export_command])
def bert_mk_group() -> None:
    """Fuse a knowledge graph into BERT, for entity typing and relation extraction.

    \b
    Example:
      grasame-dgl bert-mk embed --out runs/kg
      grasame-dgl bert-mk train --knowledge runs/kg --out runs/relations
      grasame-dgl bert-mk predict --run runs/relations --text "Ibuprofen led to gastritis."
    """


@bert_mk_group.command("embed")
@click.option("--kg", type=PATH_OR_NAME, metavar="DATA", help=_KG_HELP)
@_training_options
@json_option
@add_selection_options
def embed_command(as_json: bool, **options: Any) -> None:
    """Train TransE and the knowledge graph Transformer, score both, and export their vectors.

    \b
    Example:
      grasame-dgl bert-mk embed --kg triples.tsv --names names.tsv --out runs/kg
    """
    from grasame_dgl.bert_mk.kg.job import embed
    from grasame_dgl.bert_mk.runs import EmbeddingRun

    run_directory = embed(**options, observer=ProgressBar())
    report = EmbeddingRun.open(run_directory).read_scores()
    if as_json:
        click.echo(json.dumps({**report, "run": str(run_directory)}))
        return
    if test_count := report["triples"]["test"]:
        rows = [
            [model, *(f"{value:.3f}" for value in report[model].values())]
            for model in ("transe", "contextual")
        ]
        click.echo(format_table(["Filtered", *report["transe"]], rows))
        click.echo(
            f"\nTest triples: {test_count:,}, with {report['unseen_test_triples']:,} unseen, "
            "which count as misses."
        )
    else:
        click.echo("There are no test triples, and so no scores.")
    click.echo(run_directory)


@bert_mk_group.command("pretrain")
@_fusion_options
def pretrain_command(**options: Any) -> None:
    """Train the fusion layers on unannotated text, and print the run directory.

    \b
    Example:
      grasame-dgl bert-mk pretrain --data abstracts.txt --knowledge runs/kg --out runs/fused
    """
    from grasame_dgl.bert_mk.text.job import pretrain

    _print_run_directory(pretrain(**options, observer=ProgressBar()))


@bert_mk_group.command("train")
@click.option(
    "--task",
    type=click.Choice(["typing", "sentences", "documents"]),
    help="Entity typing, or relations in sentences or in documents.  [default: from the data]",
)
@_fusion_options
def train_command(**options: Any) -> None:
    """Fine-tune on annotated texts, and print the run directory.

    \b
    Example:
      grasame-dgl bert-mk train --task documents --data bc5cdr --knowledge runs/fused
    """
    from grasame_dgl.bert_mk.text.job import train

    _print_run_directory(train(**options, observer=ProgressBar()))


@bert_mk_group.command("evaluate")
@click.option(
    "--data",
    type=PATH_OR_NAME,
    required=True,
    metavar="DATA",
    help=f"{_DATA_HELP} `demo` is the example.",
)
@split_option
@_run_option
@make_set_option("Override device, precision or negative_labels.")
@encoding_option
@json_option
def evaluate_command(as_json: bool, **options: Any) -> None:
    """Score a run on annotated texts.

    \b
    Example:
      grasame-dgl bert-mk evaluate --data bc5cdr --run runs/relations
    """
    from grasame_dgl.bert_mk.text.evaluation import evaluate

    report = evaluate(**options, observer=ProgressBar())
    if as_json:
        click.echo(json.dumps(report, ensure_ascii=False))
    else:
        rows = [[key, _format_report_value(value)] for key, value in report.items()]
        click.echo(format_table(["", ""], rows))


@bert_mk_group.command("predict")
@click.argument("file", type=PATH_OR_NAME, required=False)
@click.option("--text", "texts", multiple=True, help="A text, instead of FILE. Repeatable.")
@split_option
@_run_option
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["pubtator", "jsonl"]),
    default="pubtator",
    show_default=True,
    help="JSON Lines includes the probabilities.",
)
@click.option("--json", "as_json", is_flag=True, help="The same as --format jsonl.")
@make_set_option("Override device or precision.")
@encoding_option
def predict_command(
    file: str | None,
    texts: tuple[str, ...],
    split: str | None,
    run: str,
    output_format: str,
    as_json: bool,
    settings: dict[str, object],
    encoding: str | None,
) -> None:
    """Annotate the texts in FILE (- is standard input). A plain text file has one per line.

    \b
    Example:
      grasame-dgl bert-mk predict --run runs/relations --text "Ibuprofen led to gastritis."
    """
    from grasame_dgl.bert_mk.runs import TaskRun
    from grasame_dgl.bert_mk.text.data.pubtator import format_pubtator
    from grasame_dgl.bert_mk.text.data.readers import open_documents

    if file and texts:
        raise click.UsageError("Give a FILE or --text options, not both.")
    if not file and not texts and sys.stdin.isatty():
        raise click.UsageError("Give a FILE, --text, or - to read standard input.")
    task_run = TaskRun.open(run)
    documents = open_documents(texts or file or "-", task_run.settings.task, encoding).read(split)

    from grasame_dgl.bert_mk.text.annotator import Annotator

    for document in Annotator.load(task_run, **settings).predict(documents, ProgressBar()):
        if as_json or output_format == "jsonl":
            click.echo(json.dumps(document.to_record(), ensure_ascii=False))
        else:
            click.echo(format_pubtator(document))


@bert_mk_group.command("draw-graph")
@click.option("--kg", type=PATH_OR_NAME, metavar="DATA", default="demo", help=_KG_HELP)
@click.option("--entity", help="The center, by id or name.  [default: the one in most triples]")
@click.option("--seed", type=click.IntRange(min=0), default=0, help="The sampling seed.")
@click.option(
    "-o",
    "--out",
    type=PATH_OR_NAME,
    required=True,
    help="A file ending in .svg, .png, .pdf or .json.",
)
@add_reading_options
def draw_graph_command(
    kg: str, entity: str | None, seed: int, out: str, selection: "Selection"
) -> None:
    """Draw an entity's subgraph, its node sequence and its attention mask.

    \b
    Example:
      grasame-dgl bert-mk draw-graph --entity ibuprofen -o subgraph.svg
    """
    from grasame_dgl.bert_mk.kg.readers import read_graph
    from grasame_dgl.viz.figures import get_output_format
    from grasame_dgl.viz.subgraph import SUBGRAPH_FORMATS, save_subgraph

    get_output_format(out, SUBGRAPH_FORMATS)  # Rejects an unsupported suffix before any work.
    if Path(out).resolve() == Path(kg).resolve():
        raise click.UsageError(f"Output '{out}' is the input file, and would be overwritten.")
    graph = read_graph(kg, selection=selection)

    from grasame_dgl.bert_mk.kg.labeled_subgraph import LabeledSubgraph

    save_subgraph(LabeledSubgraph.from_graph(graph, entity, seed), out)
    click.echo(out)


def _format_report_value(value: object) -> object:
    if isinstance(value, list):
        return ", ".join(value) or "(none)"
    return f"{value:.2f}" if isinstance(value, float) else value


def _print_run_directory(run_directory: Path) -> None:
    if is_main_process():
        click.echo(run_directory)

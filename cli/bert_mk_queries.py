"""The `grasame-dgl bert-mk` commands that query an `embed` run."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from grasame_dgl.cli.options import PATH_OR_NAME, combine_options
from grasame_dgl.cli.terminal import format_table

if TYPE_CHECKING:
    from grasame_dgl.bert_mk.queries.entity_vectors import Neighbor, VectorKind
    from grasame_dgl.bert_mk.queries.triple_predictor import Answer

_model_options = combine_options(
    click.option(
        "--run", type=PATH_OR_NAME, required=True, metavar="RUN", help="A run from `bert-mk embed`."
    ),
    click.option(
        "--vectors",
        type=click.Choice(["contextual", "transe"]),
        default="contextual",
        show_default=True,
        help="Which of the run's two models to use.",
    ),
)
_result_options = combine_options(
    click.option(
        "--count",
        type=click.IntRange(min=1),
        default=10,
        show_default=True,
        help="The maximum number of entities.",
    ),
    click.option("--json", "as_json", is_flag=True, help="Print one JSON object per entity."),
)


@click.command("query")
@click.option("--head", help="Rank the tails for this entity, given by id or name.")
@click.option("--relation", required=True, help="The relation, by id or name.")
@click.option("--tail", help="Rank the heads for this entity, given by id or name.")
@_model_options
@click.option("--include-known", is_flag=True, help="Keep the answers that the graph contains.")
@click.option(
    "--kg",
    type=PATH_OR_NAME,
    metavar="DATA",
    help="The graph that `embed` was given, if the run does not store its triples.",
)
@_result_options
def query_command(
    head: str | None,
    relation: str,
    tail: str | None,
    run: str,
    vectors: "VectorKind",
    include_known: bool,
    kg: str | None,
    count: int,
    as_json: bool,
) -> None:
    """Predict the missing tail or head of a triple.

    \b
    Example:
      grasame-dgl bert-mk query --run runs/kg --head ibuprofen --relation treats
    """
    if bool(head) == bool(tail):
        raise click.UsageError("Give either --head or --tail. The other is predicted.")

    from grasame_dgl.bert_mk.queries.triple_predictor import Answer, TriplePredictor

    predictor = TriplePredictor.load(run, vectors, kg)
    predict_answers = predictor.predict_tails if head else predictor.predict_heads
    answers = predict_answers(head or tail or "", relation, count, include_known)
    _print_results(answers, Answer._fields if include_known else Answer._fields[:-1], as_json)


@click.command("neighbors")
@click.argument("entity")
@_model_options
@_result_options
def neighbors_command(
    entity: str, run: str, vectors: "VectorKind", count: int, as_json: bool
) -> None:
    """List the entities whose vectors are most similar to that of ENTITY, an id or a name.

    \b
    Example:
      grasame-dgl bert-mk neighbors ibuprofen --run runs/kg
    """
    from grasame_dgl.bert_mk.queries.entity_vectors import EntityVectors, Neighbor

    neighbors = EntityVectors.load(run, vectors).find_neighbors(entity, count)
    _print_results(neighbors, Neighbor._fields, as_json)


@click.command("export")
@_model_options
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["projector", "word2vec"]),
    required=True,
    help="A directory for TensorBoard's projector, or a file in word2vec's text format.",
)
@click.option("--by-name", is_flag=True, help="For word2vec, use names as keys instead of ids.")
@click.option("-o", "--out", type=PATH_OR_NAME, required=True, help="The directory or file.")
def export_command(
    run: str, vectors: "VectorKind", output_format: str, by_name: bool, out: str
) -> None:
    """Export the entity vectors, and print the output path.

    \b
    Example:
      grasame-dgl bert-mk export --run runs/kg --format word2vec -o vectors.txt
    """
    from grasame_dgl.bert_mk.queries.entity_vectors import EntityVectors

    entity_vectors = EntityVectors.load(run, vectors)
    if output_format == "projector":
        entity_vectors.export_projector(out)
    else:
        entity_vectors.export_word2vec(out, by_name)
    click.echo(out)


def _print_results(
    results: "Sequence[Answer | Neighbor]", columns: Sequence[str], as_json: bool
) -> None:
    if as_json:
        for result in results:
            click.echo(json.dumps(result._asdict(), ensure_ascii=False))
        return
    rows = [
        [f"{cell:.3f}" if isinstance(cell, float) else cell for cell in result[: len(columns)]]
        for result in results
    ]
    click.echo(format_table(columns, rows))

"""The `draw-graph` command."""

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

from grasame_dgl.cli.options import (
    PATH_OR_NAME,
    add_selection_options,
    make_list_option,
    open_file_or_triples,
    split_option,
    triples_option,
)
from grasame_dgl.errors import GrasameError
from grasame_dgl.utils.hub import DEFAULT_BASE_MODEL

if TYPE_CHECKING:
    from grasame_dgl.data.selection import Selection
    from grasame_dgl.viz.attention_figure import LayerChoice


def _parse_layer(_: click.Context, __: click.Parameter, value: str | None) -> "LayerChoice":
    if value is None:
        return None
    if value == "all":
        return "all"
    if not value.isdecimal() or int(value) < 1:
        raise click.BadParameter(f"expected a layer number from 1, or 'all', not '{value}'.")
    return int(value)


@click.command("draw-graph")
@click.argument("file", required=False, type=PATH_OR_NAME)
@triples_option
@click.option(
    "--index", type=click.IntRange(min=0), default=0, help="The zero-based index of FILE's graph."
)
@split_option
@click.option(
    "-o",
    "--out",
    "output_file",
    required=True,
    type=PATH_OR_NAME,
    metavar="OUT",
    help="A file ending in .svg, .png, .pdf, .html, .json or .graphml.",
)
@make_list_option("--edges", "The edge types to draw.", default="r1,r2,r3,r4,r5")
@click.option(
    "--tokenizer",
    type=PATH_OR_NAME,
    metavar="MODEL",
    help=f"The model whose tokenizer is used.  [default: {DEFAULT_BASE_MODEL}]",
)
@click.option("--entity-view", is_flag=True, help="Add the entity-relation view.")
@click.option(
    "--run",
    type=PATH_OR_NAME,
    metavar="RUN",
    help="Add this model's generated text and attention maps.",
)
@click.option(
    "--layer",
    metavar="N|all",
    callback=_parse_layer,
    help="The encoder layer of the attention maps.  [default: the one that the GNN changes most]",
)
@add_selection_options
def draw_graph_command(
    file: str | None,
    triples: tuple[str, ...],
    index: int,
    split: str | None,
    output_file: str,
    edges: list[str],
    tokenizer: str | None,
    entity_view: bool,
    run: str | None,
    layer: "LayerChoice",
    selection: "Selection",
) -> None:
    """Draw the token graph that the model receives, and print the paths written.

    \b
    Example:
      grasame-dgl draw-graph --triple "Madrid | country | Spain" -o graph.svg
    """
    from grasame_dgl.viz.drawing import DRAWING_FORMATS, Drawing
    from grasame_dgl.viz.figures import get_output_format

    get_output_format(output_file, DRAWING_FORMATS)
    if run and tokenizer:
        raise click.UsageError("A run has its own tokenizer. Pass --run or --tokenizer, not both.")
    if layer and not run:
        raise click.UsageError("--layer selects an attention map, which requires --run RUN.")
    if file and Path(output_file).resolve() == Path(file).resolve():
        raise GrasameError(
            f"--out '{output_file}' is the input file and would be overwritten. Use another path."
        )
    corpus = open_file_or_triples(file, triples, selection)
    examples = list(islice(corpus.stream(split), index + 1))
    if len(examples) <= index:
        raise GrasameError(
            f"--index {index} is out of range; expected a value from 0 to {len(examples) - 1}."
        )
    model = None
    if run:
        from grasame_dgl.graph_to_text.pipeline import GraphToText

        model = GraphToText.load(run, verify=False)
    drawing = Drawing.of(
        examples[index],
        model,
        edges=edges,
        tokenizer=tokenizer or DEFAULT_BASE_MODEL,
        entities=entity_view,
        layer=layer,
    )
    for path in drawing.save(output_file):
        click.echo(path)

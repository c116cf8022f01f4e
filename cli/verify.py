"""The `verify` command."""

import json
from typing import TYPE_CHECKING

import click

from grasame_dgl.cli.options import (
    PATH_OR_NAME,
    add_selection_options,
    open_file_or_triples,
    phrases_option,
    split_option,
    triples_option,
)
from grasame_dgl.cli.terminal import ProgressBar
from grasame_dgl.errors import GrasameError

if TYPE_CHECKING:
    from grasame_dgl.data.selection import Selection

REJECTED_EXIT_CODE = 3


@click.command("verify")
@click.argument("file", required=False, type=PATH_OR_NAME)
@triples_option
@click.option("--text", help="The text of a single graph.")
@click.option(
    "--hypotheses",
    type=PATH_OR_NAME,
    metavar="FILE",
    help="One text per line for each graph.  [default: the texts in FILE]",
)
@phrases_option
@split_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines with every verdict.")
@add_selection_options
def verify_command(
    file: str | None,
    triples: tuple[str, ...],
    text: str | None,
    hypotheses: str | None,
    phrases: str | None,
    split: str | None,
    as_json: bool,
    selection: "Selection",
) -> None:
    """Check that texts from any system state their graphs, and nothing else.

    The exit status is 3 if a text is rejected.

    \b
    Example:
      grasame-dgl verify --triple "Acme | owns | Bolt" --text "Acme is owned by Bolt."
      grasame-dgl verify graphs.jsonl --hypotheses texts.txt --json
    """
    from grasame_dgl.fact_checking.verifier import Verifier
    from grasame_dgl.scoring.hypotheses import read_hypotheses
    from grasame_dgl.scoring.verification import list_errors

    if text is not None and hypotheses:
        raise click.UsageError("Pass --text or --hypotheses, not both.")
    examples = open_file_or_triples(file, triples, selection).read(split)
    if text is not None:
        if len(examples) > 1:
            raise click.UsageError(
                f"--text is for one graph, not {len(examples)}. Use --hypotheses."
            )
        texts = [text]
    elif hypotheses:
        texts = read_hypotheses(hypotheses, len(examples), selection.encoding)
    else:
        if numbers := [n for n, example in enumerate(examples, 1) if not example.references]:
            raise GrasameError(f"Graph {numbers[0]} has no text. Pass --text or --hypotheses.")
        texts = [reference for example in examples for reference in example.references]
        examples = [example for example in examples for _ in example.references]

    verifications = Verifier(phrases).verify(examples, texts, ProgressBar())
    for example, checked_text, verification in zip(examples, texts, verifications, strict=True):
        if as_json:
            id_entry = {"id": example.id} if example.id else {}
            record = {**id_entry, "text": checked_text, **verification.to_record()}
            click.echo(json.dumps(record, ensure_ascii=False))
        else:
            status = "passed" if verification.is_passed else "rejected"
            lines = [f"{status}: {' '.join(checked_text.split())}", *list_errors(verification)]
            click.echo("\n  ".join(lines))
    if not all(verification.is_passed for verification in verifications):
        click.get_current_context().exit(REJECTED_EXIT_CODE)

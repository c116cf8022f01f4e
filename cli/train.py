"""The `train` command."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import click

from grasame_dgl.cli.options import (
    DATA_HELP,
    PATH_OR_NAME,
    add_selection_options,
    make_training_options,
)
from grasame_dgl.cli.terminal import ProgressBar, is_main_process

if TYPE_CHECKING:
    from grasame_dgl.data.selection import Selection


@click.command("train")
@click.option(
    "--data", type=PATH_OR_NAME, metavar="DATA", help=f"{DATA_HELP}  [default: the demo corpus]"
)
@make_training_options("docs/training.md")
@add_selection_options
def train_command(
    config: str | None,
    data: str | None,
    out: str | None,
    settings: Mapping[str, object],
    resume: bool,
    selection: "Selection",
) -> None:
    """Train a model, and print its run directory.

    CONFIG is a YAML file or a preset: default, large, paper, frozen, lora or full.

    \b
    Example:
      grasame-dgl train --data webnlg --out runs/webnlg
    """
    from grasame_dgl.graph_to_text.job import train

    run_directory = train(data, out, config, settings, resume, selection, ProgressBar())
    if is_main_process():
        from grasame_dgl.viz.run_report import write_run_report

        write_run_report(run_directory)
        click.echo(run_directory)

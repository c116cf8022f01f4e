"""The `report` command."""

from pathlib import Path

import click


@click.command("report")
@click.argument("run_directory", metavar="RUN", type=click.Path(path_type=Path))
def report_command(run_directory: Path) -> None:
    """Regenerate RUN/report.html. It also works during training.

    \b
    Example:
      grasame-dgl report runs/webnlg
    """
    from grasame_dgl.viz.run_report import write_run_report

    click.echo(write_run_report(run_directory))

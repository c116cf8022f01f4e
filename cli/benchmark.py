"""The `benchmark` command."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

from grasame_dgl.cli.options import (
    DATA_HELP,
    PATH_OR_NAME,
    add_selection_options,
    make_set_option,
    metrics_option,
)
from grasame_dgl.cli.terminal import ProgressBar, format_table
from grasame_dgl.observer import logger

if TYPE_CHECKING:
    from grasame_dgl.data.selection import Selection


@click.command("benchmark")
@click.argument("suite", required=False, type=PATH_OR_NAME)
@click.option(
    "--data", type=PATH_OR_NAME, metavar="DATA", help=f"{DATA_HELP}  [default: the suite's release]"
)
@click.option(
    "--out",
    "output_directory",
    type=click.Path(file_okay=False, path_type=Path),
    default="results",
    show_default=True,
    help="The results directory. Suites reuse the runs that it contains.",
)
@click.option(
    "--scale",
    default="laptop",
    show_default=True,
    help="smoke (minutes), screen (a sample), laptop (T5-small) or paper (T5-large).",
)
@click.option(
    "--seeds",
    "seed_count",
    type=click.IntRange(min=1),
    default=1,
    show_default=True,
    help="The number of consecutive seeds, starting at the `seed` setting.",
)
@metrics_option
@click.option(
    "--dry-run", is_flag=True, help="Print the estimated time and the current results only."
)
@make_set_option("Override a setting in every run, or a setting of the suite itself.")
@add_selection_options
def benchmark_command(
    suite: str | None,
    data: str | None,
    output_directory: Path,
    scale: str,
    seed_count: int,
    metrics: list[str] | None,
    dry_run: bool,
    settings: Mapping[str, object],
    selection: "Selection",
) -> None:
    """Reproduce a table of the paper, or measure speed. Without SUITE, list the suites.

    Repeating an interrupted command resumes it.

    \b
    Example:
      grasame-dgl benchmark main --scale smoke
      grasame-dgl benchmark ablation --seeds 3 --set epochs=1
    """
    from grasame_dgl.benchmarks.catalogue import Request, create_runner, list_benchmarks

    if suite is None:
        click.echo("\n".join(f"{name:<15} {title}" for name, title in list_benchmarks().items()))
        return
    request = Request(
        output_directory, data, selection, scale, seed_count, settings, metrics, ProgressBar()
    )
    runner = create_runner(suite, request)
    logger.info(runner.estimate())
    if not dry_run:
        runner.run()
        logger.info("The results are in %s.", output_directory)
    title, header, rows, notes = runner.summary()
    click.echo("\n".join([title, format_table(header, rows), "", *notes]))

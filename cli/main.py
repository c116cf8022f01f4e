"""The `grasame-dgl` entry point, and the conversion of exceptions to messages and exit codes."""

import errno
import io
import signal
import sys

import click

from grasame_dgl import __version__
from grasame_dgl.cli.benchmark import benchmark_command
from grasame_dgl.cli.bert_mk import bert_mk_group
from grasame_dgl.cli.draw_graph import draw_graph_command
from grasame_dgl.cli.evaluate import evaluate_command
from grasame_dgl.cli.generate import generate_command
from grasame_dgl.cli.inspect import inspect_command
from grasame_dgl.cli.push_to_hub import push_to_hub_command
from grasame_dgl.cli.ratings import ratings_group
from grasame_dgl.cli.report import report_command
from grasame_dgl.cli.serve import serve_command
from grasame_dgl.cli.terminal import configure_logging
from grasame_dgl.cli.train import train_command
from grasame_dgl.cli.verify import verify_command
from grasame_dgl.errors import GrasameError


class _ErrorHandlingGroup(click.Group):
    """Reports expected errors as one line on standard error, without a traceback."""

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except GrasameError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(error.exit_code)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(128 + signal.SIGINT)
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise  # click exits silently on a closed pipe.
            click.echo(f"Error: {error}", err=True)
            ctx.exit(1)


@click.group(
    "grasame-dgl",
    cls=_ErrorHandlingGroup,
    commands=[
        train_command,
        generate_command,
        verify_command,
        serve_command,
        evaluate_command,
        inspect_command,
        draw_graph_command,
        report_command,
        push_to_hub_command,
        benchmark_command,
        ratings_group,
        bert_mk_group,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__)
def main() -> None:
    """Turn knowledge-graph triples into text with GraSAME, or fuse a graph into BERT.

    \b
    Example:
      grasame-dgl generate --triple "Madrid | country | Spain"
      grasame-dgl train --data ours.csv --set init=built-in --out runs/ours
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    configure_logging(quiet=click.get_current_context().meta.get("quiet", False))


def _apply_quiet_flag(context: click.Context, _: click.Parameter, is_quiet: bool) -> None:
    if is_quiet:
        context.meta["quiet"] = True
        configure_logging(quiet=True)


def _add_common_options(command: click.Command) -> None:
    """Add `--quiet` to `command` and all of its subcommands."""
    click.option(
        "--quiet",
        "-q",
        is_flag=True,
        expose_value=False,
        callback=_apply_quiet_flag,
        help="Print only results and warnings, without progress.",
    )(command)
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            _add_common_options(subcommand)


_add_common_options(main)

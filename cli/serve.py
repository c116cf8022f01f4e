"""The `serve` command."""

from collections.abc import Mapping

import click

from grasame_dgl.cli.options import OptionDecorator, make_set_option, phrases_option, run_option
from grasame_dgl.errors import import_optional
from grasame_dgl.serving.settings import ServerLimits


def _make_limit_option(field_name: str, help_text: str) -> OptionDecorator:
    return click.option(
        f"--{field_name.replace('_', '-')}",
        type=click.IntRange(min=1),
        default=getattr(ServerLimits(), field_name),
        show_default=True,
        help=help_text,
    )


@click.command("serve")
@run_option
@phrases_option
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="The TCP port; 0 chooses a free one.",
)
@_make_limit_option("max_queue", "The requests that can wait at each endpoint.")
@_make_limit_option("max_triples", "The triples in a request.")
@_make_limit_option("max_body_bytes", "The size of a request body.")
@make_set_option("Override beams, verify, precision and more; see docs/training.md.")
def serve_command(
    run_name: str,
    phrases: str | None,
    host: str,
    port: int,
    settings: Mapping[str, object],
    **limits: int,
) -> None:
    """Serve POST /generate, POST /verify and GET /health, and print the URL when ready.

    \b
    Example:
      grasame-dgl serve
      grasame-dgl serve --run runs/ours --port 8080
    """
    for module in ("fastapi", "uvicorn"):
        import_optional(module, "serve")
    from grasame_dgl.graph_to_text.run import GraphToTextRun
    from grasame_dgl.serving.server import open_listener, serve_model

    # Validate the run, the settings and the address before the slow import of torch.
    run = GraphToTextRun.open(run_name)
    settings = {**settings, "phrases": phrases} if phrases else settings
    run.resolve_generation_settings(settings)
    with open_listener(host, port) as listener:
        from grasame_dgl.graph_to_text.pipeline import GraphToText

        model = GraphToText.load(run, **settings)
        serve_model(model, listener, ServerLimits(**limits), click.echo)

"""The `push-to-hub` command."""

from pathlib import Path

import click


@click.command("push-to-hub")
@click.argument("run_directory", metavar="RUN", type=click.Path(path_type=Path))
@click.argument("repo_id", metavar="OWNER/NAME")
@click.option("--public", "is_public", is_flag=True, help="Create the repository as public.")
@click.option(
    "--include-data",
    is_flag=True,
    help="Also upload entity names, categories, hashes and token ids from the training data.",
)
@click.option(
    "--base-model", metavar="HUB_ID", help="The base model, if RUN was trained from a local copy."
)
def push_to_hub_command(
    run_directory: Path, repo_id: str, is_public: bool, include_data: bool, base_model: str | None
) -> None:
    """Upload a run to the Hugging Face Hub, without your texts or local paths.

    \b
    Example:
      grasame-dgl push-to-hub runs/ours our-team/graph-to-text
    """
    from grasame_dgl.sharing import push_to_hub

    click.echo(push_to_hub(run_directory, repo_id, not is_public, include_data, base_model))

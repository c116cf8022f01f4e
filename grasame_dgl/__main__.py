"""Entry point for `python -m grasame_dgl`, which torchrun uses to start the command line."""

from grasame_dgl.cli.main import main

main(prog_name="grasame-dgl")

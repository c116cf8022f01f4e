"""Command names, help texts and shell completion."""

import pytest
from click.testing import CliRunner

from grasame_dgl.cli.main import main

PATH_OPTIONS = {
    "train": "--data --out --names",
    "serve": "--run --phrases",
    "generate": "--run --phrases --names",
    "verify": "--hypotheses --phrases --names",
    "evaluate": "--data --run --hypotheses --out",
    "inspect": "--names",
    "draw-graph": "--out --run --tokenizer",
    "report": "",
    "push-to-hub": "",
    "benchmark": "--data",
    "ratings": "",
    "ratings export": "--data --hypotheses --out",
    "ratings score": "",
    "bert-mk": "",
    "bert-mk embed": "--kg --out --names",
    "bert-mk pretrain": "--data --knowledge --out",
    "bert-mk train": "--data --knowledge --out",
    "bert-mk evaluate": "--data --run",
    "bert-mk predict": "--run",
    "bert-mk query": "--run --kg",
    "bert-mk neighbors": "--run",
    "bert-mk export": "--run --out",
    "bert-mk draw-graph": "--kg --out --names",
}
"""Every released command, with its options that accept a file name."""


def iter_command_names(group, prefix=""):
    for name, command in getattr(group, "commands", {}).items():
        yield prefix + name
        yield from iter_command_names(command, f"{prefix}{name} ")


def complete_command_line(command_line):
    environment = {
        "_GRASAME_DGL_COMPLETE": "bash_complete",
        "COMP_WORDS": f"grasame-dgl {command_line}",
        "COMP_CWORD": str(len(command_line.split())),
    }
    return CliRunner().invoke(main, prog_name="grasame-dgl", env=environment).output.strip()


def test_commands_have_released_names():
    assert set(iter_command_names(main)) == PATH_OPTIONS.keys()


@pytest.mark.parametrize("command", PATH_OPTIONS)
def test_help_has_example_and_quiet_option(run_cli, command):
    help_text = run_cli(*command.split(), "--help").stdout
    assert f"grasame-dgl {command}" in help_text.partition("Example:")[2]
    assert "--quiet" in help_text


def test_shell_completes_subcommands_but_not_plain_values():
    assert complete_command_line("bert-mk em") == "plain,embed"
    assert complete_command_line("generate --split te") == ""


def test_shell_completes_file_names_for_path_parameters():
    prefixes = ["train", "generate", "verify", "inspect", "draw-graph", "report", "bert-mk predict"]
    for command, flags in PATH_OPTIONS.items():
        prefixes += [f"{command} {flag}" for flag in flags.split()]
    completions = {prefix: complete_command_line(f"{prefix} ru") for prefix in prefixes}
    assert completions == dict.fromkeys(prefixes, "file,ru")

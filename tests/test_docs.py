"""The documentation is current, its examples run, and its links resolve."""

import importlib
import re
import shlex
from pathlib import Path

import pytest
import yaml
from support import extract_code_blocks

from grasame_dgl import __version__
from grasame_dgl.cli.main import main

ROOT = Path(__file__).parent.parent
PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("grasame_dgl/**/*_model/README.md")),
]
CONSOLE_EXAMPLES = [
    example
    for page in PAGES
    for block in extract_code_blocks(page, "console")
    for example in block.replace("\\\n", "").split("$ ")[1:]
]


def extract_shell_commands(page):
    """Return the arguments of each `grasame-dgl` command in the `sh` blocks of `page`."""
    lines = "".join(extract_code_blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith("grasame-dgl ")
    ]


@pytest.fixture
def import_docs_module(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    return lambda name: importlib.import_module(f"docs.{name}")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_generated_content_is_current(import_docs_module, page):
    expected = import_docs_module("generate").regenerate_page(page)
    assert page.read_text() == expected, "Run `python -m docs.generate`."


@pytest.mark.parametrize("module_name", ["grasame_dgl", "grasame_dgl.bert_mk"])
def test_api_reference_covers_package_exports(module_name):
    section = (ROOT / "docs/api.md").read_text().split(f"\n## {module_name}\n")[1].split("\n## ")[0]
    documented_names = re.findall(r"(?m)^### `(\w+)`", section)
    assert sorted(documented_names) == sorted(importlib.import_module(module_name).__all__)


@pytest.mark.parametrize("example", CONSOLE_EXAMPLES, ids=lambda example: example[12:60])
def test_console_example_prints_documented_output(run_cli, example):
    command, _, expected_output = example.partition("\n")
    assert run_cli(*shlex.split(command)[1:]).stdout.split() == expected_output.split()


def test_shell_examples_parse():
    examples = [arguments for page in PAGES for arguments in extract_shell_commands(page)]
    assert len(examples) > 20
    for arguments in examples:
        command = main
        while hasattr(command, "commands") and not arguments[0].startswith("-"):
            command = command.commands[arguments.pop(0)]
        command.make_context(command.name, arguments)


def test_figures_page_examples_run(run_cli, tmp_path):
    for arguments in extract_shell_commands(ROOT / "docs/figures.md"):
        run_cli(*arguments)
    assert "Győr | river | Rába" in (tmp_path / "graph.svg").read_text()
    assert 'class="node"' in (tmp_path / "graph.html").read_text()


def test_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for page in ("README.md", "docs/python.md", "docs/verification.md"):
        exec("".join(extract_code_blocks(ROOT / page, "python")), {})
    assert "Madrid" in (tmp_path / "graph.svg").read_text()


def test_citation_and_changelog_have_current_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == __version__
    assert f"## {__version__}\n" in (ROOT / "CHANGELOG.md").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            anchors = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in anchors

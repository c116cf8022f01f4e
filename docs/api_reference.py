"""Builds docs/api.md from the signatures and docstrings of the public names."""

import ast
import inspect
import pkgutil
import re
import textwrap
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

PUBLIC_NAMES = {
    "grasame_dgl": [
        "train",
        "evaluate",
        "GraphToText: load generate describe stream",
        "Verifier: verify",
        "open_corpus",
        "push_to_hub",
        "Example",
        "Selection",
        "GrasameError",
    ],
    "grasame_dgl.data.corpus": ["Corpus: read stream"],
    "grasame_dgl.generation.description": ["Description: to_record", "TripleOutcome"],
    "grasame_dgl.fact_checking.verdicts": ["Verification: to_record", "TripleVerdict"],
    "grasame_dgl.observer": ["Observer: begin advance end"],
    "grasame_dgl.bert_mk": [
        "embed",
        "pretrain",
        "train",
        "evaluate",
        "Knowledge: load",
        "TriplePredictor: load predict_tails predict_heads",
        "EntityVectors: load find_neighbors export_projector export_word2vec",
        "Linker: __call__",
        "Annotator: load predict",
        "Document: to_record",
    ],
    "grasame_dgl.viz": [
        "draw_graph",
        "draw_attention",
        "training_curves",
        "suite_figure",
        "save_figure",
        "Drawing: of save",
    ],
    "grasame_dgl.model.settings": ["GNN_LAYERS"],
    "grasame_dgl.model.convolutions": ["Convolution: sparse dense output_parameters"],
    "grasame_dgl.model.structure": ["SparseStructure", "DenseStructure"],
    "grasame_dgl.data.formats": ["READERS"],
    "grasame_dgl.data.example": ["checked_example", "checked_triple"],
    "grasame_dgl.utils.text_file": ["TextFile: lines"],
    "grasame_dgl.scoring.metrics": ["Mean: of_one"],
    "grasame_dgl.scoring.protocols": ["register_metric"],
    "grasame_dgl.benchmarks.catalogue": [
        "OWN_RUNNERS",
        "Runner: estimate run summary",
        "Request",
        "Summary",
    ],
}
"""The documented names of each module. A class lists its documented methods after a colon."""

_INTRODUCTION = """\
# API reference

The public names, with their signatures and docstrings. [The Python API](python.md) introduces them,
and [Extending](extending.md) covers those from `grasame_dgl.model.settings` onward.
`python -m docs.generate` writes this page, so edit the docstrings instead."""
_SECTION_PATTERN = re.compile(r"(?m)^(Args|Attributes|Returns|Yields|Raises):\n((?: {4}.*\n?)+)")
_MAX_LINE_LENGTH = 100


def build_api_reference() -> str:
    """Return the Markdown of the API reference.

    Raises:
        ValueError: A public name has no docstring.
    """
    blocks = [_INTRODUCTION]
    for module_name, entries in PUBLIC_NAMES.items():
        blocks.append(f"## {module_name}")
        for entry in entries:
            name, _, method_names = entry.partition(":")
            blocks += _iter_blocks(module_name, name, "###")
            for method_name in method_names.split():
                blocks += _iter_blocks(module_name, f"{name}.{method_name}", "####")
    return "\n\n".join(blocks) + "\n"


def _iter_blocks(module_name: str, name: str, heading_marker: str) -> Iterator[str]:
    value = pkgutil.resolve_name(f"{module_name}:{name}")
    yield f"{heading_marker} `{name}`"
    if callable(value):
        definition = _parse_source(value)[0]
        assert isinstance(definition, ast.FunctionDef | ast.ClassDef)
        yield f"```python\n{_format_definition(definition)}\n```"
        docstring = ast.get_docstring(definition)
    else:
        statements = _parse_source(pkgutil.resolve_name(module_name))
        docstring = _find_attribute_docstring(statements, name)
    if not docstring:
        raise ValueError(f"{module_name}.{name} is public but has no docstring.")
    yield _SECTION_PATTERN.sub(_format_section, docstring).strip()


def _parse_source(value: Any) -> list[ast.stmt]:
    return ast.parse(textwrap.dedent(inspect.getsource(value))).body


def _format_definition(definition: ast.FunctionDef | ast.ClassDef) -> str:
    """Return a function's signature, or a class's name and public fields."""
    if isinstance(definition, ast.FunctionDef):
        return _format_signature(definition)
    lines = [f"class {definition.name}"]
    for statement in definition.body:
        line = ast.unparse(statement)
        if isinstance(statement, ast.AnnAssign) and not line.startswith("_"):
            docstring = _find_attribute_docstring(definition.body, ast.unparse(statement.target))
            comment = f"  # {' '.join(docstring.split())}" if docstring else ""
            lines.append(f"    {line}{comment}")
    return "\n".join(lines)


def _format_signature(function: ast.FunctionDef) -> str:
    """Return the signature without `self` or `cls`, with one parameter per line if it is long."""
    # Commas inside brackets belong to an annotation or a default value.
    parameters = re.split(r", (?![^\[(]*[\])])", ast.unparse(function.args))
    parameters = [
        re.sub(r"'([A-Z][^']*)'(?==|$)", r"\1", parameter).replace("=", " = ", 1)
        for parameter in parameters
        if parameter not in ("self", "cls")
    ]
    suffix = f" -> {ast.unparse(function.returns)}".replace("'", "") if function.returns else ""
    signature = f"def {function.name}({', '.join(parameters)}){suffix}"
    if len(signature) <= _MAX_LINE_LENGTH:
        return signature
    lines = "".join(f"    {parameter},\n" for parameter in parameters)
    return f"def {function.name}(\n{lines}){suffix}"


def _find_attribute_docstring(statements: list[ast.stmt], name: str) -> str | None:
    """Return the string literal that follows the assignment to `name`, if there is one."""
    for statement, following in pairwise(statements):
        match statement, following:
            case (
                ast.Assign(targets=[ast.Name(target)]) | ast.AnnAssign(target=ast.Name(target)),
                ast.Expr(ast.Constant(str(docstring))),
            ) if target == name:
                return inspect.cleandoc(docstring)
    return None


def _format_section(match: re.Match[str]) -> str:
    """Convert a Google-style docstring section to Markdown."""
    title, body = match[1], textwrap.dedent(match[2])
    if title in ("Returns", "Yields"):
        return f"**{title}:** {' '.join(body.split())}\n"
    items = (" ".join(item.split()).partition(": ") for item in re.split(r"\n(?=\S)", body))
    return f"**{title}:**\n\n" + "".join(f"- `{name}`: {text}\n" for name, _, text in items)

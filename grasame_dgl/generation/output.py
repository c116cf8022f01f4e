"""Formats generated texts as plain text, JSON Lines or CSV, and writes them atomically."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from grasame_dgl.data.example import Example
from grasame_dgl.errors import GrasameError
from grasame_dgl.generation.description import Description
from grasame_dgl.utils.files import atomic_output_path
from grasame_dgl.utils.spreadsheet import BYTE_ORDER_MARK, format_spreadsheet_row

type Results = Iterable[tuple[Example, Description]]

OUTPUT_SUFFIXES = (".txt", ".jsonl", ".csv")
_CSV_HEADER = ("id", "entity", "text")


def format_results(results: Results, suffix: str, show_triples: bool = False) -> Iterator[str]:
    """Yield the output for each graph, with its line terminator.

    Args:
        results: Each graph with its description.
        suffix: One of `OUTPUT_SUFFIXES`.
        show_triples: Whether text and CSV include each graph's triples.
    """
    if suffix == ".csv":
        yield BYTE_ORDER_MARK + format_spreadsheet_row([*_CSV_HEADER, *["triples"] * show_triples])
    for graph_number, (example, description) in enumerate(results, 1):
        triple_lines = [" | ".join(triple) for triple in example.triples] if show_triples else []
        if suffix == ".jsonl":
            record = ({"id": example.id} if example.id else {}) | description.to_record()
            yield json.dumps(record, ensure_ascii=False) + "\n"
        elif suffix == ".csv":
            cells = [example.id or graph_number, example.triples[0][0], description.text]
            yield format_spreadsheet_row([*cells, *["\n".join(triple_lines)] * show_triples])
        else:
            lines = ["", *(f"  {line}" for line in triple_lines)] if show_triples else []
            yield "\n".join([*lines, " ".join(description.text.splitlines())]) + "\n"


def validate_output_path(path: Path, input_paths: Iterable[Path]) -> None:
    """Check that `path` has a known suffix, and would not replace an input.

    Raises:
        GrasameError: The suffix is unknown, or `path` is a directory, is one of `input_paths` or
            exists inside one of them.
    """
    if path.suffix.lower() not in OUTPUT_SUFFIXES or path.is_dir():
        raise GrasameError(
            f"Output '{path}' must be a file that ends in {', '.join(OUTPUT_SUFFIXES)}."
        )
    if not path.exists():
        return
    for input_path in filter(Path.exists, input_paths):
        if path.samefile(input_path) or path.resolve().is_relative_to(input_path.resolve()):
            raise GrasameError(
                f"Output '{path}' is part of the input {input_path}, and would be overwritten. "
                "Choose another path."
            )


def write_output(path: Path, chunks: Iterable[str]) -> None:
    """Write `chunks` to `path`, which is replaced only after the last one.

    The temporary file is opened first, so an unwritable `path` fails before `chunks` is consumed.
    """
    with (
        atomic_output_path(path.resolve()) as temporary_path,
        temporary_path.open("w", encoding="utf-8", newline="") as file,
    ):
        file.writelines(chunks)

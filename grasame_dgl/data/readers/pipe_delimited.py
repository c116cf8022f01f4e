"""Pipe-delimited text: `head | relation | tail` on each line, with blank lines between graphs."""

import re
from collections.abc import Iterable, Iterator

from grasame_dgl.data.example import (
    MAX_TRIPLES,
    Example,
    Triple,
    checked_triple,
    validate_graph_size,
)
from grasame_dgl.data.tables.headers import is_edge_header, match_roles
from grasame_dgl.errors import GrasameError

# Also matches a Markdown code fence, and the rule and the empty rows of a Markdown table.
_BLANK_LINE_PATTERN = re.compile(r"[\s|:-]*|```\w*\s*")
_COMMENT_PATTERN = re.compile(r"\s*#(?:[\s#]|[^|]*$)")
_HASHTAG_PATTERN = re.compile(r"\s*#[^\W\d]")
_MAX_HEADER_CELLS = 100
_HEADER_PATTERN = re.compile(
    r"(?i)[\s|]*(head|subject)\s*\|\s*(relation|predicate|property)\s*\|\s*(tail|object)[\s|]*"
)


def parse_triple(text: str, location: str) -> Triple:
    """Parse `head | relation | tail`.

    A pipe between spaces is always a delimiter. Other pipes are delimiters only if there would
    otherwise be fewer than three parts.

    Args:
        text: The line to parse.
        location: The file and line, for error messages.

    Raises:
        GrasameError: `text` is not a valid triple.
    """
    text = text.strip()
    if text.count("|") > 2:
        text = text.removeprefix("|") if text.endswith("|") else text
        text = text.rstrip("| ")
    parts = text.split(" | ")
    return checked_triple(parts if len(parts) >= 3 else text.split("|"), location)


def is_table_header(line: str, has_markdown_rule: bool) -> bool:
    """Return whether the first `line` of a text names other columns than head, relation and tail.

    Args:
        line: A line that contains a pipe.
        has_markdown_rule: Whether the next line is the rule below a Markdown table's header.
    """
    if _HEADER_PATTERN.fullmatch(line):
        return False
    cells = [cell.strip() for cell in line.strip("|").split("|", _MAX_HEADER_CELLS)]
    role_count = len(match_roles([cell for cell in cells if len(cell) > 1]))
    has_name_column = cells[0].lower() in ("name", "id")
    return has_markdown_rule or has_name_column or role_count == 3 or is_edge_header(cells)


def read_pipe_delimited(lines: Iterable[str], source_name: str) -> Iterator[Example]:
    """Yield each graph as soon as its last line is read.

    Args:
        lines: The input lines.
        source_name: Name of the input, for error messages.

    Raises:
        GrasameError: A line is not a valid triple, or a graph is too large.
    """
    triples: list[Triple] = []
    for line_number, line in enumerate(lines, 1):
        if _BLANK_LINE_PATTERN.fullmatch(line):
            if triples:
                yield Example(tuple(triples))
            triples = []
        elif not _COMMENT_PATTERN.match(line) and not _HEADER_PATTERN.fullmatch(line):
            location = f"{source_name}, line {line_number}"
            if _HASHTAG_PATTERN.match(line):
                raise GrasameError(
                    f"{location}: the line is either a comment, or a triple whose head starts "
                    "with #. Put a space after the # of a comment, or enclose the head in quotes."
                )
            triples.append(parse_triple(line.replace("\xa0", " "), location))
            if len(triples) > MAX_TRIPLES:
                validate_graph_size(Example(tuple(triples)), location)
    if triples:
        yield Example(tuple(triples))

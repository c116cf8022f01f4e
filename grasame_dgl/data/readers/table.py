"""CSV, TSV and Markdown tables: splits lines into the rows that `data.tables` interprets."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from grasame_dgl.data.example import Example
from grasame_dgl.data.tables.headers import is_edge_header
from grasame_dgl.data.tables.layout import read_graphs
from grasame_dgl.data.tables.options import DEFAULT_TABLE_OPTIONS, TableOptions
from grasame_dgl.data.tables.rows import MAX_COLUMNS, Row, Table, clean_cells
from grasame_dgl.errors import GrasameError

MAX_TABLE_LINE_CHARACTERS = 2**22
MARKDOWN_RULE_PATTERN = re.compile(r"(?=.*\|)(?=.*---)[\s|:-]+$")
"""Matches the line below the header of a Markdown table."""

_DELIMITERS = "\t,;|"
# Excel's declaration of the delimiter, and a Markdown code fence.
_IGNORED_LINE_PATTERN = re.compile(r"(sep=[\t,;|]|```\w*)\s*")
_MAX_SAMPLED_ROWS = 50
_MAX_LINES_PER_ROW = 50


def read_table(
    lines: Iterable[str], source_name: str, options: TableOptions = DEFAULT_TABLE_OPTIONS
) -> Iterator[Example]:
    """Yield the graphs of a table, detecting its delimiter and its layout.

    Args:
        lines: The input lines.
        source_name: Name of the input, for error messages.
        options: Overrides of the detected layout.

    Raises:
        GrasameError: The layout is ambiguous, or a row is invalid.
    """
    yield from read_graphs(split_table(lines, source_name), options)


def split_table(lines: Iterable[str], source_name: str, column_count: int = 3) -> Table:
    """Split `lines` at the detected delimiter. See `iter_rows` for `column_count`.

    Raises:
        GrasameError: A line exceeds the limit on characters or on columns.
    """
    lines = list(lines)
    if max(map(len, lines), default=0) > MAX_TABLE_LINE_CHARACTERS:
        line_number = 1 + lines.index(max(lines, key=len))
        raise GrasameError(
            f"{source_name}, line {line_number}: exceeds a table's limit of 2^22 characters."
        )
    if lines and _IGNORED_LINE_PATTERN.fullmatch(lines[-1]):
        lines.pop()
    has_markdown_header = False
    for index, line in enumerate(lines[:_MAX_SAMPLED_ROWS]):
        is_rule = MARKDOWN_RULE_PATTERN.match(line) is not None
        has_markdown_header |= is_rule and sum(map(bool, lines[:index])) == 1
        if is_rule or _IGNORED_LINE_PATTERN.fullmatch(line):
            lines[index] = ""
    delimiter = "|" if has_markdown_header else _detect_table_delimiter(lines, column_count)
    if first_row := next(iter_rows(lines, delimiter, column_count), None):
        column_count = max(column_count, len(first_row[1]))
    rows = iter_rows(lines, delimiter, column_count)
    return Table(
        source_name, rows, has_header=has_markdown_header, has_unsafe_delimiter=delimiter != "\t"
    )


def iter_rows(lines: Sequence[str], delimiter: str, column_count: int) -> Iterator[Row]:
    """Split lines into rows.

    Args:
        lines: The input lines.
        delimiter: The column delimiter.
        column_count: Expected cells per row, used to tell a stray quote from a multi-line cell.

    Yields:
        The 1-based line number and stripped cells of each non-empty row, without trailing empty
        cells.
    """
    index = 0
    while index < len(lines):
        line_count, cells = 1, lines[index].split(delimiter, MAX_COLUMNS)
        if '"' in lines[index]:
            line_count, cells = _parse_quoted_row(
                lines[index : index + _MAX_LINES_PER_ROW], delimiter, column_count
            ) or (1, cells)
        if cells := clean_cells(cells):
            yield index + 1, cells
        index += line_count


def detect_delimiter(lines: Sequence[str], column_count: int) -> str:
    """Return the delimiter that splits the most leading rows, preferably into `column_count`."""

    def count_matching_rows(delimiter: str) -> tuple[int, int]:
        rows = islice(iter_rows(lines, delimiter, column_count), _MAX_SAMPLED_ROWS)
        cell_counts = [len(cells) for _, cells in rows if not cells[0].startswith("# ")]
        return (
            sum(count > 1 for count in cell_counts),
            sum(count >= column_count for count in cell_counts),
        )

    return max(_DELIMITERS, key=count_matching_rows)


def _detect_table_delimiter(lines: Sequence[str], column_count: int) -> str:
    for delimiter in _DELIMITERS:
        rows = islice(iter_rows(lines, delimiter, column_count), _MAX_SAMPLED_ROWS)
        if any(is_edge_header(cells) for _, cells in rows):
            return delimiter
    return detect_delimiter(lines, column_count)


def _parse_quoted_row(
    lines: Sequence[str], delimiter: str, column_count: int
) -> tuple[int, list[str]] | None:
    """Return the line count and cells of the first row, or None if its quotes are literal."""
    padding_pattern = re.compile(rf'(?<=") +(?={re.escape(delimiter)}|$)')
    for candidate_lines in (lines, (padding_pattern.sub("", line) for line in lines)):
        reader = csv.reader(
            candidate_lines, delimiter=delimiter, skipinitialspace=True, strict=True
        )
        try:
            cells = next(reader)
        except csv.Error:
            continue
        continuation_lines = (line for cell in cells for line in cell.split("\n")[1:])
        contains_another_row = any(
            line.count(delimiter) - line.count(delimiter + " ") >= column_count - 1
            for line in continuation_lines
        )
        return None if contains_another_row else (reader.line_num, cells)
    return None

"""The options that override the inferred layout of a table."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass

from grasame_dgl.data.tables.headers import OPTIONAL_FIELDS, TRIPLE_FIELDS
from grasame_dgl.data.tables.nodes import NodeIndex
from grasame_dgl.errors import GrasameError

CONSTANT_PREFIX = "="
"""Marks a `--columns` item as the relation of every row, instead of a column."""


@dataclass(frozen=True)
class TableOptions:
    """How to read a table. `Selection` documents the corresponding user options.

    Attributes:
        columns: The result of `parse_columns`, or None to infer the layout.
        wide: The name of the entity column of a wide table.
        sheet: The name of the worksheet.
        nodes: The nodes that an edge list's heads and tails refer to.
    """

    columns: dict[str, str] | None = None
    wide: str | None = None
    sheet: str | None = None
    nodes: NodeIndex | None = None


DEFAULT_TABLE_OPTIONS = TableOptions()


def parse_columns(columns: str | Sequence[str | int]) -> dict[str, str]:
    """Parse `HEAD,RELATION,TAIL[,FIELD=COLUMN...]`, or the list of those items.

    Returns:
        The column name or 1-based column number of each field.

    Raises:
        GrasameError: `columns` does not have that syntax.
    """
    if isinstance(columns, str):
        columns = next(csv.reader(columns.splitlines(), skipinitialspace=True), [])
    items = [str(item).strip() for item in columns]
    column_by_field = dict(zip(TRIPLE_FIELDS, items, strict=False))
    for item in items[3:]:
        field_name, _, column = item.partition("=")
        if field_name in OPTIONAL_FIELDS:
            column_by_field[field_name] = column
    has_empty_item = any(column in ("", CONSTANT_PREFIX) for column in column_by_field.values())
    if len(items) < 3 or len(column_by_field) < len(items) or has_empty_item:
        raise GrasameError(
            f"--columns {format_columns(items)} is invalid. Expected the names or numbers of the "
            "head, relation and tail columns, and optionally id=, text= or category=, as in "
            "`--columns src,rel,dst,text=sentence` or `--columns 1,3,2`."
        )
    return column_by_field


def format_columns(items: Sequence[str]) -> str:
    """Return `items` in the syntax that `parse_columns` accepts."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="").writerow(items)
    return buffer.getvalue()

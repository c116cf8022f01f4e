"""CSV output that spreadsheets open as UTF-8, without evaluating text as formulas."""

import csv
import io
from collections.abc import Iterable, Sequence

BYTE_ORDER_MARK = "\ufeff"
_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")


def format_spreadsheet(rows: Iterable[Sequence[object]]) -> str:
    """Return `rows` as CSV with a byte order mark, escaping strings that look like formulas."""
    return BYTE_ORDER_MARK + "".join(map(format_spreadsheet_row, rows))


def format_spreadsheet_row(cells: Sequence[object]) -> str:
    """Return one CSV line. Strings are quoted, so that no other delimiter can start a cell."""
    buffer = io.StringIO()
    csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC).writerow(map(_escape_formula, cells))
    return buffer.getvalue()


def _escape_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_PREFIXES) else cell

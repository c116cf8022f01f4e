"""Excel workbooks. Formulas are never evaluated: their stored results are read."""

import datetime
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import openpyxl
from lxml import etree
from openpyxl.utils import range_boundaries

from grasame_dgl.data.example import Example
from grasame_dgl.data.normalization import MONTHS
from grasame_dgl.data.tables.layout import read_graphs
from grasame_dgl.data.tables.nodes import NodeIndex, has_node_table_name
from grasame_dgl.data.tables.options import TableOptions
from grasame_dgl.data.tables.rows import Row, Table, format_cells
from grasame_dgl.data.values import format_value
from grasame_dgl.errors import GrasameError, summarize_error
from grasame_dgl.utils.compression import validate_decompressed_size

MAX_ROWS = 2**20
MAX_CELLS = 20_000_000
"""Counts the empty cells to the left of a value too, since each is materialized."""

_SIGNIFICANT_DIGITS = 15
# Groups: quoted text, an escaped character, a currency, a symbol, and the digit placeholders.
_FORMAT_TOKEN_PATTERN = re.compile(
    r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|([$€£¥% -])|([#0?][#0?,.]*)|\[[^\]]*\]|[_*].'
)
# openpyxl reports a corrupt workbook through whichever error its parsing code meets.
_CORRUPTION_ERRORS = (
    zipfile.BadZipFile, zlib.error, EOFError, SyntaxError, LookupError, ValueError, TypeError,
    AttributeError, RuntimeError, OSError,
)  # fmt: skip


def read_xlsx(path: Path, options: TableOptions) -> Iterator[Example]:
    """Yield the graphs of a worksheet, joined with any sheet whose name has the word "nodes".

    Raises:
        GrasameError: The file is corrupt or exceeds a limit, `options.sheet` is required or
            unknown, or the table is invalid.
    """
    tables = _read_sheets(path, options.sheet)
    node_sheets = [name for name in tables if has_node_table_name(name) and name != options.sheet]
    if node_sheets and len(node_sheets) < len(tables):
        nodes = NodeIndex()
        for name in node_sheets:
            nodes.add_table(tables.pop(name))
        options = replace(options, nodes=options.nodes or nodes)
    if len(tables) > 1:
        raise GrasameError(
            f"{path} has several sheets with data: {', '.join(tables)}. Choose one with --sheet."
        )
    for table in tables.values():
        yield from read_graphs(table, options)


def open_only_sheet(path: Path) -> Table:
    """Return the table of a workbook that must have exactly one visible sheet with data."""
    tables = _read_sheets(path, None)
    if len(tables) != 1:
        raise GrasameError(f"{path} has {len(tables)} sheets with data; expected 1.")
    return tables.popitem()[1]


def _read_sheets(path: Path, sheet_name: str | None) -> dict[str, Table]:
    """Return the visible sheets that have several columns, or `sheet_name` and node sheets."""
    with _open_workbook(path) as (workbook, archive):
        titles = [sheet.title for sheet in workbook.worksheets]
        if sheet_name is not None and sheet_name not in titles:
            raise GrasameError(f"{path} has no sheet {sheet_name!r}, only {', '.join(titles)}.")
        tables = {}
        for sheet in workbook.worksheets:
            is_default = sheet_name is None or has_node_table_name(sheet.title)
            if sheet.title == sheet_name or (is_default and sheet.sheet_state == "visible"):
                name = f"{path}, sheet {sheet.title}"
                # Read-only worksheets expose neither merged ranges nor missing formula results.
                with archive.open(sheet._worksheet_path) as stream:
                    merged_cells = _scan_sheet(stream, name)
                rows = list(_iter_rows(sheet, merged_cells, name))
                if any(sum(map(bool, cells)) > 1 for _, cells in rows):
                    tables[sheet.title] = Table(name, rows, "row")
        return tables


@contextmanager
def _open_workbook(path: Path) -> Iterator[tuple[Any, zipfile.ZipFile]]:
    try:
        with zipfile.ZipFile(path) as archive, warnings.catch_warnings(action="ignore"):
            size = sum(member.file_size for member in archive.infolist())
            validate_decompressed_size(size, path.stat().st_size, str(path))
            for name in archive.namelist():
                if name.endswith((".xml", ".rels")):
                    with archive.open(name) as stream:
                        _validate_xml(stream)
            workbook = openpyxl.load_workbook(path, True, data_only=True, keep_links=False)
            with closing(workbook):
                yield workbook, archive
    except _CORRUPTION_ERRORS as error:
        raise GrasameError(
            f"{path} is not a readable workbook ({summarize_error(error)}). "
            "Save it again as .xlsx without a password, or as CSV."
        ) from error


def _validate_xml(stream: IO[bytes]) -> None:
    """Apply libxml2's limit of 256 nested elements, which openpyxl's parser lacks."""

    class DoctypeRejector:
        def doctype(self, *_: object) -> None:
            raise ValueError("it has a DOCTYPE, which can declare XML entities")

        def close(self) -> None:
            pass

    etree.parse(stream, etree.XMLParser(target=DoctypeRejector(), resolve_entities=False))


def _scan_sheet(stream: IO[bytes], name: str) -> dict[int, list[int]]:
    """Validate the formulas, and return by row the 0-based columns that are merged upwards."""
    merged_cells: dict[int, list[int]] = {}
    merged_count = 0
    for _, element in etree.iterparse(stream, tag=("{*}row", "{*}mergeCell")):
        if element.tag.endswith("mergeCell"):
            column, first_row, _, last_row = range_boundaries(element.get("ref"))
            merged_count += last_row - first_row
            if merged_count > MAX_ROWS:
                raise GrasameError(f"{name}: exceeds the limit of {MAX_ROWS:,} merged cells.")
            for row_number in range(first_row + 1, last_row + 1):
                merged_cells.setdefault(row_number, []).append(column - 1)
        else:
            for cell in element.iterfind("{*}c[{*}f]"):
                if not cell.findtext("{*}v") and cell.get("t") != "str":
                    raise GrasameError(
                        f"{name}, cell {cell.get('r')}: the formula has no stored result. "
                        "Open the workbook in a spreadsheet program, and save it."
                    )
            element.clear()
    return merged_cells


def _iter_rows(sheet: Any, merged_cells: dict[int, list[int]], name: str) -> Iterator[Row]:
    # The declared dimensions are often wrong, and would truncate the sheet.
    sheet.reset_dimensions()
    cell_count = 0
    previous_values: list[object] = []
    for row_number, row in enumerate(sheet.iter_rows(), 1):
        cell_count += len(row)
        if row_number > MAX_ROWS or cell_count > MAX_CELLS:
            raise GrasameError(
                f"{name}: exceeds the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells."
            )
        values: list[object] = []
        for index in [index for index, cell in enumerate(row) if cell.value is not None]:
            values += [*[None] * (index - len(values)), _get_cell_value(row[index], name)]
        for index in merged_cells.get(row_number, ()) if values else ():
            if index < len(previous_values):
                values += [None] * (index + 1 - len(values))
                values[index] = previous_values[index]
        previous_values = values or previous_values
        if cells := format_cells(values, f"{name}, row {row_number}"):
            yield row_number, cells


def _get_cell_value(cell: Any, name: str) -> object:
    value = cell.value
    if cell.data_type == "e" and value != "#N/A":
        raise GrasameError(f"{name}, cell {cell.coordinate}: has the error {value}. Correct it.")
    if isinstance(value, datetime.date):
        date_format = re.sub(r'\[[^\]]*\]|"[^"]*"', "", cell.number_format.lower())
        if "y" in date_format and "d" not in date_format:
            return f"{MONTHS[value.month - 1]} {value.year}" if "m" in date_format else value.year
    elif isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    elif isinstance(value, int | float) and not isinstance(value, bool):
        return _format_number(value, cell.number_format)
    return value


def _format_number(value: float, number_format: str) -> str:
    """Apply a format's unit, percent sign and zero padding. The value is never rounded to it."""
    prefix, placeholders, suffix, is_percentage = _parse_number_format(number_format)
    number = Decimal(f"{value:.{_SIGNIFICANT_DIGITS}g}" if isinstance(value, float) else value)
    if is_percentage:
        number = (100 * number).normalize()
    text = format_value(abs(number)) or ""
    if "E" not in text:
        integer_part, _, fraction = text.partition(".")
        integer_format, _, fraction_format = placeholders.partition(".")
        integer_part = integer_part.zfill(integer_format.count("0"))
        fraction = fraction.ljust(fraction_format.count("0"), "0")
        text = f"{integer_part}.{fraction}" if fraction else integer_part
    return f"{'-' if number < 0 else ''}{prefix}{text}{suffix}"


@lru_cache(maxsize=256)
def _parse_number_format(number_format: str) -> tuple[str, str, str, bool]:
    """Return the prefix, the digit placeholders, the suffix, and whether it is a percentage."""
    affixes, placeholders, is_percentage = ["", ""], [], False
    section = number_format.partition(";")[0].replace("General", "#")
    for match in _FORMAT_TOKEN_PATTERN.finditer(section):
        if match[5]:
            placeholders.append(match[5])
        else:
            affixes[bool(placeholders)] += "".join(filter(None, match.groups()))
            is_percentage |= match[4] == "%"
    # Fractions, exponents and scaling to thousands show another number than the stored one.
    if len(placeholders) != 1 or placeholders[0].endswith(","):
        return "", "", "", False
    return affixes[0].lstrip(), placeholders[0], affixes[1].rstrip(), is_percentage

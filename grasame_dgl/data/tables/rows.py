"""The `Table` type that delimited text, worksheets and data frames are converted to."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from grasame_dgl.data.values import format_value
from grasame_dgl.errors import GrasameError
from grasame_dgl.observer import logger

type Row = tuple[int, list[str]]
"""A 1-based row number, and the row's stripped cells without trailing empty cells."""

MAX_COLUMNS = 16_384
MAX_HEADER_OFFSET = 50
"""The number of leading rows in which a header is searched."""
_TOTAL_PATTERN = re.compile(r"(?i)((grand |sub)?totals?|sum):?")
_SAMPLE_ROW_COUNT = 2_000


class Table:
    """Non-empty rows that can be iterated once. Leading columns that are empty are removed.

    Attributes:
        name: Name of the input, for error messages.
        sample: The first rows, from which the layout is inferred.
        has_header: Whether the format guarantees that the first row is a header.
        has_unsafe_delimiter: Whether the delimiter also occurs in ordinary text, as a comma does.
    """

    def __init__(
        self,
        name: str,
        rows: Iterable[Row],
        row_unit: str = "line",
        has_header: bool = False,
        has_unsafe_delimiter: bool = False,
    ) -> None:
        self.name, self.has_header, self._row_unit = name, has_header, row_unit
        self.has_unsafe_delimiter = has_unsafe_delimiter
        self._remaining_rows = map(self._validate_width, rows)
        self.sample = list(islice(self._remaining_rows, _SAMPLE_ROW_COUNT))
        full_rows = (cells for _, cells in self.sample if sum(map(bool, cells)) > 1)
        self._margin = min(map(_count_leading_empty_cells, full_rows), default=0)
        self.sample = list(map(self._remove_margin, self.sample))

    def locate(self, row_number: int) -> str:
        """Return the location of a row, for error messages."""
        return f"{self.name}, {self._row_unit} {row_number}"

    def iter_body(self, header: Row | None) -> Iterator[Row]:
        """Yield the rows below `header`, except its repetitions; all rows if it is None.

        Raises:
            GrasameError: A row has more cells than `header`.
        """
        remaining_rows = self._remaining_rows
        if self._margin:
            remaining_rows = map(self._remove_margin, remaining_rows)
        if header is None:
            yield from chain(self.sample, remaining_rows)
            return
        header_number, column_names = header
        for row_number, cells in chain(self.sample, remaining_rows):
            if row_number < header_number and sum(map(bool, cells)) > 1:
                logger.warning(
                    "%s is above the header, and is skipped as a title.", self.locate(row_number)
                )
            if row_number <= header_number or cells == column_names:
                continue
            if len(cells) > len(column_names):
                raise GrasameError(
                    f"{self.locate(row_number)} has {len(cells)} columns, but the header has "
                    f"{len(column_names)}. Name every column, and quote any value that contains "
                    "the delimiter."
                )
            yield row_number, cells + [""] * (len(column_names) - len(cells))

    def get_sample_below(self, header: Row) -> list[list[str]]:
        """Return the cells of the sampled rows below `header`, except its repetitions."""
        return [cells for number, cells in self.sample if number > header[0] and cells != header[1]]

    def _validate_width(self, row: Row) -> Row:
        if len(row[1]) > MAX_COLUMNS:
            raise GrasameError(
                f"{self.locate(row[0])}: exceeds the limit of {MAX_COLUMNS:,} columns."
            )
        return row

    def _remove_margin(self, row: Row) -> Row:
        row_number, cells = row
        return row_number, cells[min(self._margin, _count_leading_empty_cells(cells)) :]


def clean_cells(cells: Iterable[str]) -> list[str]:
    """Strip each cell, replace no-break spaces, and remove trailing empty cells."""
    stripped_cells = [cell.replace("\xa0", " ").strip() for cell in cells]
    while stripped_cells and not stripped_cells[-1]:
        stripped_cells.pop()
    return stripped_cells


def format_cells(values: Iterable[object], location: str) -> list[str]:
    """Apply `format_value` and `clean_cells` to a row of values, in which None is an empty cell.

    Raises:
        GrasameError: A value has an unsupported type. The message names `location`.
    """
    cells = []
    for value in values:
        cell = "" if value is None else format_value(value)
        if cell is None:
            raise GrasameError(
                f"{location}: a cell must be text, a boolean, a number or a date, "
                f"not {value!r:.60}."
            )
        cells.append(cell)
    return clean_cells(cells)


def is_total_row(cells: Sequence[str]) -> bool:
    """Return whether `cells` are a spreadsheet's totals: the word "Total", and only numbers."""
    return _TOTAL_PATTERN.fullmatch(cells[0]) is not None and all(
        not cell or any(map(str.isdigit, cell)) for cell in cells[1:]
    )


def get_column(rows: Iterable[Sequence[str]], index: int) -> list[str]:
    """Return the non-empty cells of column `index`."""
    return [cells[index] for cells in rows if index < len(cells) and cells[index]]


def _count_leading_empty_cells(cells: Sequence[str]) -> int:
    return next((index for index, cell in enumerate(cells) if cell), 0)

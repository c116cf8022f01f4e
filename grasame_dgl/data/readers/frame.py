"""pandas data frames, which are read as tables with a header."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from grasame_dgl.data.example import Example
from grasame_dgl.data.readers.records import read_records
from grasame_dgl.data.tables.layout import read_graphs
from grasame_dgl.data.tables.options import DEFAULT_TABLE_OPTIONS, TableOptions
from grasame_dgl.data.tables.rows import Row, Table, format_cells

if TYPE_CHECKING:
    import pandas

_SOURCE_NAME = "The data frame"


def read_frame(
    frame: "pandas.DataFrame", options: TableOptions = DEFAULT_TABLE_OPTIONS
) -> Iterator[Example]:
    """Yield the graphs of an edge list, a wide table or a frame of JSON Lines records.

    The default column labels 0, 1, 2 mean that there is no header.

    Raises:
        GrasameError: The layout is ambiguous, or a value is invalid.
    """
    if _is_record_frame(frame):
        return read_records(_iter_records(frame))
    has_header = list(frame.columns) != list(range(frame.shape[1]))
    has_name_index = frame.index.inferred_type == "string" and has_header
    if any(frame.index.names) or has_name_index:
        frame = frame.reset_index(allow_duplicates=True)
        if has_name_index and frame.columns[0] == "index":
            frame = frame.set_axis(["name", *frame.columns[1:]], axis="columns")
    table = Table(_SOURCE_NAME, _iter_rows(frame, has_header), "row", has_header)
    return read_graphs(table, options)


def _is_record_frame(frame: "pandas.DataFrame") -> bool:
    """Return whether each row of `frame` is a whole graph, as in the JSON Lines format."""
    return any(str(column).lower() in ("triples", "tripleset") for column in frame.columns)


def _iter_records(frame: "pandas.DataFrame") -> Iterator[tuple[object, str]]:
    """Yield each row as a mapping without its missing values, and its location."""
    rows = zip(frame.to_dict("records"), frame.isna().to_dict("records"), strict=True)
    for row_number, (record, is_missing) in enumerate(rows, 1):
        values = {key: _unwrap_arrays(record[key]) for key in record if not is_missing[key]}
        yield values, f"{_SOURCE_NAME}, row {row_number}"


def _unwrap_arrays(value: object) -> object:
    """Convert the nested NumPy arrays in which `read_parquet` stores lists."""
    return list(map(_unwrap_arrays, value.tolist())) if isinstance(value, np.ndarray) else value


def _iter_rows(frame: "pandas.DataFrame", has_header: bool) -> Iterator[Row]:
    if has_header:
        yield 0, [str(column).strip() for column in frame.columns]
    columns = [_extract_values(column) for _, column in frame.items()]
    for row_number, values in enumerate(zip(*columns, strict=True), 1):
        if cells := format_cells(values, f"{_SOURCE_NAME}, row {row_number}"):
            yield row_number, cells


def _extract_values(column: "pandas.Series") -> list[object]:
    """Return the values of `column`, with None for each that is missing."""
    # pandas stores integers as floats if one is missing. `convert_dtypes` restores them.
    if column.dtype.kind == "f":
        column = column.convert_dtypes()
    values = zip(column.array, column.isna(), strict=True)
    return [None if is_missing else value for value, is_missing in values]

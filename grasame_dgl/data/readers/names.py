"""Name tables and node tables, which describe the ids of another file."""

from collections.abc import Iterable
from pathlib import Path

from grasame_dgl.data.example import checked_triple
from grasame_dgl.data.readers.table import split_table
from grasame_dgl.data.tables.nodes import NodeIndex, find_id_column, find_name_column
from grasame_dgl.data.tables.rows import MAX_HEADER_OFFSET, Row, Table
from grasame_dgl.errors import GrasameError
from grasame_dgl.utils.text_file import TextFile


def read_names(path: Path, encoding: str | None) -> dict[str, list[str]]:
    """Read a name table.

    Args:
        path: A table with id and name columns, or without a header and with those two first.
        encoding: The file's encoding, or None to detect it.

    Returns:
        The names of each id in file order. The first is the preferred name.

    Raises:
        GrasameError: The file is unreadable, or a row is invalid.
    """
    table = open_table(path, encoding)
    header, id_index, name_index = _find_name_header(table)
    column_count = len(table.sample[0][1]) if table.sample else 0
    names_by_id: dict[str, list[str]] = {}
    for row_number, cells in table.iter_body(header):
        location = table.locate(row_number)
        has_extra_cells = (
            header is None and len(cells) > column_count and table.has_unsafe_delimiter
        )
        if len(cells) <= max(id_index, name_index) or not cells[name_index] or has_extra_cells:
            raise GrasameError(
                f"{location} has {sum(map(bool, cells))} columns. Each row requires an id and a "
                "name; quote any name that contains the delimiter."
            )
        identifier, _, name = checked_triple((cells[id_index], "name", cells[name_index]), location)
        names_by_id.setdefault(identifier, []).append(name)
    return names_by_id


def read_nodes(paths: Iterable[Path], encoding: str | None) -> NodeIndex:
    """Read node tables into one index. See `read_names` for `encoding` and the errors."""
    nodes = NodeIndex()
    for path in paths:
        nodes.add_table(open_table(path, encoding))
    return nodes


def open_table(path: Path, encoding: str | None) -> Table:
    """Open a text table of two or more columns, or the only worksheet of a workbook."""
    file = TextFile(path.expanduser(), encoding)
    if file.suffix == ".xlsx":
        from grasame_dgl.data.readers.xlsx import open_only_sheet

        return open_only_sheet(file.path)
    return split_table(file.lines(), str(file), 2)


def _find_name_header(table: Table) -> tuple[Row | None, int, int]:
    """Return the header, if any, and the indices of the id and name columns."""
    for row in table.sample[:MAX_HEADER_OFFSET]:
        id_index, name_index = find_id_column(row[1]), find_name_column(row[1])
        if id_index is not None and name_index is not None:
            return row, id_index, name_index
    return None, 0, 1

"""Wide tables: a graph for each row, and a relation for each column."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from grasame_dgl.data.example import Example, checked_example, checked_triple
from grasame_dgl.data.tables.edges import has_labels_as_names
from grasame_dgl.data.tables.headers import normalize_column_name, split_words
from grasame_dgl.data.tables.nodes import (
    MISSING_VALUE_MARKERS,
    is_neo4j_id_column,
    remove_neo4j_type,
)
from grasame_dgl.data.tables.rows import Row, Table, get_column, is_total_row
from grasame_dgl.errors import GrasameError
from grasame_dgl.observer import logger

_NAME_COLUMNS = ("name", "fullname", "displayname")
_TITLE_COLUMNS = ("title", "label")
_TEXT_COLUMNS = ("text", "texts", "references")
_ROW_NUMBER_COLUMNS = ("", "index", "no", "nr", "row", "unnamed0")
_SPARQL_LABEL_SUFFIX = "Label"
_NUMBER_PATTERN = re.compile(r"[\W\d_]+")


@dataclass(frozen=True)
class WideLayout:
    """The `header` row of a wide table, and the index of the column that names each entity."""

    header: Row
    entity_index: int


def find_entity_column(header: Sequence[str], rows: list[list[str]]) -> int | None:
    """Return the index of the column that names each row's entity, or None if that is unclear.

    It is the `name` column; or else the first column, after any ids, if it holds distinct
    texts; or else the `title` or `label` column.
    """
    names = [normalize_column_name(remove_neo4j_type(cell)) for cell in header]
    if name := next((name for name in _NAME_COLUMNS if name in names), None):
        return names.index(name)
    replaced_indices = _find_labeled_columns(header, rows)
    for index, cell in enumerate(header):
        if index in replaced_indices or names[index] in _ROW_NUMBER_COLUMNS:
            continue
        if split_words(cell)[-1] == "id":
            continue
        values = get_column(rows, index)
        is_label = cell.endswith(_SPARQL_LABEL_SUFFIX)
        is_distinct = len(set(values)) == len(values)
        if (is_distinct or is_label) and not all(map(_NUMBER_PATTERN.fullmatch, values)):
            return index
        break
    return next((names.index(name) for name in _TITLE_COLUMNS if name in names), None)


def find_relation_columns(table: Table, layout: WideLayout) -> dict[int, str]:
    """Return the relation of each column that states facts, by column index."""
    header = layout.header[1]
    excluded_indices = {
        layout.entity_index,
        _find_id_column(header),
        *_find_text_columns(header),
        *_find_labeled_columns(header, table.get_sample_below(layout.header)),
    }
    if normalize_column_name(header[0]) in _ROW_NUMBER_COLUMNS:
        excluded_indices.add(0)
    has_sparql_labels = header[layout.entity_index].endswith(_SPARQL_LABEL_SUFFIX)
    suffix = _SPARQL_LABEL_SUFFIX if has_sparql_labels else ""
    return {
        index: remove_neo4j_type(cell).removesuffix(suffix) or cell
        for index, cell in enumerate(header)
        if index not in excluded_indices and not cell.startswith((":", "_"))
    }


def read_wide_rows(table: Table, layout: WideLayout) -> Iterator[Example]:
    """Yield a graph for each row that has a value besides its entity.

    Raises:
        GrasameError: A row has no entity or is another header, or a value is invalid or is in a
            column without a name.
    """
    header = layout.header[1]
    relations = find_relation_columns(table, layout)
    id_index, text_indices = _find_id_column(header), _find_text_columns(header)
    skipped_row_numbers = []
    for row_number, cells in table.iter_body(layout.header):
        location, entity = table.locate(row_number), cells[layout.entity_index]
        indices = [index for index in relations if cells[index] not in MISSING_VALUE_MARKERS]
        if not indices or is_total_row(cells):
            skipped_row_numbers.append(row_number)
            continue
        if entity.lower() == header[layout.entity_index].lower() != "":
            raise GrasameError(f"{location} is a second header. Put each table in its own file.")
        for index in (layout.entity_index, *indices):
            if not cells[index]:
                raise GrasameError(
                    f"{location}: the column {header[index]!r:.60} is empty, so the row has no "
                    "entity. Fill it in, or choose another column with --wide."
                )
            if not header[index] and index != layout.entity_index:
                raise GrasameError(f"{location}: column {index + 1} has no name in the header.")
        triples = (
            checked_triple((entity, relations[index], cells[index]), location) for index in indices
        )
        yield checked_example(
            list(dict.fromkeys(triples)),
            location,
            [cells[index] for index in text_indices if index != layout.entity_index],
            None if id_index is None else cells[id_index] or None,
        )
    if skipped_row_numbers:
        logger.warning(
            "%s has no values or is a total, and is skipped (%d in this table).",
            table.locate(skipped_row_numbers[0]),
            len(skipped_row_numbers),
        )


def _find_id_column(header: Sequence[str]) -> int | None:
    for index, cell in enumerate(header):
        if normalize_column_name(cell) in ("id", "graphid") or is_neo4j_id_column(cell):
            return index
    return None


def _find_text_columns(header: Sequence[str]) -> list[int]:
    return [index for index, cell in enumerate(header) if cell.lower() in _TEXT_COLUMNS]


def _find_labeled_columns(header: Sequence[str], rows: list[list[str]]) -> set[int]:
    """Return the indices of SPARQL id columns, such as `item`, that have an `itemLabel` column."""
    index_by_name = {cell: index for index, cell in enumerate(header)}
    return {
        index
        for index, cell in enumerate(header)
        if (label_index := index_by_name.get(cell + _SPARQL_LABEL_SUFFIX)) is not None
        and has_labels_as_names(get_column(rows, index), get_column(rows, label_index))
    }

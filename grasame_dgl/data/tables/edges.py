"""Edge lists: one triple in each row."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from grasame_dgl.data.example import Example, IdentifiedName, Triple, checked_triple
from grasame_dgl.data.tables.grouping import GraphGrouper
from grasame_dgl.data.tables.headers import (
    OPTIONAL_FIELDS,
    TRIPLE_FIELDS,
    RoleColumns,
    get_id_space,
    has_specific_relation,
    is_edge_header,
    match_roles,
    normalize_column_name,
)
from grasame_dgl.data.tables.nodes import NodeIndex, qualify_id
from grasame_dgl.data.tables.options import CONSTANT_PREFIX, format_columns
from grasame_dgl.data.tables.rows import MAX_HEADER_OFFSET, Row, Table, get_column
from grasame_dgl.errors import GrasameError
from grasame_dgl.observer import logger

_APOC_COLUMNS = {"_id", "_start", "_end", "_type"}
_GEPHI_EDGE_TYPES = {"directed", "undirected", "mixed"}
_COLUMN_NUMBER_PATTERN = re.compile("[1-9][0-9]{0,4}")
_IDENTIFIER_PATTERN = re.compile(r"\S*(\d|://)\S*")


@dataclass(frozen=True)
class EdgeLayout:
    """The columns of an edge list.

    Attributes:
        header: The header row, or None.
        indices: The column index of head, relation, tail and any of `OPTIONAL_FIELDS`.
        id_indices: The column of identifiers, for a head or tail that has one beside its name.
        relation: The relation of every row, if `indices` has no relation column.
        column_count: The exact number of cells that a row without a header must have, if any.
    """

    header: Row | None
    indices: Mapping[str, int]
    id_indices: Mapping[str, int] = field(default_factory=dict)
    relation: str = ""
    column_count: int | None = None


HEADERLESS_LAYOUT = EdgeLayout(None, {"head": 0, "relation": 1, "tail": 2}, column_count=3)


def build_header_layout(table: Table, header: Row) -> EdgeLayout:
    """Return the layout of a table whose `header` satisfies `is_edge_header`.

    Raises:
        GrasameError: A column is duplicated, or a Gephi table has no relations or directions.
    """
    column_names, rows = header[1], table.get_sample_below(header)
    roles = match_roles(column_names)
    indices, id_indices = {}, {}
    for role, columns in roles.items():
        if columns.has_duplicate:
            raise _build_duplicate_error(table, columns.word)
        indices[role], id_index = _select_name_and_id(columns, rows)
        if id_index is not None and role != "relation":
            id_indices[role] = id_index
    optional_indices = _find_optional_columns(table, column_names)
    if _APOC_COLUMNS.issubset(column_names):
        optional_indices.clear()  # These columns hold node properties.
    elif not has_specific_relation(roles):
        optional_indices.pop("id", None)  # Graph tools such as Gephi give each edge an id.
    layout = EdgeLayout(header, indices | optional_indices, id_indices)
    _validate_gephi_columns(table, column_names, rows, layout)
    return layout


def build_explicit_layout(table: Table, columns: Mapping[str, str]) -> EdgeLayout:
    """Return the layout that `--columns` specifies. Column numbers imply that there is no header.

    Raises:
        GrasameError: No header row has the named columns, or a column is used twice.
    """
    columns, relation = dict(columns), ""
    if columns["relation"].startswith(CONSTANT_PREFIX):
        relation = columns.pop("relation").removeprefix(CONSTANT_PREFIX)
    if len(set(columns.values())) < len(columns):
        raise GrasameError("--columns uses a column twice. Give each field its own column.")
    has_numbers = all(map(_COLUMN_NUMBER_PATTERN.fullmatch, columns.values()))
    if has_numbers and not table.has_header:
        first_cells = table.sample[0][1]
        if is_edge_header(first_cells) and min(map(len, first_cells)) > 1:
            raise GrasameError(
                f"{table.name} has the header {format_columns(first_cells):.200}. Give --columns "
                "its names: column numbers are for a table without a header."
            )
        indices = {name: int(column) - 1 for name, column in columns.items()}
        has_only_triples = len(first_cells) == 3 and sorted(indices.values()) == [0, 1, 2]
        return EdgeLayout(None, indices, {}, relation, 3 if has_only_triples else None)
    header, column_indices = find_named_columns(table, list(columns.values()), "--columns")
    indices = dict(zip(columns, column_indices, strict=True))
    for name, index in _find_optional_columns(table, header[1]).items():
        if index not in column_indices:
            indices.setdefault(name, index)
    return EdgeLayout(header, indices, relation=relation)


def find_named_columns(table: Table, names: Sequence[str], option: str) -> tuple[Row, list[int]]:
    """Return the first row that has all `names`, ignoring case, and their column indices.

    Raises:
        GrasameError: There is no such row, or it has one of `names` twice. The message
            attributes `names` to `option`.
    """
    keys = [name.casefold() for name in names]
    rows = table.sample[:MAX_HEADER_OFFSET]
    for header in rows:
        column_names = [cell.casefold() for cell in header[1]]
        if len(column_names) > 1 and set(keys) <= set(column_names):
            for key in keys:
                if column_names.count(key) > 1:
                    raise _build_duplicate_error(table, key)
            return header, list(map(column_names.index, keys))
    widest_row = max((cells for _, cells in rows), key=len, default=[])
    raise GrasameError(
        f"{table.name} has no header with the columns of {option} {format_columns(names)}. "
        f"Its first full row is: {format_columns(widest_row):.200}"
    )


def read_edges(table: Table, layout: EdgeLayout, nodes: NodeIndex | None) -> Iterator[Example]:
    """Yield the graphs of an edge list.

    Args:
        table: The edge list. An APOC export also has rows of nodes.
        layout: Its columns.
        nodes: The nodes that heads and tails refer to, or None if they are names.

    Raises:
        GrasameError: A row is invalid, or refers to an unknown node.
    """
    column_names = layout.header[1] if layout.header else []
    rows: Iterable[Row] = _skip_comments(table, table.iter_body(layout.header))
    if set(column_names) >= _APOC_COLUMNS:
        nodes, rows = _separate_apoc_nodes(table, column_names, rows, nodes)
    grouper, indices = GraphGrouper(), layout.indices
    min_cell_count = 1 + max(indices[name] for name in TRIPLE_FIELDS if name in indices)
    for row_number, cells in rows:
        location = table.locate(row_number)
        if len(cells) < min_cell_count or len(cells) > (layout.column_count or len(cells)):
            raise GrasameError(
                f"{location}: a triple has three parts, but this row has {len(cells)} columns. "
                "Use three columns, a header that names head, relation and tail, or --columns."
            )
        row = {name: cells[index] for name, index in indices.items() if index < len(cells)}
        parts = [row["head"], row.get("relation", layout.relation), row["tail"]]
        if nodes or layout.id_indices:
            triple = _resolve_endpoints(parts, cells, layout, nodes, location)
        else:
            triple = checked_triple(list(map(sys.intern, parts)), location)
        grouper.add_row(
            triple, location, row.get("id", ""), row.get("text", ""), row.get("category", "")
        )
    # Properties would add facts that a graph's id or reference text does not cover.
    if nodes and "id" not in indices and "text" not in indices:
        for triple in nodes.properties:
            grouper.add_row(triple, table.name)
    yield from grouper.iter_examples()


def _resolve_endpoints(
    parts: list[str], cells: list[str], layout: EdgeLayout, nodes: NodeIndex | None, location: str
) -> Triple:
    """Return the triple with the head and the tail as `IdentifiedName`s, where they have ids."""
    names = []
    for role, name in (("head", parts[0]), ("tail", parts[2])):
        id_index = layout.id_indices.get(role, layout.indices[role])
        identifier = cells[id_index]
        if nodes and identifier:
            id_space = get_id_space(layout.header[1][id_index]) if layout.header else ""
            name = nodes.get_name(qualify_id(identifier, id_space), location)
        elif identifier and identifier != name:
            name = IdentifiedName(name or identifier, identifier)
        names.append(name)
    _, relation, _ = checked_triple((names[0], sys.intern(parts[1]), names[1]), location)
    return names[0], relation, names[1]


def _skip_comments(table: Table, rows: Iterable[Row]) -> Iterator[Row]:
    comment_row_numbers = []
    for row in rows:
        if row[1][0].startswith("# "):
            comment_row_numbers.append(row[0])
        else:
            yield row
    if comment_row_numbers:
        logger.warning(
            "%s starts with `# `, and is skipped as a comment (%d in this table).",
            table.locate(comment_row_numbers[0]),
            len(comment_row_numbers),
        )


def _separate_apoc_nodes(
    table: Table, column_names: list[str], rows: Iterable[Row], nodes: NodeIndex | None
) -> tuple[NodeIndex | None, list[Row]]:
    """Return the nodes and the edge rows of an APOC export, in which `_start` marks an edge."""
    own_nodes, edge_rows = NodeIndex(), []
    id_index, start_index = column_names.index("_id"), column_names.index("_start")
    for row_number, cells in rows:
        if cells[start_index]:
            edge_rows.append((row_number, cells))
        else:
            # An edge property can have the same column name as a node property.
            attributes = {key: cell for key, cell in zip(column_names, cells, strict=True) if cell}
            own_nodes.add_node(cells[id_index], attributes, table.locate(row_number))
    return own_nodes if own_nodes.names else nodes, edge_rows


def _select_name_and_id(columns: RoleColumns, rows: list[list[str]]) -> tuple[int, int | None]:
    """Return the index of a role's column of names, and that of its column of ids, if any."""
    indices = columns.indices
    id_index = next((indices[key] for key in ("index", "id", "plain") if key in indices), None)
    name_index = indices.get("name", indices.get("plain", id_index))
    if "label" in indices and "name" not in indices:
        is_named = name_index is not None and not has_labels_as_names(
            get_column(rows, name_index), get_column(rows, indices["label"])
        )
        name_index = name_index if is_named else indices["label"]
    name_index = columns.get_preferred_index() if name_index is None else name_index
    return name_index, None if id_index == name_index else id_index


def has_labels_as_names(values: Sequence[str], labels: Sequence[str]) -> bool:
    """Return whether `labels` are the names of the ids `values`, and not classes such as PERSON."""
    identifiers = set(filter(_IDENTIFIER_PATTERN.fullmatch, values))
    return bool(identifiers) and 2 * len(set(labels)) > len(identifiers) >= len(set(values)) / 2


def _find_optional_columns(table: Table, header: Sequence[str]) -> dict[str, int]:
    column_names = list(map(normalize_column_name, header))
    indices = {}
    for field_name, aliases in OPTIONAL_FIELDS.items():
        if alias := next((alias for alias in aliases if alias in column_names), None):
            if column_names.count(alias) > 1:
                raise _build_duplicate_error(table, alias)
            indices[field_name] = column_names.index(alias)
    return indices


def _validate_gephi_columns(
    table: Table, header: list[str], rows: list[list[str]], layout: EdgeLayout
) -> None:
    """Reject a `Type` column of edge directions that is undirected or is taken for the relation."""
    column_names = list(map(normalize_column_name, header))
    if "type" not in column_names:
        return
    type_index = column_names.index("type")
    edge_types = {value.lower() for value in get_column(rows, type_index)}
    if not edge_types or not edge_types <= _GEPHI_EDGE_TYPES:
        return
    head, relation, tail = (header[layout.indices[name]] for name in TRIPLE_FIELDS)
    relation_index = layout.indices["relation"]
    if relation_index == type_index or not get_column(rows, relation_index):
        raise GrasameError(
            f"{table.name} has no relations: its column {header[type_index]} holds edge "
            f"directions. Name the relation column with --columns {head},COLUMN,{tail}, or give "
            f"every edge one relation with --columns {head},=RELATION,{tail}."
        )
    if "undirected" in edge_types:
        raise GrasameError(
            f"{table.name} has undirected edges, so heads and tails are unknown. To read {head} "
            f"as the head, pass --columns {head},{relation},{tail}."
        )


def _build_duplicate_error(table: Table, column_name: str) -> GrasameError:
    return GrasameError(f"{table.name} has two columns named {column_name}. Rename or remove one.")

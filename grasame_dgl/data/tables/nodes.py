"""Node tables, which give the name and the properties of each id in an edge list."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from grasame_dgl.data.example import IdentifiedName, LiteralValue, Triple, checked_triple
from grasame_dgl.data.tables.headers import (
    get_id_space,
    is_edge_header,
    normalize_column_name,
    split_words,
)
from grasame_dgl.data.tables.rows import MAX_HEADER_OFFSET, Row, Table, is_total_row
from grasame_dgl.errors import GrasameError

MISSING_VALUE_MARKERS = frozenset(("", "-", "–", "—", "n/a", "N/A", "#N/A", "NULL", "NaN", r"\N"))
"""The cells of a wide table or a node table that state no fact."""

_ID_COLUMNS = ("nodeindex", "id", "nodeid", "entityid", "identifier", "key", "uri", "iri")
_NAME_COLUMNS = ("name", "nodename", "entityname", "displayname", "label", "title")
# Neo4j's reserved columns, and the drawing attributes of Gephi, yEd and Cytoscape.
_METADATA_PATTERN = re.compile(
    r"[_:].*|.*:(ID|LABEL|IGNORE)\b.*|(?i:labels|[xyzrgb]|timeset|s?uid|selected|shared name"
    r"|(node_?)?(id|index))"
)
_DRAWING_COLUMNS = ("size", "color")
_NEO4J_ID_PATTERN = re.compile(r"[^:]*:ID\b")
_NEO4J_TYPE_PATTERN = re.compile(
    r":(int|long|float|double|boolean|byte|short|char|string|point|duration"
    r"|(local)?(date|time|datetime))(\[\])?(\{.*\})?$",
    re.IGNORECASE,
)


@dataclass
class NodeIndex:
    """The nodes of a property graph.

    Attributes:
        names: The name of each id. An id in a Neo4j id space has the prefix `SPACE:`.
        properties: A triple for each property of each node.
    """

    names: dict[str, IdentifiedName] = field(default_factory=dict)
    properties: list[Triple] = field(default_factory=list)

    def add_node(
        self, identifier: str, attributes: Mapping[str, str], location: str, id_space: str = ""
    ) -> None:
        """Add a node, whose name is its `name`, `label` or `title` attribute, or else its id.

        Raises:
            GrasameError: `identifier` is empty or already has another name, or a value is invalid.
        """
        attributes = {
            key: value for key, value in attributes.items() if value not in MISSING_VALUE_MARKERS
        }
        keys = list(attributes)
        name_index = find_name_column(keys)
        text = identifier if name_index is None else attributes.pop(keys[name_index])
        if not identifier:
            raise GrasameError(f"{location}: the node id is empty.")
        checked_triple((identifier, "name", text), location)
        identifier = qualify_id(identifier, id_space)
        name = self.names.setdefault(identifier, IdentifiedName(text, identifier))
        if name != text:
            raise GrasameError(
                f"{location}: the node id {identifier!r:.60} is both {name!r:.60} and "
                f"{text!r:.60}. Give each node its own id."
            )
        has_coordinates = "x" in attributes and "y" in attributes
        for key, value in attributes.items():
            is_drawing_attribute = has_coordinates and key in _DRAWING_COLUMNS
            if key and not is_drawing_attribute and not _METADATA_PATTERN.fullmatch(key):
                _, relation, tail = checked_triple((name, remove_neo4j_type(key), value), location)
                self.properties.append((name, relation, LiteralValue(tail)))

    def add_table(self, table: Table) -> None:
        """Add a node for each row of `table`.

        Raises:
            GrasameError: `table` has no header with an id column, or a row is invalid.
        """
        header = find_node_header(table)
        id_index = find_id_column(header[1]) if header else None
        if header is None or id_index is None:
            raise GrasameError(
                f"{table.name} has no header with an `id` column, which a node table requires. "
                "For a table of ids and names without a header, use --names."
            )
        id_space = get_id_space(header[1][id_index])
        for row_number, cells in table.iter_body(header):
            if is_total_row(cells):
                continue
            attributes = dict(zip(header[1], cells, strict=True))
            identifier = attributes.pop(header[1][id_index])
            self.add_node(identifier, attributes, table.locate(row_number), id_space)

    def get_name(self, identifier: str, location: str) -> IdentifiedName:
        """Return the name of a node.

        Raises:
            GrasameError: No node has `identifier`. The message names `location`.
        """
        if identifier not in self.names:
            raise GrasameError(
                f"{location}: no node has the id {identifier!r:.60}. Add the node, or pass every "
                "node file with its own --nodes option."
            )
        return self.names[identifier]


def has_node_table_name(name: str) -> bool:
    """Return whether the name of a file or a sheet has a word such as "nodes"."""
    return not {"node", "nodes", "vertices"}.isdisjoint(split_words(name))


def find_node_header(table: Table) -> Row | None:
    """Return the first leading row that has an id column, unless it is an edge list's header."""
    for row in table.sample[:MAX_HEADER_OFFSET]:
        if len(row[1]) > 1 and find_id_column(row[1]) is not None:
            return None if is_edge_header(row[1]) else row
    return None


def qualify_id(identifier: str, id_space: str) -> str:
    """Return the key of `NodeIndex.names` for an id in a Neo4j id space, which may be empty."""
    return f"{id_space}:{identifier}" if id_space and identifier else identifier


def remove_neo4j_type(column_name: str) -> str:
    """Return `column_name` without a type suffix, such as `:int` in `born:int`."""
    return _NEO4J_TYPE_PATTERN.sub("", column_name) if ":" in column_name else column_name


def is_neo4j_id_column(column_name: str) -> bool:
    """Return whether `column_name` is the id column of a Neo4j node file, such as `movieId:ID`."""
    return _NEO4J_ID_PATTERN.match(column_name) is not None


def find_id_column(header: Sequence[str]) -> int | None:
    """Return the index of the column of node ids, or None."""
    neo4j_indices = (index for index, cell in enumerate(header) if is_neo4j_id_column(cell))
    return next(neo4j_indices, _find_column(header, _ID_COLUMNS))


def find_name_column(header: Sequence[str]) -> int | None:
    """Return the index of the column of node names, or None. Neo4j's `:LABEL` is a class."""
    names = ["" if cell.endswith(":LABEL") else remove_neo4j_type(cell) for cell in header]
    return _find_column(names, _NAME_COLUMNS)


def _find_column(header: Sequence[str], candidates: Sequence[str]) -> int | None:
    names = list(map(normalize_column_name, header))
    return next((names.index(name) for name in candidates if name in names), None)

"""Decides whether a table is an edge list or a wide table, and stops if both are plausible."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence

from grasame_dgl.data.example import Example
from grasame_dgl.data.tables import evidence
from grasame_dgl.data.tables.edges import (
    HEADERLESS_LAYOUT,
    EdgeLayout,
    build_explicit_layout,
    build_header_layout,
    find_named_columns,
    read_edges,
)
from grasame_dgl.data.tables.headers import (
    TRIPLE_FIELDS,
    has_endpoint_pair,
    has_specific_relation,
    is_edge_header,
    match_roles,
)
from grasame_dgl.data.tables.options import TableOptions, format_columns
from grasame_dgl.data.tables.rows import MAX_HEADER_OFFSET, Row, Table
from grasame_dgl.data.tables.wide import (
    WideLayout,
    find_entity_column,
    find_relation_columns,
    read_wide_rows,
)
from grasame_dgl.errors import GrasameError

# Two first columns such as `person1` and `person2`, or `gene_a` and `gene_b`.
_NODE_PAIR_PATTERN = re.compile(r"(.{1,50})[1a]\t\1[2b]", re.IGNORECASE)

type _Reading = tuple[str, Sequence[str], str]
"""A description of a layout, the first triple that it gives, and the option that selects it."""


def read_graphs(table: Table, options: TableOptions) -> Iterator[Example]:
    """Yield the graphs of `table`, in the layout that `options` gives or that is inferred.

    Raises:
        GrasameError: The layout is ambiguous, or a row is invalid.
    """
    if not table.sample:
        return
    layout = _resolve_layout(table, options)
    if isinstance(layout, EdgeLayout):
        yield from read_edges(table, layout, options.nodes)
    elif options.nodes:
        raise GrasameError(
            f"{table.name} is a wide table, but a node file requires an edge list. "
            "Name the head, relation and tail columns with --columns."
        )
    else:
        yield from read_wide_rows(table, layout)


def _resolve_layout(table: Table, options: TableOptions) -> EdgeLayout | WideLayout:
    if options.columns:
        return build_explicit_layout(table, options.columns)
    if options.wide is not None:
        header, indices = find_named_columns(table, [options.wide], "--wide")
        return WideLayout(header, indices[0])
    first_row = _find_first_full_row(table)
    for row in table.sample[: 1 if table.has_header else MAX_HEADER_OFFSET]:
        # Below full rows, only the most specific names can be told apart from data.
        is_title_above = row[0] <= first_row[0] or has_specific_relation(match_roles(row[1]))
        if is_title_above and is_edge_header(row[1]):
            return build_header_layout(table, row)
    cells, rows = first_row[1], table.get_sample_below(first_row)
    if len(cells) < 2:
        return HEADERLESS_LAYOUT
    # pandas writes these default labels, after an unnamed index column.
    if cells in (["0", "1", "2"], ["", "0", "1", "2"]) and evidence.has_relation_values(
        [row[-3:] for row in rows]
    ):
        return EdgeLayout(first_row, dict(zip(TRIPLE_FIELDS, range(len(cells))[-3:], strict=True)))
    if len(cells) == 3 and not table.has_header and not evidence.is_possible_header(cells, rows):
        if evidence.has_swapped_columns([cells, *rows]):
            raise _build_column_order_error(table, cells)
        return HEADERLESS_LAYOUT
    entity_index = find_entity_column(cells, rows)
    if entity_index is not None and _is_wide_header(cells, rows, table.has_header):
        return WideLayout(first_row, entity_index)
    raise _build_layout_error(table, first_row, entity_index)


def _find_first_full_row(table: Table) -> Row:
    """Return the first row that is not a comment, and is as wide as most rows."""
    if table.has_header:
        return table.sample[0]
    rows = [row for row in table.sample if not row[1][0].startswith("# ")] or table.sample
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    usual_width = max(widths, key=lambda width: (widths[width], width), default=1)
    for row in rows:
        filled_count = sum(map(bool, row[1]))
        is_header = filled_count > 1 and len(row[1]) > 2 and evidence.has_entity_noun(row[1])
        if is_header or (len(row[1]) >= usual_width and 2 * filled_count > usual_width):
            return row
    return rows[0]


def _is_wide_header(header: Sequence[str], rows: list[list[str]], is_known_header: bool) -> bool:
    roles = match_roles(header)
    is_partial_edge_header = len(roles) == 2 and has_specific_relation(roles)
    if len(roles) == 3 or is_partial_edge_header or has_endpoint_pair(roles):
        return False
    if _has_node_pair(header):
        return False
    is_triple_like = len(header) == 3 and evidence.has_relation_values(rows)
    if is_triple_like and ("tail" in roles or not evidence.is_attribute_name(header[1])):
        return False
    return is_known_header or (bool(rows) and evidence.is_certain_header(header, rows))


def _has_node_pair(header: Sequence[str]) -> bool:
    return _NODE_PAIR_PATTERN.fullmatch("\t".join(header[:2])) is not None


def _build_column_order_error(table: Table, cells: Sequence[str]) -> GrasameError:
    first, second, third = cells
    readings: list[_Reading] = [
        ("head, tail, relation", (first, third, second), "--columns 1,3,2"),
        ("head, relation, tail", cells, "--columns 1,2,3"),
    ]
    if evidence.is_number(third):
        readings.append(
            ("head, tail, weight", (first, "RELATION", second), "--columns 1,=RELATION,2")
        )
    problem = f"{table.name}: the relation and tail columns look swapped."
    return _build_ambiguity_error(problem, *readings)


def _build_layout_error(table: Table, header: Row, entity_index: int | None) -> GrasameError:
    """Return an error that shows the first triple of each plausible layout."""
    column_names = header[1]
    cells = next(iter(table.get_sample_below(header)), column_names)
    cells = cells + [""] * (len(column_names) - len(cells))
    roles = {
        role: columns.get_preferred_index() for role, columns in match_roles(column_names).items()
    }
    if _has_node_pair(column_names):
        roles = {"head": 0, "tail": 1}
    problem = "the layout is ambiguous."
    if len(roles) == 2:
        (missing_role,) = set(TRIPLE_FIELDS) - roles.keys()
        problem = f"the header has no {missing_role} column, so the layout is ambiguous."
    unused_indices = (i for i, name in enumerate(column_names) if name and i not in roles.values())
    if len(column_names) == 2:
        head_index, relation_index, tail_index = 0, None, 1
    else:
        head_index, relation_index, tail_index = (
            roles[role] if role in roles else next(unused_indices, 0) for role in TRIPLE_FIELDS
        )
    if (
        len(roles) == 2
        and "relation" not in roles
        and (len(column_names) > 3 or evidence.is_number(cells[relation_index or 0]))
    ):
        relation_index = None
    names = [column_names[head_index], "=RELATION", column_names[tail_index]]
    triple = [cells[head_index], "RELATION", cells[tail_index]]
    if relation_index is not None:
        names[1], triple[1] = column_names[relation_index], cells[relation_index]
    readings: list[_Reading] = [
        ("an edge list", triple, f"--columns {shlex.quote(format_columns(names))}")
    ]
    entity_index = entity_index or 0
    relations = find_relation_columns(table, WideLayout(header, entity_index))
    for index, relation in list(relations.items())[:1]:
        option = f"--wide {shlex.quote(column_names[entity_index])}"
        readings.append(("a wide table", (cells[entity_index], relation, cells[index]), option))
    if not table.has_header and len(column_names) > 2:
        readings.append(("triples without a header", column_names[:3], "--columns 1,2,3"))
    return _build_ambiguity_error(f"{table.locate(header[0])}: {problem}", *readings)


def _build_ambiguity_error(problem: str, *readings: _Reading) -> GrasameError:
    lines = (
        f"\n  As {description}: {' | '.join(f'{part:.60}' for part in triple)}\n    {option:.300}"
        for description, triple, option in readings
    )
    return GrasameError(f"{problem} Pass the option of the correct reading:{''.join(lines)}")

"""Evidence from a table's values about whether it has a header, and about its column order."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from grasame_dgl.data.tables.headers import match_roles, split_words
from grasame_dgl.data.tables.rows import get_column

type _Shape = Literal["number", "code", "lower", "upper", "title", "caseless"]

_ENTITY_NOUNS = frozenset(
    "account actor album animal artist asset author book brand building business car character "
    "city client club code company compound country course customer dataset department device "
    "disease drug element employee entity event film game gene host hotel id item label language "
    "location member model movie name organization organisation paper part patient person place "
    "planet plant player product project protein region restaurant river school server service "
    "site sku song species state store student supplier team term title town university user "
    "vendor word".split()
)
_ATTRIBUTE_NOUNS = _ENTITY_NOUNS | frozenset(
    "address age amount area capital category class color colour cost date description email "
    "family gender genre group height job material occupation phone population position price "
    "quantity rating role salary score sex size status type unit url website weight year".split()
)
_BOOLEAN_VALUES = {"true", "false", "yes", "no"}
_NUMBER_PATTERN = re.compile(r"\W*\d")
_FRACTION_PATTERN = re.compile(r"-?\d*[.,]\d+")
_CONCLUSIVE_ROW_COUNT = 8
_MAX_COLUMN_NAME_LENGTH = 100


def has_recurring_value(first_row: Sequence[str], rows: list[list[str]]) -> bool:
    """Return whether a value of `first_row` recurs in `rows` as a triple's value would."""
    entities = {*get_column(rows, 0), *get_column(rows, 2)}
    return first_row[1] in get_column(rows, 1) or not entities.isdisjoint(first_row[:3:2])


def has_entity_noun(first_row: Sequence[str]) -> bool:
    """Return whether `first_row` starts with a usual column name, such as `product name`."""
    words = split_words(first_row[0])
    if not words:
        return first_row[0] in ("", "#")
    is_compound = words[-1] in ("name", "id", "title", "label") and len(words) <= 3
    return is_compound or (len(words) == 1 and words[0] in _ENTITY_NOUNS)


def is_certain_header(first_row: Sequence[str], rows: list[list[str]]) -> bool:
    """Return whether `first_row` is a wide table's header, by its words or its style."""
    if len(first_row) > 2 and first_row[0] and has_recurring_value(first_row, rows):
        return False
    if any(_FRACTION_PATTERN.fullmatch(cell) for cell in first_row):
        return False
    has_noun = has_entity_noun(first_row) or "name" in map(str.lower, first_row)
    mismatch_count = _has_uniform_style(first_row) * sum(
        _is_shape_mismatch(cell, get_column(rows, index)) for index, cell in enumerate(first_row)
    )
    if len(first_row) == 2:
        # In a list of keys and values, such as `Name,Ann` above `Age,30`, the first row is data.
        has_names = is_attribute_name(first_row[1]) or "".join(first_row).islower()
        is_long = len(rows) >= _CONCLUSIVE_ROW_COUNT
        return (has_noun and has_names) or (is_long and mismatch_count > 0)
    if len(first_row) == 3:
        return has_noun or (mismatch_count > 1 and not has_relation_values(rows))
    return has_noun or mismatch_count > 0


def is_possible_header(first_row: Sequence[str], rows: list[list[str]]) -> bool:
    """Return whether the first row of a three-column table may be a header, and not a triple."""
    if not rows:
        return has_entity_noun(first_row) and is_attribute_name(first_row[1])
    if has_recurring_value(first_row, rows):
        return first_row[0].lower() == "name"
    if has_entity_noun(first_row) or len(match_roles(first_row)) >= 2:
        return True
    if not _has_uniform_style(first_row):
        return False
    mismatches = [_is_shape_mismatch(cell, get_column(rows, i)) for i, cell in enumerate(first_row)]
    if not has_relation_values(rows):
        has_known_relation = any(map(is_attribute_name, get_column(rows, 1)))
        return any(mismatches) or (len(rows) > 1 and not has_known_relation)
    # Heads and tails vary in style, so a mismatch in only one of those columns is weak evidence.
    has_repeated_relations = len(rows) >= _CONCLUSIVE_ROW_COUNT * len(set(get_column(rows, 1)))
    return mismatches[1] or (mismatches[0] and mismatches[2]) or has_repeated_relations


def has_relation_values(rows: list[list[str]]) -> bool:
    """Return whether the second column is written like relations: `birthPlace`, `PART_OF`, P17."""
    return _get_dominant_shape(get_column(rows, 1)) not in ("title", "number")


def is_attribute_name(column_name: str) -> bool:
    """Return whether `column_name` usually names an attribute, such as `color` or `status`."""
    return column_name.lower() in _ATTRIBUTE_NOUNS


def is_number(value: str) -> bool:
    """Return whether `value` starts with a number, after any sign or currency symbol."""
    return _NUMBER_PATTERN.match(value) is not None


def has_swapped_columns(rows: list[list[str]]) -> bool:
    """Return whether the second column looks like entities rather than relations."""
    heads, seconds, thirds = (list(dict.fromkeys(get_column(rows, index))) for index in range(3))
    if not _BOOLEAN_VALUES.isdisjoint(map(str.lower, thirds)):
        return False
    head_shape, second_shape, third_shape = map(_get_dominant_shape, (heads, seconds, thirds))
    has_few_thirds = len(heads) > len(thirds) and len(seconds) >= max(
        2 * len(thirds), len(heads) / 10
    )
    if second_shape not in ("lower", "upper") and third_shape in ("lower", "upper"):
        is_lower_case = head_shape != "lower" and (
            _get_lower_case_share(thirds) - _get_lower_case_share(seconds) >= 0.5
        )
        return has_few_thirds or (is_lower_case and len(seconds) > 2)
    shared_count = len(set(heads).intersection(seconds))
    if second_shape != "number" and shared_count >= max(2, len(seconds) / 2):
        return True
    if not has_few_thirds or len(seconds) < _CONCLUSIVE_ROW_COUNT:
        return False
    if second_shape == head_shape == "code":  # Such as Q42 and P17.
        return seconds[0][0] in {head[0] for head in heads}
    return second_shape == head_shape or shared_count > 0


def _has_uniform_style(cells: Sequence[str]) -> bool:
    if max(map(len, cells)) > _MAX_COLUMN_NAME_LENGTH:
        return False
    shapes = {_get_shape(cell.rstrip("0123456789") or cell) for cell in cells if cell}
    return len(shapes) == 1 and shapes.isdisjoint(("number", "code"))


def _get_lower_case_share(values: Sequence[str]) -> float:
    return sum(_get_shape(value) == "lower" for value in values) / max(1, len(values))


def _is_shape_mismatch(cell: str, values: Sequence[str]) -> bool:
    return bool(values) and _get_shape(cell) not in set(map(_get_shape, values))


def _get_dominant_shape(values: Sequence[str]) -> _Shape | None:
    return next((shape for shape, _ in Counter(map(_get_shape, values)).most_common(1)), None)


def _get_shape(value: str) -> _Shape:
    if is_number(value):
        return "number"
    if any(map(str.isdigit, value[:_MAX_COLUMN_NAME_LENGTH])):
        return "code"
    initial = next(filter(str.isalpha, value), "")
    if initial.isupper():
        return "upper" if value.isupper() else "title"
    return "lower" if initial.islower() else "caseless"

"""Replaces ids with names, and stops where a number could be either an id or a value."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from grasame_dgl.data.example import Example, IdentifiedName, LiteralValue, get_identifier
from grasame_dgl.errors import GrasameError
from grasame_dgl.observer import logger

NO_LITERALS = "none"
"""The `--literal` value that declares every tail in the name table to be an id."""

_MAX_LISTED_IDS = 3
# A count or a year can equal such an id by chance, unlike a long or zero-padded id.
_SHORT_NUMBER_PATTERN = re.compile(r"0|[1-9][0-9]{0,5}")


def get_name(value: str, names_by_id: Mapping[str, str]) -> str:
    """Return the name of the id `value`, or `value` if it has none or is a literal."""
    if isinstance(value, LiteralValue):
        return value
    return names_by_id.get(get_identifier(value)) or names_by_id.get(value, value)


def substitute_names(
    examples: Iterable[Example],
    names_by_id: Mapping[str, str],
    source_name: str,
    has_literals: bool,
) -> Iterator[Example]:
    """Yield `examples` with each id replaced by its name. Logs a warning if heads lack names.

    Args:
        examples: The graphs, in which literal tails are `LiteralValue`s.
        names_by_id: The name table.
        source_name: Name of the name table, for messages.
        has_literals: Whether the user declared which relations have literal tails.

    Raises:
        GrasameError: A number is in `names_by_id`, and could be a literal or is both a relation
            and an entity.
    """
    numeric_ids = set(filter(_SHORT_NUMBER_PATTERN.fullmatch, names_by_id))
    is_relation_by_id: dict[str, bool] = {}
    has_match = False
    unnamed_heads: dict[str, None] = {}
    for example in examples:
        if numeric_ids:
            _reject_shared_ids(example, numeric_ids, is_relation_by_id, source_name)
            if not has_literals:
                _reject_numeric_tails(example, numeric_ids, names_by_id, source_name)
        triples = tuple(
            (
                get_name(head, names_by_id),
                get_name(relation, names_by_id),
                get_name(tail, names_by_id),
            )
            for head, relation, tail in example.triples
        )
        has_match = has_match or triples != example.triples
        for (head, _, _), (head_name, _, _) in zip(example.triples, triples, strict=True):
            if (
                head_name is head
                and head not in names_by_id
                and len(unnamed_heads) < _MAX_LISTED_IDS
            ):
                unnamed_heads[head] = None
        yield replace(example, triples=triples)
    if not has_match:
        warn_about_unmatched_names(names_by_id, source_name)
    elif unnamed_heads:
        logger.warning(
            "%s has no name for some heads, such as %.200s.", source_name, ", ".join(unnamed_heads)
        )


def warn_about_unmatched_names(ids: Iterable[str], source_name: str) -> None:
    """Log that none of the `ids` of the name table `source_name` occurs in the triples."""
    logger.warning(
        "No id in %s occurs in the triples, so no name is used. Its first id is %.60r; "
        "the id must be in the first column, or under the header `id`.",
        source_name,
        next(iter(ids), ""),
    )


def _reject_numeric_tails(
    example: Example, numeric_ids: set[str], names_by_id: Mapping[str, str], source_name: str
) -> None:
    triples = [
        (head, relation, tail)
        for head, relation, tail in example.triples
        if tail in numeric_ids and not isinstance(tail, IdentifiedName)
    ]
    if triples:
        head, relation, tail = triples[0]
        relations = ", ".join(dict.fromkeys(triple[1] for triple in triples))
        raise GrasameError(
            f"In `{head} | {relation} | {tail}`, the tail is ambiguous: it is the number {tail}, "
            f"or the id of {names_by_id[tail]!r:.60} in {source_name}. Pass --literal RELATION for "
            f"each relation whose tails are values, or --literal {NO_LITERALS} if all tails are "
            f"ids. In this graph, these relations have such tails: {relations:.200}."
        )


def _reject_shared_ids(
    example: Example, numeric_ids: set[str], is_relation_by_id: dict[str, bool], source_name: str
) -> None:
    for head, relation, _ in example.triples:
        for value, is_relation in ((head, False), (relation, True)):
            if (
                value in numeric_ids
                and is_relation_by_id.setdefault(value, is_relation) != is_relation
            ):
                raise GrasameError(
                    f"The id {value} is both an entity and a relation, so its name in "
                    f"{source_name} is ambiguous. Give the relations their own ids."
                )

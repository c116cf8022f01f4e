"""Recognizes the header of an edge list by rule.

A column name is a role word, such as `source` or `predicate`, with optional modifiers that say
whether the column holds names or identifiers: `x_name`, `:START_ID(Person)`, `itemLabel`.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

type Content = Literal["name", "plain", "label", "index", "id"]

TRIPLE_FIELDS = ("head", "relation", "tail")
OPTIONAL_FIELDS = {
    "id": ("id", "graphid"),
    "text": ("text", "reference", "references", "texts", "sentence", "sent"),
    "category": ("category",),
}
"""The column names of each field that describes a whole graph, in order of precedence."""

_ROLE_WORDS = {
    "head": "head subject h s entity source from subj sub src node1 entity1 e1 arg1 start x item",
    "relation": "relation predicate property relationship r p attribute rel pred prop metaedge "
    "interaction edge label type",
    "tail": "tail object t o value target to obj dst tgt dest node2 entity2 e2 arg2 end y "
    "destination",
}
_ROLE_BY_WORD = {
    word: (role, precedence)
    for role, words in _ROLE_WORDS.items()
    for precedence, word in enumerate(words.split())
}
# These words also name the attributes of wide tables, as in `event,start,end,type`.
_GENERIC_RELATION_WORDS = {"label", "type"}
_GENERIC_ENDPOINT_WORDS = {"start", "end", "x", "y", "item", "destination"}
_ENDPOINT_PAIRS = {
    tuple(pair.split("/"))
    for pair in "head/tail subject/object subj/obj sub/obj source/target src/dst src/tgt src/dest "
    "node1/node2 entity1/entity2 e1/e2 arg1/arg2".split()
}
_CONTENT_BY_MODIFIER: dict[str, Content] = {
    **dict.fromkeys(("name", "display", "text"), "name"),
    **dict.fromkeys(("id", "uri", "iri", "key", "curie"), "id"),
    "label": "label",
    "index": "index",
}
_ENDPOINT_FILLERS = {"node", "entity", "vertex"}
_RELATION_FILLERS = {"type", "edge"}
_WORD_BOUNDARY_PATTERN = re.compile(r"[\W_]+|(?<=[a-z\d])(?=[A-Z])")
_ID_SPACE_PATTERN = re.compile(r":(?:START_|END_)?ID\((.*)\)")
_ANNOTATION_PATTERN = re.compile(r"\(.*\)|\{.*\}")
_MAX_NAME_LENGTH = 200


class _ColumnName(NamedTuple):
    word: str
    content: Content
    is_qualified: bool


@dataclass(frozen=True)
class RoleColumns:
    """The columns that hold the head, the relation or the tail.

    Attributes:
        word: The role word that the columns share.
        indices: The column index for each kind of content.
        is_qualified: Whether the name has a modifier, or a prefix such as Neo4j's `:` or `_`.
        has_duplicate: Whether two columns have the same name.
    """

    word: str
    indices: dict[Content, int]
    is_qualified: bool
    has_duplicate: bool

    def get_preferred_index(self) -> int:
        """Return the index of the column that most probably holds readable names."""
        contents: tuple[Content, ...] = ("name", "plain", "label", "id", "index")
        return next(self.indices[content] for content in contents if content in self.indices)


def split_words(column_name: str) -> list[str]:
    """Return the lower-case words of `column_name`, without a parenthesized annotation."""
    name = _ANNOTATION_PATTERN.sub("", column_name[:_MAX_NAME_LENGTH])
    return [word.lower() for word in _WORD_BOUNDARY_PATTERN.split(name) if word]


@lru_cache(maxsize=1024)
def normalize_column_name(column_name: str) -> str:
    """Return `column_name` in lower case, without separators or a parenthesized annotation."""
    return "".join(split_words(column_name))


def get_id_space(column_name: str) -> str:
    """Return the id space of a Neo4j column such as `:START_ID(Person)`, or "" if it has none."""
    match = _ID_SPACE_PATTERN.search(column_name[:_MAX_NAME_LENGTH])
    return match[1] if match else ""


def match_roles(header: Sequence[str]) -> dict[str, RoleColumns]:
    """Return the columns of each of head, relation and tail that `header` names."""
    columns_by_word: dict[str, list[tuple[int, _ColumnName]]] = {}
    for index, cell in enumerate(header):
        if name := _parse_column_name(cell):
            columns_by_word.setdefault(name.word, []).append((index, name))
    roles: dict[str, RoleColumns] = {}
    for word in sorted(columns_by_word, key=_ROLE_BY_WORD.__getitem__):
        columns = columns_by_word[word]
        role_columns = RoleColumns(
            word,
            {name.content: index for index, name in reversed(columns)},
            any(name.is_qualified for _, name in columns),
            len({header[index].casefold() for index, _ in columns}) < len(columns),
        )
        roles.setdefault(_ROLE_BY_WORD[word][0], role_columns)
    # In Neo4j's formats, the reserved columns outrank properties such as `source` or `from`.
    for index, cell in enumerate(header):
        if (name := _parse_column_name(cell)) and _is_reserved_name(cell, name.word):
            roles[_ROLE_BY_WORD[name.word][0]] = RoleColumns(
                name.word, {name.content: index}, True, False
            )
    return roles


def has_endpoint_pair(roles: dict[str, RoleColumns]) -> bool:
    """Return whether the head and tail columns have names that only edge lists use."""
    if "head" not in roles or "tail" not in roles:
        return False
    head, tail = roles["head"], roles["tail"]
    return (head.word, tail.word) in _ENDPOINT_PAIRS or (head.is_qualified and tail.is_qualified)


def has_specific_relation(roles: dict[str, RoleColumns]) -> bool:
    """Return whether the relation column has a more specific name than `type` or `label`."""
    return "relation" in roles and roles["relation"].word not in _GENERIC_RELATION_WORDS


def is_edge_header(header: Sequence[str]) -> bool:
    """Return whether `header` unambiguously names the head, relation and tail columns."""
    roles = match_roles(header)
    if len(roles) < 3:
        return False
    if has_endpoint_pair(roles):
        return True
    endpoint_words = {roles["head"].word, roles["tail"].word}
    if not has_specific_relation(roles):
        return len(header) == 3 and endpoint_words == {"from", "to"}
    has_only_roles = len(header) == 3 and len(roles["relation"].word) > 1
    return has_only_roles or endpoint_words.isdisjoint(_GENERIC_ENDPOINT_WORDS)


def _is_reserved_name(column_name: str, word: str) -> bool:
    return word in ("start", "end", "type") and column_name.startswith((":", "_"))


@lru_cache(maxsize=1024)
def _parse_column_name(column_name: str) -> _ColumnName | None:
    words = split_words(column_name)
    if len(words) > 1 and words[1] in ("1", "2"):
        words[:2] = [words[0] + words[1]]
    if len(words) > 3:
        return None
    # A role word that can also be a modifier, such as `label`, is tried last.
    for word in sorted(words, key=_is_modifier):
        if word not in _ROLE_BY_WORD:
            continue
        is_relation = _ROLE_BY_WORD[word][0] == "relation"
        modifiers = set(words) - {word}
        contents = modifiers - (_RELATION_FILLERS if is_relation else _ENDPOINT_FILLERS)
        if len(contents) <= 1 and contents <= _CONTENT_BY_MODIFIER.keys():
            content = _CONTENT_BY_MODIFIER[contents.pop()] if contents else "plain"
            return _ColumnName(word, content, bool(modifiers))
    return None


def _is_modifier(word: str) -> bool:
    return word in _CONTENT_BY_MODIFIER or word in _ENDPOINT_FILLERS or word == "type"

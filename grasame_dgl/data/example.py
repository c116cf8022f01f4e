"""The `Example` type that every reader returns, and the validation of its values."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NotRequired, Self, TypedDict

from grasame_dgl.data.normalization import normalize_triple
from grasame_dgl.data.values import format_value
from grasame_dgl.errors import GrasameError

Triple = tuple[str, str, str]

MAX_VALUE_CHARACTERS = 20_000
MAX_TRIPLES = 100_000


class IdentifiedName(str):
    """A display name with the identifier of its resource, since resources can share a name."""

    __slots__ = ("identifier",)
    identifier: str

    def __new__(cls, name: str, identifier: str = "") -> Self:
        instance = super().__new__(cls, name)
        instance.identifier = identifier
        return instance


class LiteralValue(IdentifiedName):
    """A tail that is a value, and is distinct from an entity whose id has the same text."""

    __slots__ = ()

    def __new__(cls, text: str) -> Self:
        return super().__new__(cls, text, f'"{text}"')


def get_identifier(value: str) -> str:
    """Return the identifier of an `IdentifiedName`, or any other string unchanged."""
    return value.identifier if isinstance(value, IdentifiedName) else value


class ExampleRecord(TypedDict):
    """One line of the JSON Lines format."""

    triples: list[list[str]]
    references: list[str]
    id: NotRequired[str]
    category: NotRequired[str]


@dataclass(frozen=True, slots=True)
class Example:
    """A graph with its reference texts. Values are stored as read, without normalization.

    Attributes:
        triples: The graph, as (head, relation, tail) tuples.
        references: Texts that describe the graph.
        id: The graph's identifier in its source, if any.
        category: The graph's category, by which scores are broken down, if any.
    """

    triples: tuple[Triple, ...]
    references: tuple[str, ...] = ()
    id: str | None = None
    category: str | None = None

    def to_record(self) -> ExampleRecord:
        """Return the example as a JSON Lines record."""
        record: ExampleRecord = {
            "triples": [list(triple) for triple in self.triples],
            "references": list(self.references),
        }
        if self.id is not None:
            record["id"] = self.id
        if self.category is not None:
            record["category"] = self.category
        return record

    def compute_fingerprint(self) -> str:
        """Return a hash of the set of normalized triples. Runs store these values."""
        lines = sorted({"\t".join(normalize_triple(triple)) for triple in self.triples})
        return hashlib.blake2b("\n".join(lines).encode(), digest_size=8).hexdigest()


def checked_triple(parts: object, location: str) -> Triple:
    """Validate a head, a relation and a tail.

    Args:
        parts: A list or tuple of three strings, booleans, numbers or dates.
        location: The file and the line or entry, for error messages.

    Returns:
        The three values as strings, without surrounding whitespace.

    Raises:
        GrasameError: There are not three values, or a value is empty, too long or not text.
    """
    if not isinstance(parts, list | tuple):
        raise GrasameError(f"{location}: a triple is a list of three parts, not {parts!r:.60}.")
    if len(parts) != 3:
        raise GrasameError(
            f"{location}: a triple has three parts (head | relation | tail), "
            f"but this one has {len(parts)}: {' | '.join(map(str, parts)):.80}"
        )
    return (
        _validate_value(parts[0], "head", location),
        _validate_value(parts[1], "relation", location),
        _validate_value(parts[2], "tail", location),
    )


def checked_example(
    triples: Sequence[Triple],
    location: str,
    references: Iterable[object] = (),
    id: object = None,
    category: object = None,
) -> Example:
    """Validate the fields of an example and build it.

    Args:
        triples: Results of `checked_triple`.
        location: The file and the line or entry, for error messages.
        references: Reference texts. None and blank texts are dropped.
        id: The graph's identifier, converted to a string unless None.
        category: The graph's category, converted to a string unless None.

    Raises:
        GrasameError: `triples` is empty, or a reference is too long or not text.
    """
    if not triples:
        raise GrasameError(f"{location}: the graph has no triples. Add one, or remove the graph.")
    texts = (_validate_text(text, "reference", location) for text in references if text is not None)
    return Example(
        tuple(triples),
        tuple(text for text in texts if text),
        None if id is None else str(id),
        None if category is None else str(category),
    )


def validate_graph_size(example: Example, location: str) -> None:
    """Raise `GrasameError`, naming `location`, if `example` has over `MAX_TRIPLES` triples."""
    if len(example.triples) > MAX_TRIPLES:
        raise GrasameError(
            f"{location}: the graph about {example.triples[0][0]!r:.60} exceeds the limit of "
            f"{MAX_TRIPLES:,} triples. "
            "Split it, or select a subgraph with --entity, --keep or --drop."
        )


def _validate_value(value: object, field_name: str, location: str) -> str:
    formatted_value = value if isinstance(value, str) else format_value(value)
    text = _validate_text(
        value if formatted_value is None else formatted_value, field_name, location
    )
    if not text:
        raise GrasameError(
            f"{location}: the {field_name} is empty. Provide a value, or remove the triple."
        )
    return text


def _validate_text(text: object, field_name: str, location: str) -> str:
    if not isinstance(text, str):
        raise GrasameError(f"{location}: the {field_name} must be text, not {text!r:.60}.")
    if len(text) > MAX_VALUE_CHARACTERS:
        raise GrasameError(
            f"{location}: the {field_name} has {len(text):,} characters, which exceeds the limit "
            f"of {MAX_VALUE_CHARACTERS:,}. Shorten it."
        )
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise GrasameError(
                f"{location}: the {field_name} is not valid Unicode: {text!r:.60}"
            ) from error
    return text.strip()

"""A text with its mentions and relations, as every reader returns it.

The field names of `Mention` and `Relation` are JSON keys, and stored fingerprints hash them.
"""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, NotRequired, TypedDict

from grasame_dgl.errors import GrasameError
from grasame_dgl.observer import logger

MAX_CHARACTERS = 1_000_000
NO_ID = "-1"
CANDIDATE_TYPE = "?"
"""The type of a name found in raw text, which a typing model may reject as a non-mention."""

_SIMPLE_ID = r"(?:[^|;,]|,(?= ))+"
# tmVar's notation is sequence|operation|fields, as in `p|SUB|V|600|E` and `c|DEL|737,739|`.
_VARIANT_ID = (
    r"(?<![^;,])(?:tmVar:)?[a-z]?\|(?i:sub|del|ins|indel|delins|dup|fs|inv|allele|acidchange)\|"
    r"(?:[^;,]|,(?=[-+*]?\d[^|;,]*\|))*"
)
_SIMPLE_ID_PATTERN, _ID_PATTERN = re.compile(_SIMPLE_ID), re.compile(f"{_VARIANT_ID}|{_SIMPLE_ID}")


class Mention(NamedTuple):
    """A character span that refers to an entity.

    Attributes:
        start: The offset of the first character in `Document.text`.
        end: The offset after the last character.
        type: The entity type; empty if unknown.
        id: The entity id. As in PubTator, a composite mention joins several ids with `|`.
        probability: The model's probability for a predicted type.
    """

    start: int
    end: int
    type: str = ""
    id: str = NO_ID
    probability: float | None = None

    def split_ids(self, variant_ids: bool = True) -> list[str]:
        """Return the individual entity ids in `id`, without placeholders.

        Args:
            variant_ids: Keep a sequence variant whole, although it contains separators.
        """
        pattern = _ID_PATTERN if variant_ids else _SIMPLE_ID_PATTERN
        return [id for id in pattern.findall(self.id) if id not in ("-", NO_ID)]


class Relation(NamedTuple):
    """A typed relation between the entity ids `head` and `tail`."""

    type: str
    head: str
    tail: str
    probability: float | None = None


class DocumentRecord(TypedDict):
    """A document in the JSON Lines format."""

    id: str
    text: str
    mentions: list[dict[str, object]]
    relations: list[dict[str, object]]
    title_end: NotRequired[int]


@dataclass(frozen=True)
class Document:
    """A text and its annotations. Offsets count the characters of `text`.

    Raises:
        GrasameError: The text exceeds `MAX_CHARACTERS`, or a mention is out of bounds.
    """

    id: str
    title: str
    abstract: str = ""
    mentions: tuple[Mention, ...] = ()
    relations: tuple[Relation, ...] = ()

    def __post_init__(self) -> None:
        if len(self.text) > MAX_CHARACTERS:
            raise GrasameError(
                f"Document '{self.id}' has {len(self.text):,} characters, over the limit of "
                f"{MAX_CHARACTERS:,}. Split the document."
            )
        for start, end, *_ in self.mentions:
            if not 0 <= start < end <= len(self.text):
                raise GrasameError(
                    f"Document '{self.id}': invalid mention start={start}, end={end}; expected "
                    f"0 <= start < end <= {len(self.text)}."
                )

    @cached_property
    def text(self) -> str:
        """The title, one space and the abstract."""
        return f"{self.title} {self.abstract}" if self.abstract else self.title

    def get_mention_text(self, mention: Mention) -> str:
        """Return the characters that `mention` spans."""
        return self.text[mention.start : mention.end]

    def compute_fingerprint(self) -> str:
        """Return a hash of the text with normalized whitespace. Runs store these hashes."""
        return hashlib.blake2b(" ".join(self.text.split()).encode(), digest_size=8).hexdigest()

    def to_record(self) -> DocumentRecord:
        """Return the document as a JSON object. `title_end` marks the end of a title."""
        record = self.to_content_record()
        if self.abstract:
            record["title_end"] = len(self.title)
        return record

    def to_content_record(self) -> DocumentRecord:
        """Return `to_record()` without `title_end`. The data fingerprint of a run hashes this."""
        return {
            "id": self.id,
            "text": self.text,
            "mentions": [
                {"text": self.get_mention_text(mention), **_serialize_annotation(mention)}
                for mention in self.mentions
            ],
            "relations": list(map(_serialize_annotation, self.relations)),
        }


def validate_mention_text(
    document: Document, mention: Mention, expected_text: str, location: str
) -> None:
    """Check that `mention` spans `expected_text`.

    Any whitespace matches any other, and any punctuation: some corpora blank quotation marks in
    the mention text.

    Raises:
        GrasameError: The texts differ. The message starts with `location`.
    """
    actual_text = document.get_mention_text(mention)
    if len(actual_text) != len(expected_text) or not all(
        actual == expected
        or (
            not (actual.isalnum() or expected.isalnum())
            and (actual.isspace() or expected.isspace())
        )
        for actual, expected in zip(actual_text, expected_text, strict=True)
    ):
        raise GrasameError(
            f"{location}: in document '{document.id}', characters {mention.start} to {mention.end} "
            f"are {actual_text!r}, but the mention text is {expected_text!r}. Offsets count "
            "characters, including one after the title. Correct the offsets or the mention text."
        )


def warn_unmentioned_ids(documents: Sequence[Document], variant_ids: bool) -> None:
    """Log a warning if gold relations cannot be predicted, because no mention has their ids."""
    examples = []
    for document in documents:
        ids = {id for mention in document.mentions for id in mention.split_ids(variant_ids)}
        for relation in document.relations:
            if missing_ids := {relation.head, relation.tail} - ids:
                examples.append(f"'{min(missing_ids)}' in document '{document.id}'")
    if examples:
        logger.warning(
            "%d of %d relations cannot be predicted, because no mention has their head or tail id, "
            "such as %s.",
            len(examples),
            sum(len(document.relations) for document in documents),
            examples[0],
        )


def _serialize_annotation(annotation: Mention | Relation) -> dict[str, object]:
    return {key: value for key, value in annotation._asdict().items() if value is not None}

"""Converts strings and JSON records to documents. A null or NaN value counts as absent."""

import math
from collections.abc import Mapping
from typing import Any

from grasame_dgl.bert_mk.text.data.documents import (
    NO_ID,
    Document,
    Mention,
    Relation,
    validate_mention_text,
)
from grasame_dgl.bert_mk.text.data.sentences import parse_marked_sentence
from grasame_dgl.errors import GrasameError


def convert_to_document(
    value: object, default_id: str, expects_markers: bool, location: str
) -> Document:
    """Convert a string or a record. A `Document` is returned as it is.

    Args:
        value: The unvalidated input.
        default_id: The id for a record without one.
        expects_markers: Whether a text without mentions must mark two, even without a `label`.
        location: The start of error messages.

    Raises:
        GrasameError: A required field is missing, or an offset does not fit the text.
    """
    if isinstance(value, Document):
        return value
    try:
        record = _drop_null_values({"text": value} if isinstance(value, str) else value)
        document_id, text = str(record.get("id", default_id)), record["text"]
        text.encode()  # Rejects non-strings and lone surrogates.
        if (expects_markers or "label" in record) and not record.get("mentions"):
            return parse_marked_sentence(document_id, text, str(record.get("label", "")), location)
        mention_records = list(map(_drop_null_values, record.get("mentions", ())))
        mentions = tuple(map(_parse_mention, mention_records))
        relations = tuple(
            Relation(str(relation["type"]), str(relation["head"]), str(relation["tail"]))
            for relation in map(_drop_null_values, record.get("relations", ()))
        )
        title_end = _parse_offset(record.get("title_end", len(text)))
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
        raise GrasameError(
            f"{location} needs a `text` string. Any `mentions` need `start` and `end`, and any "
            "`relations` need `type`, `head` and `tail`. None of these can be null."
        ) from error
    document = Document(document_id, text[:title_end], text[title_end + 1 :], mentions, relations)
    if document.text != text:
        raise GrasameError(
            f"{location}: title_end={title_end} is not the offset of a space between a title and "
            "an abstract in `text`."
        )
    for mention, mention_record in zip(mentions, mention_records, strict=True):
        if "text" in mention_record:
            validate_mention_text(document, mention, str(mention_record["text"]), location)
    return document


def _drop_null_values(record: Any) -> dict[str, Any]:
    return {
        key: value
        for key, value in record.items()
        if value is not None and not (isinstance(value, float) and math.isnan(value))
    }


def _parse_mention(record: Mapping[str, str | float]) -> Mention:
    start, end = _parse_offset(record["start"]), _parse_offset(record["end"])
    return Mention(start, end, str(record.get("type", "")), str(record.get("id", NO_ID)))


def _parse_offset(value: str | float) -> int:
    return int(float(value))  # Data frames serialize the integer 12 as 12.0.

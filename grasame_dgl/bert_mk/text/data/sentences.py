"""Sentences with two mentions marked as `@GENE$` or `@aspirin$`, in tables such as GAD's."""

import re
from collections.abc import Iterator, Sequence

from grasame_dgl.bert_mk.text.data.documents import Document, Mention, Relation
from grasame_dgl.data.readers.table import detect_delimiter, iter_rows
from grasame_dgl.errors import GrasameError

MARKED_MENTION_PATTERN = re.compile(r"@([^@$]+)\$")
ARGUMENT_IDS = ("1", "2")
"""The entity ids of a sentence's first and second mention."""

_SENTENCE_COLUMNS = {"sentence", "text"}
_OVERLAP_PATTERN = re.compile(r"[A-Z]{3,}-[A-Z]{3,}")
"""BLUE's single marker for two overlapping mentions, as in `@CHEM-GENE$` and `@DRUG-DRUG$`."""


def parse_marked_sentence(document_id: str, sentence: str, label: str, location: str) -> Document:
    """Remove the markers from `sentence`, and convert the marked spans to mentions.

    Raises:
        GrasameError: `sentence` marks neither two mentions nor one overlap.
    """
    parts = MARKED_MENTION_PATTERN.split(sentence)
    is_overlap = len(parts) == 3 and _OVERLAP_PATTERN.fullmatch(parts[1])
    if len(parts) != 5 and not is_overlap:
        raise GrasameError(
            f"{location} marks {len(parts) // 2} mentions; expected 2, as in "
            "`@aspirin$ eases @pain$`."
        )
    mentions = tuple(
        Mention(len("".join(parts[:index])), len("".join(parts[: index + 1])), "Argument", id)
        for index, id in zip((1, 1) if is_overlap else (1, 3), ARGUMENT_IDS, strict=True)
    )
    relations = (Relation(label, *ARGUMENT_IDS, None),) if label else ()
    return Document(document_id, "".join(parts), "", mentions, relations)


def has_overlap_marker(document: Document) -> bool:
    """Return whether `document` is a marked sentence whose two mentions are the same span."""
    mentions = document.mentions
    return (
        tuple(each.id for each in mentions) == ARGUMENT_IDS and mentions[0][:2] == mentions[1][:2]
    )


def read_sentences(lines: Sequence[str], file_name: str) -> Iterator[Document]:
    """Yield the rows of a table with the columns `sentence` and `label`, after an optional `index`.

    Raises:
        GrasameError: A row has too many columns, or does not mark two mentions.
    """
    has_tabs = any("\t" in line for line in lines[:50])
    delimiter = "\t" if has_tabs else detect_delimiter(lines, 2)
    columns: list[str] = []
    for row_index, (line_number, cells) in enumerate(iter_rows(lines, delimiter, 2)):
        location, header = f"{file_name}, line {line_number}", [cell.lower() for cell in cells]
        if row_index == 0 and _SENTENCE_COLUMNS.intersection(header):
            columns = ["sentence" if column in _SENTENCE_COLUMNS else column for column in header]
            continue
        if not columns:
            has_index = not MARKED_MENTION_PATTERN.search(cells[0])
            columns = ["index", "sentence", "label"] if has_index else ["sentence", "label"]
        if len(cells) > len(columns):
            raise GrasameError(
                f"{location} has {len(cells)} columns; expected {', '.join(columns)}. "
                "Quote a sentence that contains the delimiter."
            )
        row = dict(zip(columns, cells, strict=False))
        row_id = row.get("index") or row.get("id") or str(line_number)
        yield parse_marked_sentence(row_id, row.get("sentence", ""), row.get("label", ""), location)


def get_sentence_label(document: Document) -> str:
    """Return the type of a sentence's only relation.

    Raises:
        GrasameError: `document` does not have exactly one relation.
    """
    if len(document.relations) != 1:
        raise GrasameError(
            f"Sentence '{document.id}' has {len(document.relations)} labels; expected 1. "
            "An empty, null or NaN label counts as missing."
        )
    return document.relations[0].type

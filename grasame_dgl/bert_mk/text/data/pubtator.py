"""PubTator format: `ID|t|title`, `ID|a|abstract`, then a tab-separated line per annotation."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from grasame_dgl.bert_mk.text.data.documents import (
    NO_ID,
    Document,
    Mention,
    Relation,
    validate_mention_text,
)
from grasame_dgl.errors import GrasameError

PASSAGE_PATTERN = re.compile(r"([^|\t]+)\|([ta])\|(.*)")

type _AnnotationRow = tuple[list[str], str]
"""The cells of a line, and its location for error messages."""


def read_pubtator(lines: Iterable[str], file_name: str) -> Iterator[Document]:
    """Yield the documents in `lines`.

    Raises:
        GrasameError: A line is malformed or out of order, or a mention differs from its span.
    """
    document: Document | None = None
    rows: list[_AnnotationRow] = []
    for line_number, line in enumerate(lines, 1):
        location, passage = f"{file_name}, line {line_number}", PASSAGE_PATTERN.match(line)
        if passage and passage[2] == "t":
            if document:
                yield _attach_annotations(document, rows)
            document, rows = Document(passage[1], passage[3]), []
        elif line.strip():
            document_id = passage[1] if passage else line.split("\t")[0].strip()
            if document is None or document_id != document.id or (passage and document.abstract):
                raise GrasameError(
                    f"{location} does not belong to the preceding title. After `ID|t|title`, "
                    "expected one `ID|a|abstract`, then lines that start with the ID and a tab."
                )
            if passage:
                document = replace(document, abstract=passage[3])
            else:
                rows.append((line.rstrip("\n").split("\t"), location))
    if document:
        yield _attach_annotations(document, rows)


def format_pubtator(document: Document) -> str:
    """Return the document's newline-terminated lines. Separate documents with a blank line."""
    document_id = _sanitize_field(document.id).replace("|", "_")
    lines = [
        f"{document_id}|t|{_sanitize_field(document.title)}",
        f"{document_id}|a|{_sanitize_field(document.abstract)}",
    ]
    mention_rows = [
        (mention.start, mention.end, document.get_mention_text(mention), mention.type, mention.id)
        for mention in document.mentions
    ]
    for row in (*mention_rows, *(relation[:3] for relation in document.relations)):
        lines.append("\t".join([document_id, *map(_sanitize_field, row)]))
    return "".join(f"{line}\n" for line in lines)


def _sanitize_field(value: object) -> str:
    return re.sub(r"[\t\r\n]", " ", str(value))


def _attach_annotations(document: Document, rows: list[_AnnotationRow]) -> Document:
    try:
        annotations = [_parse_annotation(document, *row) for row in rows]
    except GrasameError:
        if document.title == document.title.rstrip():
            raise
        # The title's trailing whitespace may have been added after the offsets were computed.
        return _attach_annotations(replace(document, title=document.title.rstrip()), rows)
    mentions = tuple(each for each in annotations if isinstance(each, Mention))
    relations = tuple(each for each in annotations if isinstance(each, Relation))
    return replace(document, mentions=mentions, relations=relations)


def _parse_annotation(document: Document, cells: list[str], location: str) -> Mention | Relation:
    if len(cells) >= 4 and cells[1].isdecimal() and cells[2].isdecimal():
        entity_type, entity_id = (cell.strip() for cell in [*cells, "", ""][4:6])
        mention = Mention(int(cells[1]), int(cells[2]), entity_type, entity_id or NO_ID)
        validate_mention_text(document, mention, cells[3], location)
        return mention
    cells = [cell.strip() for cell in cells]
    if len(cells) >= 4 and all(cells[1:4]):
        return Relation(cells[1], cells[2], cells[3])
    raise GrasameError(
        f"{location} is neither a mention (ID, start, end, text, type, id) nor a relation "
        "(ID, type, two ids). Separate the columns with tabs."
    )

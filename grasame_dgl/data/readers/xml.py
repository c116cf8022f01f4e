"""The XML formats of WebNLG, enriched WebNLG and DART."""

import io
from collections.abc import Iterator, Sequence

from lxml import etree

from grasame_dgl.data.example import Example, checked_example
from grasame_dgl.data.readers.pipe_delimited import parse_triple
from grasame_dgl.errors import GrasameError
from grasame_dgl.observer import logger
from grasame_dgl.utils.text_file import TextFile


def read_xml(file: TextFile) -> Iterator[Example]:
    """Yield one graph for each `<entry>`, from its `<modifiedtripleset>`.

    Args:
        file: The input. Its `encoding`, if set, overrides the XML declaration.

    Raises:
        GrasameError: The file is unreadable or malformed, declares entities, or exceeds libxml2's
            limit of 256 nested elements.
    """
    empty_reference_locations = []
    for entry in iter_elements(file, ["entry"]):
        location = f"{file}, line {entry.sourceline}, entry {entry.get('eid', 'without eid')}"
        triples = [
            parse_triple(_extract_text(element), location)
            for element in entry.iterfind("{*}modifiedtripleset/{*}mtriple")
        ]
        references = [_extract_reference(element) for element in entry.iterfind("{*}lex")]
        empty_reference_locations += [location] * references.count("")
        yield checked_example(
            triples, location, references, entry.get("eid"), entry.get("category")
        )
        entry.clear()
    if empty_reference_locations:
        logger.warning(
            "%s: an empty <lex> is skipped (%d in this file).",
            empty_reference_locations[0],
            len(empty_reference_locations),
        )


def read_root_name(file: TextFile) -> str:
    """Return the local name of the root element. See `read_xml` for the errors."""
    root = next(iter_elements(file, ["*"], "start"))
    return str(root.tag.rpartition("}")[2])


def iter_elements(
    file: TextFile, names: Sequence[str], event: str = "end"
) -> Iterator[etree._Element]:
    """Yield the elements with the local `names` at their `event`. See `read_xml` for the errors."""
    try:
        with (
            io.BytesIO("".join(file.lines()).encode()) if file.encoding else file.open_binary()
        ) as stream:
            for _, element in etree.iterparse(
                stream,
                events=(event,),
                tag=[f"{{*}}{name}" for name in names],
                encoding="utf-8" if file.encoding else None,
                resolve_entities=False,
                remove_comments=True,
                no_network=True,
            ):
                if event == "end":
                    _reject_entity_declarations(element, file)
                yield element
    except etree.XMLSyntaxError as error:
        line_number, column_number = error.position
        raise GrasameError(
            f"{file}, line {line_number}, column {column_number}: the XML is malformed or "
            f"truncated ({error.msg.partition(', line')[0].strip()})."
        ) from error
    except OSError as error:
        raise GrasameError(f"Cannot read {file}: {error.strerror or error}.") from error


def _extract_reference(lex_element: etree._Element) -> str:
    # Enriched WebNLG stores the text in a child element, beside templates and annotations.
    child = lex_element.find("{*}text")
    return (_extract_text(child) if child is not None else lex_element.text or "").strip()


def _extract_text(element: etree._Element) -> str:
    return "".join(element.itertext()) if len(element) else element.text or ""


def _reject_entity_declarations(entry: etree._Element, file: TextFile) -> None:
    dtd = entry.getroottree().docinfo.internalDTD
    if dtd is not None and (dtd.entities() or any(True for _ in entry.iter(etree.Entity))):
        raise GrasameError(
            f"{file}, line {entry.sourceline}: the file declares XML entities, which are never "
            "expanded. Replace them with their values, and remove the DOCTYPE."
        )

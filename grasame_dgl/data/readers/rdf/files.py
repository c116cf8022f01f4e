"""Passes the content of a file to the parser of its syntax."""

import json
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import batched

from grasame_dgl.data.example import Example
from grasame_dgl.data.readers.json import iter_json_values
from grasame_dgl.data.readers.rdf.documents import read_document
from grasame_dgl.data.readers.rdf.json_ld import inline_contexts
from grasame_dgl.data.readers.rdf.results import read_results
from grasame_dgl.data.readers.rdf.wikibase_json import read_wikibase_json
from grasame_dgl.data.tables.options import DEFAULT_TABLE_OPTIONS, TableOptions
from grasame_dgl.errors import GrasameError
from grasame_dgl.utils.text_file import TextFile

MAX_DOCUMENT_BYTES = 2**30
MAX_JSON_DEPTH = 64

_LINES_PER_BATCH = 256


def read_rdf_file(file: TextFile) -> Iterator[Example]:
    """Read a file whose suffix names an RDF syntax.

    Raises:
        GrasameError: The file is unreadable or invalid, or exceeds a limit.
    """
    _validate_file_size(file)
    if file.suffix == ".jsonld":
        return read_rdf_json(iter_json_values(file.lines(), str(file)), str(file), "json-ld")
    return read_rdf_lines(file.lines(), str(file), file.suffix.removeprefix("."))


def read_rdf_lines(lines: Iterable[str], source_name: str, extension: str) -> Iterator[Example]:
    """Read text in the syntax that `extension` names. See `read_document` for the errors."""
    content = bytearray()
    for batch in batched(lines, _LINES_PER_BATCH):
        content += "".join(batch).encode()
        if len(content) > MAX_DOCUMENT_BYTES:
            raise _build_size_error(source_name)
    return read_document(bytes(content), source_name, extension)


def read_rdf_json(
    values: Iterable[tuple[object, str]],
    source_name: str,
    json_format: str,
    options: TableOptions = DEFAULT_TABLE_OPTIONS,
) -> Iterator[Example]:
    """Read JSON-LD, SPARQL results or Wikibase entities.

    Args:
        values: The result of `iter_json_values`.
        source_name: Name of the input, for error messages.
        json_format: A result of `detect_json_format`.
        options: Overrides of the layout of SPARQL results.

    Raises:
        GrasameError: The content is invalid, or exceeds a limit.
    """
    if json_format == "wikibase":
        yield from read_wikibase_json(values, source_name)
        return
    documents = [value for value, _ in values]
    _validate_json_depth(documents, source_name)
    if json_format == "json-ld":
        content = inline_contexts(documents, source_name)
        yield from read_document(content.encode(), source_name, "jsonld")
    else:
        for document in documents:
            yield from read_results(json.dumps(document), source_name, "json", options)


def read_rdf_xml(file: TextFile, root_name: str, options: TableOptions) -> Iterator[Example]:
    """Read SPARQL results if `root_name` is "sparql", or else RDF/XML.

    libxml2 parses the file first, because pyoxigraph accepts a truncated document, reads only
    UTF-8, and does not limit the expansion of entities.

    Raises:
        GrasameError: The file is unreadable or invalid, or exceeds a limit.
    """
    from lxml import etree

    from grasame_dgl.data.readers.xml import iter_elements

    _validate_file_size(file)
    if root_name == "Ontology":
        raise GrasameError(f"{file} is OWL/XML, which is not RDF. Save it as RDF/XML or Turtle.")
    # The root element ends last.
    content = etree.tostring(deque(iter_elements(file, [root_name], expand_entities=True), 1).pop())
    if root_name == "sparql":
        return read_results(content, str(file), "xml", options)
    return read_document(content, str(file), "rdf")


def _validate_json_depth(values: list[object], source_name: str) -> None:
    for _ in range(MAX_JSON_DEPTH):
        values = [
            item
            for value in values
            if isinstance(value, dict | list)
            for item in (value.values() if isinstance(value, dict) else value)
            if not isinstance(item, str)
        ]
    if values:
        raise GrasameError(f"{source_name}: the nesting exceeds the limit of {MAX_JSON_DEPTH}.")


def _validate_file_size(file: TextFile) -> None:
    if file.path.is_file() and file.path.stat().st_size > MAX_DOCUMENT_BYTES:
        raise _build_size_error(str(file))


def _build_size_error(source_name: str) -> GrasameError:
    return GrasameError(
        f"{source_name} exceeds the limit of {MAX_DOCUMENT_BYTES // 2**20:,} MiB for RDF, which is "
        "read into memory. Split it, or export a subgraph."
    )

"""Selects the reader for a file by its suffix, or else by its first line."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from grasame_dgl.data.example import Example
from grasame_dgl.data.readers.hub import read_parquet
from grasame_dgl.data.readers.json import expand_entries, iter_json_values
from grasame_dgl.data.readers.pipe_delimited import is_table_header, read_pipe_delimited
from grasame_dgl.data.readers.rdf.detection import (
    detect_json_format,
    detect_text_syntax,
    is_results_csv,
    is_results_table,
)
from grasame_dgl.data.readers.records import read_records
from grasame_dgl.data.readers.table import MARKDOWN_RULE_PATTERN, read_table
from grasame_dgl.data.tables.options import DEFAULT_TABLE_OPTIONS, TableOptions
from grasame_dgl.errors import GrasameError
from grasame_dgl.utils.text_file import TextFile


@dataclass(frozen=True)
class GraphFile(TextFile):
    """An input file, with the options that apply if it is a table."""

    table_options: TableOptions = DEFAULT_TABLE_OPTIONS


type Reader = Callable[[GraphFile], Iterable[Example]]

TEXT_TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson", ".srj")
_XML_SUFFIXES = (".xml", ".rdf", ".owl", ".srx")
_SAMPLE_LINE_COUNT = 50
_BINARY_SUFFIXES = (".xlsx", ".parquet")
_CONVERSION_HINTS = {
    **dict.fromkeys((".xls", ".ods", ".numbers"), "Save the sheet as CSV or .xlsx."),
    **dict.fromkeys((".zip", ".gz", ".tar", ".tgz", ".bz2", ".xz", ".zst"), "Decompress it."),
}


def read_file(file: GraphFile) -> Iterable[Example]:
    """Read `file` with the reader that `READERS` has for its suffix, or detect its format.

    Raises:
        GrasameError: The format is unsupported, or the content is invalid.
    """
    suffix = file.suffix
    if file.is_compressed and suffix in _BINARY_SUFFIXES:
        suffix = ".gz"
    if suffix in _CONVERSION_HINTS:
        raise GrasameError(f"{file} has an unsupported format. {_CONVERSION_HINTS[suffix]}")
    # Whether JSON or XML holds a table is known only from its content.
    if suffix not in (*_JSON_SUFFIXES, *_XML_SUFFIXES):
        _validate_table_options(file)
    return READERS.get(suffix, _read_detected_format)(file)


def _validate_table_options(file: GraphFile, is_table: bool = False) -> None:
    """Reject an option that the reader of `file` would ignore."""
    options = file.table_options
    is_table |= file.suffix in (*TEXT_TABLE_SUFFIXES, ".xlsx", ".txt") or file.suffix not in READERS
    for option, value, is_supported in (
        ("--columns", options.columns, is_table or file.suffix == ".graphml"),
        ("--wide", options.wide, is_table),
        ("--nodes", options.nodes, is_table),
        ("--sheet", options.sheet, file.suffix == ".xlsx"),
    ):
        if value is not None and not is_supported:
            raise GrasameError(f"{option} does not apply to the format of {file}.")


def _read_detected_format(file: GraphFile) -> Iterator[Example]:
    """Detect JSON, RDF, a table or pipe-delimited text from the first non-comment line."""
    if file.table_options != DEFAULT_TABLE_OPTIONS:
        return _read_table_file(file)
    lines, consumed_lines = file.lines(), []
    for line in lines:
        consumed_lines.append(line)
        if line.strip() and not line.startswith(("#", "```")):
            break
    first_line = "".join(consumed_lines[-1:]).strip()
    reader = read_pipe_delimited
    if first_line.startswith(('{"', "{ ", "[{")) or first_line in ("{", "["):
        return _read_json_lines(chain(consumed_lines, lines), file)
    if extension := detect_text_syntax(first_line):
        from grasame_dgl.data.readers.rdf.files import read_rdf_lines

        return read_rdf_lines(chain(consumed_lines, lines), str(file), extension)
    if "|" not in first_line:
        if any(first_line.count(delimiter) >= 2 for delimiter in "\t,;"):
            return _read_table_lines(chain(consumed_lines, lines), file)
    else:
        # Every graph ends with another line, so reading ahead does not delay a stream.
        consumed_lines += islice(lines, 1)
        if is_table_header(first_line, bool(MARKDOWN_RULE_PATTERN.match(consumed_lines[-1]))):
            reader = read_table
    return reader(chain(consumed_lines, lines), str(file))


def _read_table_file(file: GraphFile) -> Iterator[Example]:
    return _read_table_lines(file.lines(), file)


def _read_table_lines(lines: Iterable[str], file: GraphFile) -> Iterator[Example]:
    lines = list(lines)
    if is_results_table(lines[:_SAMPLE_LINE_COUNT], str(file)):
        from grasame_dgl.data.readers.rdf.results import normalize_results_table, read_results

        return read_results(normalize_results_table(lines), str(file), "tsv", file.table_options)
    if is_results_csv(lines):
        from grasame_dgl.data.readers.rdf.results import convert_csv_results, read_results

        return read_results(convert_csv_results(lines), str(file), "tsv", file.table_options)
    return read_table(lines, str(file), file.table_options)


def _read_json_lines(lines: Iterable[str], file: GraphFile) -> Iterator[Example]:
    values = iter_json_values(lines, str(file))
    first_values = list(islice(values, 1))
    json_format = detect_json_format(first_values[0][0]) if first_values else None
    _validate_table_options(file, is_table=json_format == "results")
    if json_format is None:
        return read_records(expand_entries(chain(first_values, values)))
    from grasame_dgl.data.readers.rdf.files import read_rdf_json

    return read_rdf_json(chain(first_values, values), str(file), json_format, file.table_options)


# openpyxl is imported on first use, to keep it out of the start-up time.
def _read_xlsx_file(file: GraphFile) -> Iterator[Example]:
    from grasame_dgl.data.readers.xlsx import read_xlsx

    return read_xlsx(file.path, file.table_options)


def _read_graphml_file(file: GraphFile) -> Iterator[Example]:
    from grasame_dgl.data.readers.graphml import read_graphml

    return read_graphml(file, file.table_options)


# lxml and pyoxigraph are imported on first use, to keep them out of the start-up time.
def _read_xml_file(file: GraphFile) -> Iterator[Example]:
    from grasame_dgl.data.readers.xml import read_root_name, read_xml

    root_name = read_root_name(file)
    _validate_table_options(file, is_table=root_name == "sparql")
    if root_name == "graphml":
        return _read_graphml_file(file)
    if file.suffix == ".xml" and root_name not in ("RDF", "sparql"):
        return read_xml(file)
    from grasame_dgl.data.readers.rdf.files import read_rdf_xml

    return read_rdf_xml(file, root_name, file.table_options)


def _read_rdf_file(file: TextFile) -> Iterator[Example]:
    from grasame_dgl.data.readers.rdf.files import read_rdf_file

    return read_rdf_file(file)


READERS: dict[str, Reader] = {
    ".txt": _read_detected_format,
    **dict.fromkeys(TEXT_TABLE_SUFFIXES, _read_table_file),
    ".xlsx": _read_xlsx_file,
    ".graphml": _read_graphml_file,
    **dict.fromkeys(_JSON_SUFFIXES, lambda file: _read_json_lines(file.lines(), file)),
    **dict.fromkeys(_XML_SUFFIXES, _read_xml_file),
    **dict.fromkeys((".ttl", ".nt", ".nq", ".trig", ".jsonld"), _read_rdf_file),
    ".parquet": lambda file: read_parquet(file.path),
}
"""The reader for each lower-case file suffix. Add an entry to support another format."""

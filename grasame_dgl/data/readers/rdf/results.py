"""The results of a SPARQL `SELECT` query, as JSON, XML, TSV or CSV."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyoxigraph
from pyoxigraph import QueryResultsFormat

from grasame_dgl.data.example import Example
from grasame_dgl.data.readers.rdf.claims import WIKIDATA, complete_labels
from grasame_dgl.data.readers.rdf.documents import build_examples, translate_syntax_errors
from grasame_dgl.data.readers.rdf.index import StatementIndex
from grasame_dgl.data.readers.rdf.terms import Term
from grasame_dgl.data.readers.rdf.wikibase_rdf import convert_simple_value, parse_wikibase_predicate
from grasame_dgl.data.tables.headers import TRIPLE_FIELDS, is_edge_header, match_roles
from grasame_dgl.data.tables.layout import read_graphs
from grasame_dgl.data.tables.options import DEFAULT_TABLE_OPTIONS, TableOptions
from grasame_dgl.data.tables.rows import MAX_COLUMNS, Table, clean_cells
from grasame_dgl.errors import GrasameError

MAX_CELLS = 10**8

_LABEL_SUFFIX = "Label"
_BARE_IRI_PATTERN = re.compile(r'https?://[^\s<>"{}|^`\\]+')

type _Solution = Sequence[Any]
"""A pyoxigraph term, or None, for each variable."""


def read_results(
    content: str | bytes, source_name: str, extension: str, options: TableOptions
) -> Iterator[Example]:
    """Read a subject, a predicate and an object as RDF, and any other variables as a table.

    Args:
        content: The results.
        source_name: Name of the input, for error messages.
        extension: The syntax: "json", "xml" or "tsv".
        options: Overrides of the table's layout.

    Raises:
        GrasameError: The syntax is invalid, the layout is ambiguous, or a limit is exceeded.
    """
    syntax = QueryResultsFormat.from_extension(extension)
    with translate_syntax_errors(source_name, "SPARQL results", has_lines=False):
        results = pyoxigraph.parse_query_results(content, syntax)
        if not isinstance(results, pyoxigraph.QuerySolutions):
            raise GrasameError(f"{source_name} is the answer to an ASK query, and has no triples.")
        header = [variable.value for variable in results.variables]
        solutions: list[_Solution] = []
        for solution in results:
            solutions.append(tuple(solution))
            if len(header) > MAX_COLUMNS or len(solutions) * len(header) > MAX_CELLS:
                raise GrasameError(
                    f"{source_name} exceeds the limit of {MAX_COLUMNS:,} variables or of "
                    f"{MAX_CELLS:,} cells."
                )
    index = StatementIndex(source_name, "results")
    if options == DEFAULT_TABLE_OPTIONS and (triples := _convert_to_triples(header, solutions)):
        index.add_statements(triples)
        return build_examples(index)
    rows = enumerate(map(clean_cells, [header, *_format_solutions(header, solutions, index)]))
    table = Table(source_name, (row for row in rows if row[1]), "result", has_header=True)
    return read_graphs(table, options)


def normalize_results_table(lines: Iterable[str]) -> str:
    """Remove what editors add to a TSV file, which the parser rejects: padding and empty rows."""
    header, *rows = (clean_cells(line.split("\t")) for line in lines if line.strip())
    return "".join(
        "\t".join(cells + [""] * (len(header) - len(cells))) + "\n" for cells in (header, *rows)
    )


def convert_csv_results(lines: Iterable[str]) -> str:
    """Return results in CSV, which does not mark its IRIs and literals, as TSV."""

    def format_term(cell: str) -> str:
        if _BARE_IRI_PATTERN.fullmatch(cell):
            return f"<{cell}>"
        return cell if not cell or cell.startswith("_:") else str(pyoxigraph.Literal(cell))

    header, *rows = filter(None, csv.reader(lines))
    table = [[f"?{name}" for name in header], *([format_term(c) for c in row] for row in rows)]
    return "".join("\t".join(cells) + "\n" for cells in table)


def _convert_to_triples(header: list[str], solutions: list[_Solution]) -> list[pyoxigraph.Triple]:
    """Return an empty list unless every solution is an RDF triple."""
    if len(header) != 3 or not is_edge_header(header):
        return []
    roles = match_roles(header)
    indices = [roles[field].get_preferred_index() for field in TRIPLE_FIELDS]
    try:
        return [pyoxigraph.Triple(*(solution[i] for i in indices)) for solution in solutions]
    except TypeError:
        return []


def _format_solutions(
    header: list[str], solutions: list[_Solution], index: StatementIndex
) -> Iterator[list[str]]:
    """Name each term. A variable that has a label variable keeps its IRIs, as identifiers."""
    rows = [[term and index.convert_term(term) for term in solution] for solution in solutions]
    if any(iri.startswith(WIKIDATA) or parse_wikibase_predicate(iri) for iri in index.iris):
        rows = [[term and _convert_wikibase_term(term) for term in row] for row in rows]
    label_indices = {
        column: header.index(name + _LABEL_SUFFIX)
        for column, name in enumerate(header)
        if name + _LABEL_SUFFIX in header
    }
    for row in rows:
        for column, label_column in label_indices.items():
            # Wikidata's label service repeats a literal without its datatype.
            if not isinstance(row[column], str) or row[label_column] is None:
                row[label_column] = row[column]
    complete_labels(
        index, (term for row in rows for i, term in enumerate(row) if i not in label_indices)
    )
    for row in rows:
        yield [
            ""
            if term is None
            else term
            if i in label_indices and isinstance(term, str)
            else str(index.get_name(term))
            for i, term in enumerate(row)
        ]


def _convert_wikibase_term(term: Term) -> Term | None:
    predicate = isinstance(term, str) and parse_wikibase_predicate(term)
    return predicate[1] if predicate else convert_simple_value(term)

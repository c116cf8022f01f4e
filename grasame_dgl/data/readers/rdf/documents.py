"""Parses Turtle, N-Triples, N-Quads, TriG, JSON-LD and RDF/XML."""

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager

import pyoxigraph
import xxhash
from pyoxigraph import RdfFormat

from grasame_dgl.data.example import Example
from grasame_dgl.data.readers.rdf.examples import ExampleBuilder
from grasame_dgl.data.readers.rdf.index import StatementIndex
from grasame_dgl.data.readers.rdf.wikibase_rdf import reduce_to_claims
from grasame_dgl.errors import GrasameError, summarize_error

MAX_TRIPLE_TERM_DEPTH = 8

# The parser overflows its stack on deep triple terms. They nest as objects, so they close together.
_DEEP_TRIPLE_TERM_PATTERN = re.compile(
    rb"\)>>(?:(?:\s|#[^\n]*+)*+\)>>){%d}" % MAX_TRIPLE_TERM_DEPTH
)
_POSITION_PATTERN = re.compile(r"^Parser error (?:at|between) line .*?: ")


def read_document(content: bytes, source_name: str, extension: str) -> Iterator[Example]:
    """Yield one graph for each subject of an RDF document.

    Args:
        content: The document in UTF-8. JSON-LD must have no remote context.
        source_name: Name of the input, for error messages.
        extension: The syntax: "ttl", "nt", "nq", "trig", "jsonld" or "rdf".

    Raises:
        GrasameError: The syntax or a value is invalid, or the input exceeds a limit.
    """
    syntax = RdfFormat.from_extension(extension)
    assert syntax is not None
    if b")>>" in content and _DEEP_TRIPLE_TERM_PATTERN.search(content):
        raise GrasameError(
            f"{source_name}: the nesting of triple terms exceeds the limit of "
            f"{MAX_TRIPLE_TERM_DEPTH}."
        )
    index = StatementIndex(source_name, xxhash.xxh3_64_hexdigest(content), len(content))
    has_lines = extension not in ("jsonld", "rdf")
    with _pause_garbage_collection():
        with translate_syntax_errors(source_name, syntax.name, has_lines):
            # Strict parsing rejects the unescaped IRIs of real exports, and in JSON-LD drops them.
            statements = pyoxigraph.parse(content, syntax, base_iri="file:///", lenient=True)
            index.add_statements(statements)
        return iter(list(build_examples(index)))


def build_examples(index: StatementIndex) -> Iterator[Example]:
    """Yield one graph for each subject of a complete `index`."""
    reduce_to_claims(index)
    return ExampleBuilder(index).iter_examples()


@contextmanager
def translate_syntax_errors(source_name: str, syntax_name: str, has_lines: bool) -> Iterator[None]:
    """Convert pyoxigraph's errors to `GrasameError`.

    Args:
        source_name: Name of the input.
        syntax_name: Name of the expected syntax.
        has_lines: Whether the parser's line numbers are those of the input.
    """
    try:
        yield
    except (SyntaxError, MemoryError, OSError, ValueError) as error:
        line_number = has_lines and getattr(error, "lineno", None)
        location = f"{source_name}, line {line_number}" if line_number else source_name
        reason = _POSITION_PATTERN.sub("", summarize_error(getattr(error, "msg", error)))
        raise GrasameError(f"{location}: not valid {syntax_name} ({reason}).") from error


@contextmanager
def _pause_garbage_collection() -> Iterator[None]:
    """The collector would repeatedly traverse millions of new tuples, none of them in a cycle."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()

"""Prepares a JSON-LD document for parsing without network access, and in bounded resources."""

import json
import re
from collections import defaultdict

from grasame_dgl.data.readers.rdf.terms import SCHEMA
from grasame_dgl.errors import GrasameError

MAX_CONTEXT_VALUE_CHARACTERS = 1_000
MAX_CHAINED_TERMS = 256
"""The limit on terms that are defined by one term and define another. The parser recurses."""
MAX_TERM_COPIES = 5 * 10**7
"""The limit on terms times objects. The parser copies all terms to apply a nested context."""

_SCHEMA_CONTEXT_PATTERN = re.compile(r"https?://(?:www\.)?schema\.org(?:/(?:docs/\S+)?)?")
_SCHEMA_DATE_PROPERTIES = (
    "birthDate deathDate dateCreated dateModified datePublished dissolutionDate endDate "
    "foundingDate releaseDate startDate uploadDate validFrom validThrough"
).split()
# The part of schema.org's context that affects the triples.
_SCHEMA_CONTEXT = {
    "@vocab": SCHEMA,
    "schema": SCHEMA,
    "id": "@id",
    "type": "@type",
    **{name: {"@type": SCHEMA + "Date"} for name in _SCHEMA_DATE_PROPERTIES},
}


def inline_contexts(documents: list[object], source_name: str) -> str:
    """Serialize JSON-LD `documents` as one, with schema.org's context inlined. Modifies them.

    Raises:
        GrasameError: A document refers to another remote context, or exceeds a limit.
    """
    inliner = _ContextInliner(source_name)
    inliner.visit_value(documents)
    inliner.validate_terms()
    return json.dumps(documents)


class _ContextInliner:
    def __init__(self, source_name: str) -> None:
        self._source_name = source_name
        self._object_count = self._context_count = 0
        self._prefixes_by_term: dict[str, set[str]] = defaultdict(set)

    def visit_value(self, value: object) -> None:
        """Replace each context within `value`."""
        if isinstance(value, dict):
            self._object_count += 1
            for key, item in value.items():
                if key in ("@context", "@import"):
                    self._context_count += 1
                    value[key] = self._convert_context(item)
                elif not isinstance(item, str):
                    self.visit_value(item)
        elif isinstance(value, list):
            for item in value:
                self.visit_value(item)

    def validate_terms(self) -> None:
        """Check the limits that apply to all visited contexts together."""
        terms = self._prefixes_by_term.keys()
        dependencies = {term: terms & self._prefixes_by_term[term] - {term} for term in terms}
        chained_terms = {
            prefix for names in dependencies.values() for prefix in names if dependencies[prefix]
        }
        if len(chained_terms) > MAX_CHAINED_TERMS:
            raise self._build_limit_error(f"{MAX_CHAINED_TERMS} chained term definitions")
        if self._context_count > 1 and len(terms) * self._object_count > MAX_TERM_COPIES:
            raise self._build_limit_error(f"{MAX_TERM_COPIES:,} for terms times objects")

    def _convert_context(self, context: object) -> object:
        if isinstance(context, list):
            return list(map(self._convert_context, context))
        if isinstance(context, str):
            if _SCHEMA_CONTEXT_PATTERN.fullmatch(context):
                return _SCHEMA_CONTEXT
            raise GrasameError(
                f"{self._source_name} refers to the remote context {context:.200}, which is never "
                "fetched. Replace the URL with the context's content."
            )
        if isinstance(context, dict):
            # `iter_json_values` returns numbers as strings, which is invalid for this key.
            context.pop("@version", None)
            self.visit_value(context)
            for term, definition in context.items():
                fields = definition.values() if isinstance(definition, dict) else [definition]
                for text in (term, *(field for field in fields if isinstance(field, str))):
                    if len(text) > MAX_CONTEXT_VALUE_CHARACTERS:
                        raise self._build_limit_error(
                            f"{MAX_CONTEXT_VALUE_CHARACTERS:,} characters in a value"
                        )
                    self._prefixes_by_term[term].add(text.partition(":")[0])
        return context

    def _build_limit_error(self, limit: str) -> GrasameError:
        return GrasameError(
            f"{self._source_name}: the JSON-LD contexts exceed the limit of {limit}. "
            "Export the graph as Turtle."
        )

"""Recognizes RDF in files whose suffix does not identify it. It imports no parser."""

import re
from typing import Literal

from grasame_dgl.data.readers.records import TRIPLES_KEYS
from grasame_dgl.errors import GrasameError

_TURTLE_START_PATTERN = re.compile(
    r"@(?:prefix|base)\s|(?i:prefix)\s+\S*:\s*<|(?i:base)\s+<"
    r"|(?:<\w+:[^\s>]*>|_:\S+)\s*<\w+:[^\s>]*>.*[.;,]$"
)
_QUAD_PATTERN = re.compile(
    r'(?:(?:<[^>]*>|_:\S+|"(?:[^"\\]|\\.)*+"(?:@\S+|\^\^<[^>]*>)?+)\s*){4}\.$'
)
_RESULTS_HEADER_PATTERN = re.compile(r"\s*[?$]\w+ *(?:\t *[?$]\w+ *)+\s*")
_CSV_RESULTS_PATTERN = re.compile(
    r'"?\w+"?,"?\w+"?,"?\w+"?\n(?:"?(?:https?://|_:)[^\s,]+,)"?https?://[^\s,]+,'
)
_VARIABLE_PATTERN = re.compile(r'(?:^|[\t,;|])[ "]*[?$][^\W\d]')
_RESULTS_TERM_PATTERN = re.compile(r'(?:^|[\t,;|])[ "]*(?:<\w+:[^\s>]*>|_:\w)|"@[a-z]{2}|\^\^<\w+:')


def detect_json_format(value: object) -> Literal["json-ld", "results", "wikibase"] | None:
    """Return the format of a JSON input that starts with `value`, or None if it is not RDF."""
    first = next(iter(value), None) if isinstance(value, list) else value
    if not isinstance(first, dict) or not first.keys().isdisjoint(TRIPLES_KEYS):
        return None
    if not first.keys().isdisjoint(("@context", "@graph", "@id", "@type")):
        return "json-ld"
    if isinstance(first.get("head"), dict) and ("results" in first or "boolean" in first):
        return "results"
    is_entity = "id" in first and not first.keys().isdisjoint(("claims", "labels"))
    return "wikibase" if is_entity or isinstance(first.get("entities"), dict) else None


def detect_text_syntax(first_line: str) -> str | None:
    """Return the extension of a syntax that can parse an input with this stripped first line."""
    if not _TURTLE_START_PATTERN.match(first_line):
        return None
    return "nq" if _QUAD_PATTERN.match(first_line) else "trig"


def is_results_csv(lines: list[str]) -> bool:
    """Return whether a CSV has three variables, and its first row starts with two bare IRIs."""
    return bool(_CSV_RESULTS_PATTERN.match("".join(lines[:2])))


def is_results_table(lines: list[str], source_name: str) -> bool:
    """Return whether the first `lines` of a table are SPARQL results that contain RDF terms.

    Raises:
        GrasameError: They are, but have been edited, so that the terms cannot be parsed reliably.
    """
    lines = [line for line in lines if line.strip()]
    for index, line in enumerate(lines):
        if len(_VARIABLE_PATTERN.findall(line)) > 1:
            if not any(map(_RESULTS_TERM_PATTERN.search, lines[index + 1 :])):
                return False
            if index == 0 and _RESULTS_HEADER_PATTERN.fullmatch(line):
                return True
            raise GrasameError(
                f"{source_name} has SPARQL results with RDF terms, but its first line is not a "
                "tab-separated list of variables. Use the endpoint's export without editing it."
            )
    return False

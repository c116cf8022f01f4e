"""The representation of RDF terms, and their conversion to text."""

import re
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import NamedTuple
from urllib.parse import unquote

from pyoxigraph import Literal

from grasame_dgl.data.normalization import MONTHS
from grasame_dgl.data.readers.rdf.units import format_quantity, parse_unit_datatype

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
XSD = "http://www.w3.org/2001/XMLSchema#"
SCHEMA = "http://schema.org/"
TYPE = RDF + "type"
BLANK_PREFIX = "_:"

type Term = str | Literal
"""An IRI, a blank node identifier that starts with `BLANK_PREFIX`, or a literal."""
type Property = tuple[str, Term]
"""A predicate and its object."""
type Statement = tuple[str, str, Term]
type Qualifiers = Sequence[Property]

ENGLISH_RANK, REGIONAL_ENGLISH_RANK, NEUTRAL_RANK, FOREIGN_RANK = range(4)

_YEAR = r"(?P<year>[+-]?\d{4,12})"
_MONTH = _YEAR + r"-(?P<month>\d\d)"
_DAY = _MONTH + r"-(?P<day>\d\d)"
_TIME = r"T(?P<time>(?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d+)?)?)"
_DATE_PATTERNS = {
    datatype: re.compile(pattern + r"(?P<zone>Z|[+-]\d\d:\d\d)?")
    for datatype, pattern in {
        XSD + "gYear": _YEAR,
        XSD + "gYearMonth": _MONTH,
        XSD + "date": _DAY,
        XSD + "dateTime": _DAY + _TIME,
        XSD + "dateTimeStamp": _DAY + _TIME,
        SCHEMA + "Date": f"{_DAY}(?:{_TIME})?",
        SCHEMA + "DateTime": _DAY + _TIME,
    }.items()
}
_INTEGER_PATTERN = re.compile(r"[+-]?\d{1,100}")
_NUMBER_PATTERN = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d{1,3})?")
_INTEGER_TYPES = frozenset(
    XSD + name
    for name in "integer int long short byte nonNegativeInteger positiveInteger negativeInteger "
    "nonPositiveInteger unsignedLong unsignedInt unsignedShort unsignedByte".split()
)
_FLOAT_TYPES = frozenset({XSD + "double", XSD + "float"})
_STRING_TYPES = frozenset({XSD + "string", RDF + "langString"})
_MAX_FIXED_POINT_EXPONENT = 15
_AUTHORITY_PATTERN = re.compile(r"\w+://[^/#]+/?")


class CalendarDate(NamedTuple):
    """A date that may lack its month or day. As in XSD 1.1, the year 0 is 1 BC."""

    year: int
    month: int | None = None
    day: int | None = None

    def __str__(self) -> str:
        year = str(self.year) if self.year > 0 else f"{1 - self.year} BC"
        if not self.month:
            return year
        return f"{self.day or ''} {MONTHS[self.month - 1]} {year}".lstrip()


def is_blank_node(term: Term) -> bool:
    """Return whether `term` is a blank node."""
    return isinstance(term, str) and term.startswith(BLANK_PREFIX)


def rank_language(language: str | None) -> int:
    """Return the precedence of a language tag; lower is preferred. `mul` is language-neutral."""
    if language is None or language in ("mul", "und", "zxx"):
        return NEUTRAL_RANK
    if language == "en":
        return ENGLISH_RANK
    return REGIONAL_ENGLISH_RANK if language.lower().partition("-")[0] == "en" else FOREIGN_RANK


def extract_local_name(iri: str) -> str:
    """Return the last segment of `iri`, or all of it if it has no path."""
    if _AUTHORITY_PATTERN.fullmatch(iri):
        return iri
    path = iri.rstrip("/#")
    separator_index = max(path.rfind("/" if "/" in iri else ":"), path.rfind("#"))
    return unquote(path[separator_index + 1 :]).strip() or iri


def format_literal(literal: Literal) -> str:
    """Format a date, a number or a quantity. A literal that is invalid for its datatype is kept."""
    text, datatype = literal.value.strip(), literal.datatype.value
    if datatype in _STRING_TYPES:
        return text
    if pattern := _DATE_PATTERNS.get(datatype):
        match = pattern.fullmatch(text)
        return (match and _format_date(match.groupdict())) or text
    if datatype in _INTEGER_TYPES:
        return str(int(text)) if _INTEGER_PATTERN.fullmatch(text) else text
    if datatype == XSD + "boolean":
        return {"1": "true", "0": "false"}.get(text, text)
    if not _NUMBER_PATTERN.fullmatch(text):
        return text
    if datatype == XSD + "decimal":
        return text.removeprefix("+")
    if datatype in _FLOAT_TYPES:
        return _format_float(text)
    unit = parse_unit_datatype(datatype)
    return format_quantity(_format_float(text), unit) if unit else text


def _format_float(text: str) -> str:
    number = Decimal(text)
    if abs(number.adjusted()) > _MAX_FIXED_POINT_EXPONENT:
        return text
    digits = f"{number:f}"
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


def _format_date(fields: dict[str, str]) -> str | None:
    """Return None if the month or the day does not exist."""
    year, month, day = int(fields["year"]), fields.get("month"), fields.get("day")
    try:
        date(year % 400 + 400, int(month or 1), int(day or 1))  # The calendar repeats in 400 years.
    except ValueError:
        return None
    text = str(CalendarDate(year, int(month or 0), int(day or 0)))
    time, zone = fields.get("time"), fields["zone"]
    # Midnight is omitted, because exporters add it to dates that have no time.
    if not time or not time.strip("0:."):
        return text
    text += " at " + re.sub(r"^(\d\d:\d\d):00(?:\.0+)?$", r"\1", time)
    return f"{text} UTC{zone.removeprefix('Z').removeprefix('+00:00')}" if zone else text

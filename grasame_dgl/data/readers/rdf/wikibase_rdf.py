"""Reduces the RDF of Wikidata, or of another Wikibase, to its claims."""

import re
from collections.abc import Iterator
from datetime import date

from pyoxigraph import Literal

from grasame_dgl.data.readers.rdf.claims import (
    BOOKKEEPING_DATATYPES,
    DAY_PRECISION,
    MONTH_PRECISION,
    WIKIDATA,
    YEAR_PRECISION,
    Claim,
    add_claims,
    build_coordinates,
    build_quantity,
    build_time,
    complete_labels,
    iter_claim_terms,
)
from grasame_dgl.data.readers.rdf.index import StatementIndex
from grasame_dgl.data.readers.rdf.terms import (
    SCHEMA,
    TYPE,
    XSD,
    CalendarDate,
    Property,
    Term,
    extract_local_name,
    is_blank_node,
)

_ONTOLOGY = "http://wikiba.se/ontology#"
_OWL = "http://www.w3.org/2002/07/owl#"
_JULIAN_CALENDAR = WIKIDATA + "Q1985786"
_PREDICATE_PATTERN = re.compile(r"(?P<base>.+)/prop/(?P<kind>(?:[a-z-]+/)*)(?P<id>P\d+)")
_TIME_PATTERN = re.compile(r"([+-]?\d{1,16})-(0\d|1[0-2])-([0-3]\d)T00:00:00Z")
_POINT_PATTERN = re.compile(r"Point\((\S+) (\S+)\)")
_METADATA_PREDICATES = frozenset(
    {
        _OWL + "sameAs",
        *(SCHEMA + name for name in ("name", "description", "version", "dateModified")),
        *(f"http://www.w3.org/2004/02/skos/core#{name}" for name in ("prefLabel", "altLabel")),
    }
)


def parse_wikibase_predicate(iri: str) -> tuple[str, str] | None:
    """Return the kind of a Wikibase predicate, such as "direct/", and its property's IRI."""
    match = _PREDICATE_PATTERN.fullmatch(iri) if "/prop/" in iri else None
    return match and (match["kind"], f"{match['base']}/entity/{match['id']}")


def convert_simple_value(value: Term) -> Term | None:
    """Convert a value that has no value node. An unknown value gives None.

    Wikibase writes the year 1907 as 1 January 1907, so without the precision, only the parts of a
    date that cannot be padding are kept.
    """
    if isinstance(value, str):
        return None if is_blank_node(value) or "/.well-known/genid/" in value else value
    if value.datatype.value == XSD + "dateTime" and (time := _parse_time(value)):
        if time.day != 1:
            return build_time(time, DAY_PRECISION)
        return build_time(time, YEAR_PRECISION if time.month == 1 else MONTH_PRECISION)
    if point := _POINT_PATTERN.fullmatch(value.value):
        return build_coordinates(point[2], point[1])
    return value


def reduce_to_claims(index: StatementIndex) -> None:
    """Replace the Wikibase statements of `index`, if it has any. Other statements are kept."""
    predicates = {iri: parsed for iri in index.iris if (parsed := parse_wikibase_predicate(iri))}
    if predicates:
        _WikibaseExport(index, predicates).replace_statements()
        complete_labels(index, iter_claim_terms(index))


class _WikibaseExport:
    def __init__(self, index: StatementIndex, predicates: dict[str, tuple[str, str]]) -> None:
        self._index, self._predicates = index, predicates
        self._properties = dict(index.properties)
        self._fields: dict[Term, dict[str, Term]] = {}
        bases = {iri.rpartition("entity/")[0] for _, iri in predicates.values()}
        self._entity_prefixes = tuple(base + "entity/" for base in bases)
        self._internal_prefixes = (
            _ONTOLOGY,
            *(
                base + path
                for base in bases
                for path in ("entity/statement/", "prop/", "value/", "reference/")
            ),
        )
        self._excluded_properties = {
            iri
            for _, iri in predicates.values()
            if extract_local_name(str(self._get_fields(iri).get("propertyType", ""))).lower()
            in BOOKKEEPING_DATATYPES
        }

    def replace_statements(self) -> None:
        self._index.properties.clear()
        for subject, properties in self._properties.items():
            if self._is_bookkeeping(subject, properties):
                continue
            add_claims(self._index, subject, self._iter_claims(properties))
            is_entity = subject.startswith(self._entity_prefixes)
            self._index.properties[subject] += [
                (predicate, value)
                for predicate, value in properties
                if predicate not in self._predicates
                and not (is_entity and self._is_metadata(predicate, value))
            ]

    def _is_metadata(self, predicate: str, value: Term) -> bool:
        if predicate == TYPE:
            return str(value).startswith(self._internal_prefixes)
        return predicate in _METADATA_PREDICATES or predicate.startswith(_ONTOLOGY)

    def _is_bookkeeping(self, subject: str, properties: list[Property]) -> bool:
        """Detect statement and value nodes, sitelinks, the dataset's header and schema rows."""
        if subject.startswith(self._internal_prefixes):
            return True
        return not subject.startswith(self._entity_prefixes) and any(
            predicate.startswith(_ONTOLOGY)
            or (predicate == TYPE and str(value).startswith(_ONTOLOGY))
            or (predicate == _OWL + "onProperty" and value in self._predicates)
            or (predicate == SCHEMA + "about" and "/wiki/" in subject)
            for predicate, value in properties
        )

    def _iter_claims(self, properties: list[Property]) -> Iterator[Claim]:
        """A direct claim repeats a full statement, so it is used only where there is none."""
        claims = []
        for predicate, node in self._select_properties(properties, ""):
            statement = self._properties.get(str(node), [])
            rank = str(self._get_fields(node).get("rank", "Normal"))
            value = next(self._iter_values(statement, "statement/"), (None, None))[1]
            qualifiers = tuple(
                (name, term)
                for name, term in self._iter_values(statement, "qualifier/")
                if term is not None
            )
            if statement:
                rank = extract_local_name(rank).removesuffix("Rank").lower()
                claims.append(Claim(predicate, value, rank, qualifiers))
        yield from claims
        stated_predicates = {claim.predicate for claim in claims if claim.value is not None}
        for predicate, value in self._iter_values(properties, "direct/"):
            if predicate not in stated_predicates:
                yield Claim(predicate, value)

    def _iter_values(
        self, properties: list[Property], kind: str
    ) -> Iterator[tuple[str, Term | None]]:
        """Prefer a value node, which has the unit or the precision, to the simple value."""
        full_values = [
            (predicate, value)
            for predicate, node in self._select_properties(properties, kind + "value/")
            if (value := self._convert_value_node(node))
        ]
        yield from full_values
        converted_predicates = {predicate for predicate, _ in full_values}
        for predicate, term in self._select_properties(properties, kind):
            if predicate not in converted_predicates:
                yield predicate, convert_simple_value(term)

    def _select_properties(self, properties: list[Property], kind: str) -> Iterator[Property]:
        for predicate, value in properties:
            parsed = self._predicates.get(predicate)
            if parsed and parsed[0] == kind and parsed[1] not in self._excluded_properties:
                yield parsed[1], value

    def _convert_value_node(self, node: Term) -> Literal | None:
        match self._get_fields(node):
            case {"quantityAmount": Literal() as amount, "quantityUnit": str(unit)}:
                return build_quantity(self._index, amount.value, unit)
            case {"timeValue": Literal() as value, "timePrecision": Literal() as digits} as fields:
                if (time := _parse_time(value)) and re.fullmatch(r"\d\d?", digits.value):
                    precision = int(digits.value)
                    is_julian = fields.get("timeCalendarModel") == _JULIAN_CALENDAR
                    if is_julian and precision >= DAY_PRECISION:
                        time = _convert_to_julian(time)
                    return build_time(time, precision)
        return None

    def _get_fields(self, node: Term) -> dict[str, Term]:
        if node not in self._fields:
            self._fields[node] = {
                predicate.removeprefix(_ONTOLOGY): value
                for predicate, value in self._properties.get(str(node), ())
            }
        return self._fields[node]


def _parse_time(literal: Literal) -> CalendarDate | None:
    match = _TIME_PATTERN.fullmatch(literal.value)
    return match and CalendarDate(*map(int, match.groups()))


def _convert_to_julian(gregorian: CalendarDate) -> CalendarDate:
    """Recover a date as it was entered: the RDF export converts Julian dates to Gregorian ones."""
    cycle_count, year = divmod(gregorian.year - 1, 400)
    month_start = date(year + 1, gregorian.month or 1, 1).toordinal() + cycle_count * 146_097
    # Days since 1 March of the Julian year 0, so that a leap day ends each cycle of four years.
    day_count = month_start + (gregorian.day or 1) + 306
    year = (4 * day_count + 3) // 1461
    day_of_year = day_count - 1461 * year // 4
    month_index = (5 * day_of_year + 2) // 153
    day = day_of_year - (153 * month_index + 2) // 5 + 1
    return CalendarDate(year + (month_index >= 10), (month_index + 2) % 12 + 1, day)

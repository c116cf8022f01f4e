"""Wikibase's data model, which its RDF and JSON exports share."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pyoxigraph import Literal

from grasame_dgl.data.readers.rdf.index import StatementIndex
from grasame_dgl.data.readers.rdf.terms import CalendarDate, Property, Term, extract_local_name
from grasame_dgl.data.readers.rdf.units import format_quantity
from grasame_dgl.data.readers.rdf.wikidata_labels import BOOKKEEPING_PROPERTIES, LABELS
from grasame_dgl.observer import logger

WIKIDATA = "http://www.wikidata.org/entity/"
YEAR_PRECISION, MONTH_PRECISION, DAY_PRECISION = 9, 10, 11
DIMENSIONLESS_UNITS = ("1", WIKIDATA + "Q199")
BOOKKEEPING_DATATYPES = frozenset(
    {"externalid", "commonsmedia", "geoshape", "tabulardata", "entityschema"}
)
"""Property types that link to other databases, in lower case and without hyphens."""

_PERIOD_NAMES = {7: ("century", 100), 6: ("millennium", 1000)}
_DECADE_PRECISION = 8
_ENTITY_ID_PATTERN = re.compile(r"/entity/[PQ]\d+$")


class Claim(NamedTuple):
    """One Wikibase statement.

    Attributes:
        predicate: The IRI of the property's entity.
        value: None if the value is unknown or absent.
        rank: "preferred", "normal" or "deprecated".
        qualifiers: The properties that restrict the claim.
    """

    predicate: str
    value: Term | None
    rank: str = "normal"
    qualifiers: tuple[Property, ...] = ()


def add_claims(index: StatementIndex, entity: str, claims: Iterable[Claim]) -> None:
    """Add the claims of each property's best rank to `index`. A deprecated claim is never added."""
    claims = [claim for claim in claims if _is_factual_property(claim.predicate)]
    preferred_predicates = {claim.predicate for claim in claims if claim.rank == "preferred"}
    for predicate, value, rank, qualifiers in claims:
        best_rank = "preferred" if predicate in preferred_predicates else "normal"
        if rank == best_rank and value is not None:
            statement = entity, predicate, value
            if statement not in index.qualifiers:
                index.properties[entity].append((predicate, value))
            index.qualifiers.setdefault(statement, []).append(
                [pair for pair in qualifiers if _is_factual_property(pair[0])]
            )


def add_known_label(index: StatementIndex, iri: str) -> None:
    """Name a common Wikidata property or unit, unless the input has an English label for it."""
    if label := LABELS.get(iri.removeprefix(WIKIDATA)):
        index.add_label(iri, Literal(label, language="en-x-default"))


def iter_claim_terms(index: StatementIndex) -> Iterator[Term]:
    """Yield the entities, properties, values and units of all claims and their qualifiers."""
    yield from index.unit_iris
    for statement, claims in index.qualifiers.items():
        yield from statement
        yield from (term for qualifiers in claims for pair in qualifiers for term in pair)


def complete_labels(index: StatementIndex, terms: Iterable[Term | None]) -> None:
    """Apply `add_known_label` to the entities among `terms`, and report those left unnamed."""
    unnamed_ids = []
    for term in dict.fromkeys(terms):
        if isinstance(term, str) and _ENTITY_ID_PATTERN.search(term):
            add_known_label(index, term)
            if not index.has_label(term):
                unnamed_ids.append(extract_local_name(term))
    if unnamed_ids:
        logger.warning(
            "%s has no label for %d Wikibase ids, such as %s. Export those entities too, or name "
            "them with --names.",
            index.source_name,
            len(unnamed_ids),
            ", ".join(unnamed_ids[:3]),
        )


def build_quantity(index: StatementIndex, amount: str, unit: str) -> Literal:
    """Return an amount with the name of `unit`, an IRI. Call this after adding the labels."""
    amount = amount.removeprefix("+")
    if unit in DIMENSIONLESS_UNITS:
        return Literal(amount)
    add_known_label(index, unit)
    index.unit_iris[unit] = None
    return Literal(format_quantity(amount, index.get_name(unit)))


def build_time(date: CalendarDate, precision: int) -> Literal:
    """Return `date` without the parts that are finer than a Wikibase `precision`."""
    if precision >= YEAR_PRECISION:
        month = date.month if precision >= MONTH_PRECISION else None
        day = date.day if precision >= DAY_PRECISION else None
        return Literal(str(CalendarDate(date.year, month, day)))
    year, era = (date.year, "") if date.year > 0 else (1 - date.year, " BC")
    if precision == _DECADE_PRECISION:
        return Literal(f"{year // 10 * 10}s{era}")
    if precision not in _PERIOD_NAMES:
        return Literal(f"about {year}{era}")
    name, year_count = _PERIOD_NAMES[precision]
    ordinal = (year - 1) // year_count + 1
    suffix = {1: "st", 2: "nd", 3: "rd"}.get(ordinal % 10 * (ordinal % 100 // 10 != 1), "th")
    return Literal(f"{ordinal}{suffix} {name}{era}")


def build_coordinates(latitude: str, longitude: str) -> Literal:
    """Return signed decimal degrees as "59.9 N, 10.7 E"."""
    return Literal(
        ", ".join(
            f"{degrees.removeprefix('-')} {hemispheres[degrees.startswith('-')]}"
            for degrees, hemispheres in ((latitude, "NS"), (longitude, "EW"))
        )
    )


def _is_factual_property(predicate: str) -> bool:
    return predicate.removeprefix(WIKIDATA) not in BOOKKEEPING_PROPERTIES

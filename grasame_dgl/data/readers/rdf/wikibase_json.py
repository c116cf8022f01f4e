"""Wikibase's JSON: `Special:EntityData`, `wbgetentities` and the entity dumps."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from pyoxigraph import Literal

from grasame_dgl.data.example import Example
from grasame_dgl.data.readers.json import expand_entries
from grasame_dgl.data.readers.rdf.claims import (
    BOOKKEEPING_DATATYPES,
    WIKIDATA,
    Claim,
    add_claims,
    build_coordinates,
    build_quantity,
    build_time,
    complete_labels,
    iter_claim_terms,
)
from grasame_dgl.data.readers.rdf.examples import ExampleBuilder
from grasame_dgl.data.readers.rdf.index import StatementIndex
from grasame_dgl.data.readers.rdf.terms import CalendarDate, Term, rank_language
from grasame_dgl.errors import GrasameError

_TIME_PATTERN = re.compile(r"([+-]?\d{1,16})-(0\d|1[0-2])-([0-3]\d)T\S+")
_LANGUAGE_BY_RANK = ("en", "en-x-regional", "mul", "x-foreign")
"""Wikibase's language codes are not all valid tags, and only their rank matters."""


def read_wikibase_json(values: Iterable[tuple[object, str]], source_name: str) -> Iterator[Example]:
    """Yield one graph for each entity that has claims, given the result of `iter_json_values`.

    Raises:
        GrasameError: An entity does not have Wikibase's structure.
    """
    index = StatementIndex(source_name)
    entries = list(expand_entries(values))
    # A claim can use a unit whose label comes later, so all labels are added first.
    for add_entity in (_add_labels, _add_entity_claims):
        for entry, location in entries:
            try:
                for entity in _list_entities(entry):
                    add_entity(index, entity)
            except (AttributeError, KeyError, TypeError, ValueError) as error:
                raise GrasameError(
                    f"{location}: not a valid Wikibase entity "
                    f"({type(error).__name__}: {error!s:.80}). "
                    "Use the JSON of Special:EntityData, wbgetentities or a dump."
                ) from error
    complete_labels(index, iter_claim_terms(index))
    return ExampleBuilder(index).iter_examples()


def _list_entities(entry: Any) -> list[Any]:
    return list(entry["entities"].values()) if "entities" in entry else [entry]


def _add_labels(index: StatementIndex, entity: Any) -> None:
    # An empty mapping is serialized as an empty list.
    for label in (entity.get("labels") or {}).values():
        index.add_label(WIKIDATA + entity["id"], _build_text(label["value"], label["language"]))


def _add_entity_claims(index: StatementIndex, entity: Any) -> None:
    claims = [
        Claim(
            WIKIDATA + property_id,
            _convert_snak(index, statement["mainsnak"]),
            _get_keyword(statement, "rank", ("normal", "preferred", "deprecated")),
            tuple(
                (WIKIDATA + qualifier_id, value)
                for qualifier_id, snaks in (statement.get("qualifiers") or {}).items()
                for snak in snaks
                if (value := _convert_snak(index, snak)) is not None
            ),
        )
        for property_id, statements in (
            entity.get("claims") or entity.get("statements") or {}
        ).items()
        for statement in statements
    ]
    add_claims(index, WIKIDATA + entity["id"], claims)


def _convert_snak(index: StatementIndex, snak: Any) -> Term | None:
    """Return the value of a snak, or None if it is unknown, absent or bookkeeping."""
    datatype = snak.get("datatype", "").replace("-", "").lower()
    snak_type = _get_keyword(snak, "snaktype", ("value", "somevalue", "novalue"))
    if snak_type != "value" or datatype in BOOKKEEPING_DATATYPES:
        return None
    match snak["datavalue"]["value"]:
        case str(text):
            return Literal(text)
        case {"id": str(entity_id)}:
            return WIKIDATA + entity_id
        case {"entity-type": "item" | "property" as entity_type, "numeric-id": str(number)}:
            return WIKIDATA + ("Q" if entity_type == "item" else "P") + number
        case {"text": str(text), "language": str(language)}:
            return _build_text(text, language)
        case {"amount": str(amount), "unit": str(unit)}:
            return build_quantity(index, amount, re.sub(r"^.+/entity/", WIKIDATA, unit))
        case {"latitude": str(latitude), "longitude": str(longitude)}:
            return build_coordinates(latitude, longitude)
        case {"time": str(time), "precision": str(digits)} if parts := _TIME_PATTERN.match(time):
            year, month, day = map(int, parts.groups())
            # Unlike the RDF export, the JSON has no year 0: -1 is 1 BC.
            return build_time(CalendarDate(year + (year < 0), month, day), int(digits))
        case value:
            raise ValueError(f"unknown value {value}")


def _get_keyword(fields: Any, key: str, keywords: tuple[str, ...]) -> str:
    """Return the value of `key`, which defaults to the first of `keywords`."""
    if (keyword := fields.get(key, keywords[0])) not in keywords:
        raise ValueError(f"unknown {key} {keyword}")
    return keyword


def _build_text(text: str, language: str) -> Literal:
    return Literal(text, language=_LANGUAGE_BY_RANK[rank_language(language)])

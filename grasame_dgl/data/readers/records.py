"""Graphs as mappings: the native schema, and those of WebNLG, DART, GEM, KELM and Text2KGBench."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache

from grasame_dgl.data.example import Example, Triple, checked_example, checked_triple
from grasame_dgl.data.readers.pipe_delimited import parse_triple
from grasame_dgl.data.tables.headers import TRIPLE_FIELDS, match_roles
from grasame_dgl.data.webnlg import is_generation_data
from grasame_dgl.errors import GrasameError

type _Record = Mapping[str, object]

_TRIPLES_KEYS = ("triples", "tripleset", "modifiedtripleset", "modified_triple_sets", "input")
_ID_KEYS = ("id", "eid", "xml_id", "gem_id")
_REFERENCE_KEYS = ("references", "reference", "target", "texts", "text", "sentence", "sent")
_NESTED_REFERENCE_KEYS = {"lexicalisations": "lex", "annotations": "text", "lex": "text"}


def read_records(records: Iterable[tuple[object, str]]) -> Iterator[Example]:
    """Convert records to examples.

    GEM's training data repeats a graph in one row for each reference. Those rows are merged, and
    yielded last.

    Args:
        records: Each record with its location, for error messages.

    Raises:
        GrasameError: A record is not a mapping with valid triples.
    """
    merged_examples: dict[tuple[Triple, ...], tuple[Example, list[str]]] = {}
    for raw_record, location in records:
        record = _normalize_keys(raw_record, location)
        if not is_generation_data(str(record.get("test_category"))):
            continue
        example = _build_example(record, location)
        is_gem_row = "input" in record or ("tripleset" in record and "target" in record)
        if is_gem_row and "triples" not in record and not _ensure_list(record.get("references")):
            _, references = merged_examples.setdefault(example.triples, (example, []))
            references += example.references
        else:
            yield example
    for example, references in merged_examples.values():
        yield replace(example, references=tuple(references))


def convert_to_triple(value: object, location: str) -> Triple:
    """Convert a pipe-delimited string, a mapping or a sequence to a validated triple.

    Raises:
        GrasameError: `value` is not a valid triple. The message names `location`.
    """
    if isinstance(value, str):
        return parse_triple(value, location)
    if isinstance(value, Mapping):
        values = list(value.values())
        indices = _find_triple_keys(tuple(map(str, value)))
        value = [None if index is None else values[index] for index in indices]
    return checked_triple(value, location)


@lru_cache(maxsize=64)
def _find_triple_keys(keys: tuple[str, ...]) -> list[int | None]:
    """Return the index in `keys` of the head, the relation and the tail, by the rule for tables."""
    roles = match_roles(keys)
    indices = {
        role: columns.indices.get("plain", columns.get_preferred_index())
        for role, columns in roles.items()
    }
    return [indices.get(role) for role in TRIPLE_FIELDS]


def _convert_to_triples(items: list[object], location: str) -> list[Triple]:
    """Convert triples, and append each qualifier to the tail of the last fact that it refers to.

    A qualifier is a list of a head, that fact's relation or tail, a property and a value.
    """
    if not any(isinstance(item, list | tuple) and len(item) == 4 for item in items):
        return [convert_to_triple(item, location) for item in items]
    facts: list[tuple[Triple, list[str]]] = []
    qualifiers_by_key: dict[tuple[str, str], list[str]] = {}
    for item in items:
        if isinstance(item, list | tuple) and len(item) == 4:
            head, key, name = checked_triple(item[:3], location)
            if (head, key) not in qualifiers_by_key:
                raise GrasameError(
                    f"{location}: a triple has three parts, but {item!r:.80} has 4, and is not a "
                    "qualifier of an earlier triple with the same head and relation."
                )
            qualifiers_by_key[head, key].append(f"{name} {checked_triple(item[1:], location)[2]}")
        else:
            head, relation, tail = convert_to_triple(item, location)
            qualifiers = qualifiers_by_key[head, relation] = qualifiers_by_key[head, tail] = []
            facts.append(((head, relation, tail), qualifiers))
    return [
        checked_triple(
            (head, relation, f"{tail} ({', '.join(qualifiers)})" if qualifiers else tail), location
        )
        for (head, relation, tail), qualifiers in facts
    ]


def _build_example(record: _Record, location: str) -> Example:
    triples_key = next((key for key in _TRIPLES_KEYS if key in record), None)
    if triples_key is None:
        raise GrasameError(
            f'{location}: there is no "triples" among the keys {list(record)!r:.80}. '
            'Write a graph as {"triples": [["Madrid", "country", "Spain"]]}.'
        )
    triples = record[triples_key]
    if triples_key == "modified_triple_sets":
        triple_sets = _extract_column(triples, "mtriple_set")
        triples = [triple for triple_set in triple_sets for triple in _ensure_list(triple_set)]
    return checked_example(
        _convert_to_triples(_ensure_list(triples), location),
        location,
        _extract_references(record),
        next((record[key] for key in _ID_KEYS if key in record), None),
        record.get("category"),
    )


def _extract_references(record: _Record) -> list[object]:
    for key, inner_key in _NESTED_REFERENCE_KEYS.items():
        if key in record:
            return _extract_column(record[key], inner_key)
    if "references" in record and "target" not in record:
        return _ensure_list(record["references"])
    return _ensure_list(next((record[key] for key in _REFERENCE_KEYS if record.get(key)), None))


def _extract_column(rows: object, key: str) -> list[object]:
    """Accept a list of mappings, or the mapping of lists that `datasets` converts it to."""
    if isinstance(rows, Mapping):
        return _ensure_list(rows.get(key))
    return [row.get(key) if isinstance(row, Mapping) else row for row in _ensure_list(rows)]


def _ensure_list(value: object) -> list[object]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def _normalize_keys(record: object, location: str) -> _Record:
    if not isinstance(record, Mapping):
        raise GrasameError(f'{location}: expected an object with "triples", not {record!r:.60}.')
    return {str(key).strip().lower(): value for key, value in record.items()}

"""How a text spells a graph's values: names as words, and identifiers unchanged."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Literal

from grasame_dgl.data.example import Triple
from grasame_dgl.data.normalization import normalize_entity

Linearization = Literal["words", "identifiers"]

BOOLEAN_VALUES = {"true": "false", "false": "true", "yes": "no", "no": "yes"}
"""Each boolean value in lower case, with its opposite."""

_IDENTIFIER_PATTERN = re.compile(
    r"\S+@\S+\.\w+|(?:\S*://|www\.)\S+|(?:~?[/\\]|[A-Z]:\\)\S.*"
    r"|(?:[a-z]\S*|[-@#$.]+[A-Za-z]\S*)?_\S*|(?=\S+_)\S+\.[a-z]{2,7}"
)
_CONSTANT_PATTERN = re.compile(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+(?:\.\d+)?")
_TITLE_PATTERN = re.compile(r"[A-Z]\S*_\(?[A-Z]?[a-z]{2}\S*|[A-Z][a-z]+_\S+")


@lru_cache(maxsize=2**16)
def is_identifier(value: str) -> bool:
    """Return whether `value` is an e-mail address, a URL, a path or a name such as `etl_daily`."""
    return bool(_IDENTIFIER_PATTERN.fullmatch(value))


def map_surface_forms(triples: Sequence[Triple]) -> dict[str, str]:
    """Return the spelling in a text of each head and tail of a graph.

    Identifiers keep their underscores, and `New_York` becomes "New York". A value such as
    `MAX_RETRIES` is an identifier, unless the graph writes other names as `New_York`.
    """
    values = dict.fromkeys(value for triple in triples for value in triple[::2])
    has_titles = any(_TITLE_PATTERN.fullmatch(v) and not is_identifier(v) for v in values)
    forms = {}
    for value in values:
        form = normalize_entity(value)
        if "_" in value:
            unquoted = value.strip('"')
            is_constant = not has_titles and _CONSTANT_PATTERN.fullmatch(unquoted)
            form = unquoted if is_constant or is_identifier(unquoted) else form
        forms[value] = form
    return forms


def spell_triples(triples: Sequence[Triple]) -> list[Triple]:
    """Return `triples` with each head and tail replaced by its surface form."""
    forms = map_surface_forms(triples)
    return [(forms[head], relation, forms[tail]) for head, relation, tail in triples]


def restore_identifiers(text: str, forms: Mapping[str, str]) -> str:
    """Respell the identifiers in `text` whose underscores or letter case a model has changed."""
    identifiers = {
        _get_identifier_key(form): form
        for form in forms.values()
        if "_" in form.strip("_") or ("_" not in form and is_identifier(form))
    }
    if not identifiers:
        return text
    # Every value is an alternative, so that an identifier is not matched inside a longer value.
    alternatives = [
        re.escape(form).replace("_", "[_ ]")
        for form in sorted(forms.values(), key=len, reverse=True)
    ]
    values = set(forms.values())
    return re.sub(
        rf"(?i)(?<!\w)(?:{'|'.join(alternatives)})(?!\w)",
        lambda match: (
            match[0]
            if match[0] in values
            else identifiers.get(_get_identifier_key(match[0]), match[0])
        ),
        text,
    )


def _get_identifier_key(identifier: str) -> str:
    return identifier.replace("_", " ").strip().lower()

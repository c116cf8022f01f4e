"""Converts identifiers to words: `birthPlace` to "birth place", `"New_York"` to "New York".

The results are model input and are hashed into the fingerprints that runs store.
"""

import re
import unicodedata
from functools import lru_cache

MONTHS = (
    "January February March April May June July August September October November December"
).split()

# WebNLG writes a unit after the closing quote: "52.0"(minutes).
_QUOTED_VALUE_PATTERN = re.compile(r'"([^"]*)"\s*(\([^()]*\))?|"(.*)"')
_CAMEL_CASE_WORD_PATTERN = re.compile(
    r"(?<=[a-z0-9])[A-Z][a-z]+|(?<=[a-z]{2})[A-Z]+(?![a-z])|(?<=[A-Z])[A-Z][a-z]{2,}"
)


@lru_cache(maxsize=2**16)
def normalize_entity(value: str) -> str:
    """Return `value` in NFC, without enclosing quotes and with underscores replaced by spaces."""
    text = unicodedata.normalize("NFC", value)
    match = _QUOTED_VALUE_PATTERN.fullmatch(text)
    if match and '" ' not in (match[3] or ""):
        text = " ".join(filter(None, match.groups()))
    return " ".join(text.replace("_", " ").split()) or value


@lru_cache(maxsize=2**12)
def normalize_relation(value: str) -> str:
    """Apply `normalize_entity`, then split camel case into words. Acronyms keep their case."""
    return _CAMEL_CASE_WORD_PATTERN.sub(
        lambda match: " " + (match[0] if match[0].isupper() else match[0].lower()),
        normalize_entity(value),
    )


def normalize_triple(triple: tuple[str, str, str]) -> tuple[str, str, str]:
    """Return the normalized head, relation and tail of `triple`."""
    head, relation, tail = triple
    return normalize_entity(head), normalize_relation(relation), normalize_entity(tail)

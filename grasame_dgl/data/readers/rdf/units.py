"""English names for the units of DBpedia, QUDT and Wikidata."""

import re
from functools import lru_cache

_UNIT_DATATYPE_PATTERN = re.compile(
    r"https?://(?:dbpedia\.org/datatype/|\S*(?:/units?[/#]|units-of-measure\S*/))(\w[\w-]*)"
)
_WORD_BOUNDARY_PATTERN = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_PROPER_WORDS = {"us": "US"} | {word.lower(): word for word in ("Celsius", "Fahrenheit", "Rankine")}
_CURRENCIES = frozenset(
    "dinar dirham dollar franc koruna krona krone lira peso pound rand real ringgit riyal rouble "
    "ruble rupee rupiah shilling won yen".split()
)
_INVARIANT_WORDS = frozenset(
    "baht horsepower hertz lux percent rand renminbi ringgit rupiah won yen yuan".split()
)
_IRREGULAR_PLURALS = {
    "century": "centuries",
    "foot": "feet",
    "inch": "inches",
    "krona": "kronor",
    "krone": "kroner",
    "millennium": "millennia",
    "real": "reais",
}
# The noun is the word before a postmodifier, as in "kilometre per hour", or else the last word.
_NOUN_PATTERN = re.compile(
    r"\b[a-z]{3,}(?= (?:per|of|sterling|Celsius|Fahrenheit|Rankine)\b|$)(?<!sterling)"
)


@lru_cache(maxsize=2**10)
def parse_unit_datatype(datatype: str) -> str | None:
    """Return the unit that a datatype IRI denotes: "US dollar" for DBpedia's `usDollar`."""
    match = _UNIT_DATATYPE_PATTERN.fullmatch(datatype)
    if not match:
        return None
    if "dbpedia.org" not in datatype:
        return match[1]
    words = _WORD_BOUNDARY_PATTERN.sub(" ", match[1]).lower().split()
    if words[-1] in _CURRENCIES:
        words[:-1] = [word if word in _PROPER_WORDS else word.title() for word in words[:-1]]
    return " ".join(_PROPER_WORDS.get(word, word) for word in words)


def format_quantity(amount: str, unit: str) -> str:
    """Return "1 metre" or "1.2 metres". A symbol such as "km" is not pluralized."""
    if amount != "1":
        unit = _NOUN_PATTERN.sub(lambda match: _pluralize_noun(match[0]), unit, count=1)
    return f"{amount} {unit}"


def _pluralize_noun(noun: str) -> str:
    if noun in _INVARIANT_WORDS or noun.endswith(("s", "hertz")):
        return noun
    return _IRREGULAR_PLURALS.get(noun, noun + "s")

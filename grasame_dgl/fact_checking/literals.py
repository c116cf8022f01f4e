"""Find the dates and quantities of a text, in a form that does not depend on their spelling."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from grasame_dgl.data.normalization import MONTHS
from grasame_dgl.fact_checking.units import get_unit, read_unit

_MONTH_NUMBERS = {name[:3].lower(): number for number, name in enumerate(MONTHS, 1)}
_MONTH = rf"(?P<month>{'|'.join(MONTHS)}|Sept|{'|'.join(_MONTH_NUMBERS)})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4})(?!\d)"
_DATE_PATTERNS = [
    re.compile(rf"\b{pattern}", re.IGNORECASE | re.ASCII)
    for pattern in (
        rf"{_YEAR}-(?P<month>\d\d)-(?P<day>\d\d)(?!\d)",
        rf"{_DAY}(?: of)? {_MONTH},? (?:in )?{_YEAR}",
        rf"{_MONTH} (?:the )?{_DAY},? {_YEAR}",
    )
]

SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()
_QUANTITY_PATTERN = re.compile(
    r"(?<![\w.])(?P<sign>[-−–+]|[Mm]inus |[Nn]egative )?"
    r"(?P<currency>(?:US)?[$€£¥₹]|(?:USD|EUR|GBP|JPY|CHF|INR) ?)?(?P<inner_sign>[-−])?"
    r"(?P<digits>\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?(?:[eE][-+]?\d{1,3}\b)?"
    rf"|(?ai:{'|'.join(_NUMBER_WORDS)})\b)(?: (?P<scale>{'|'.join(SCALES)})\b)?"
)


class DateMention(NamedTuple):
    year: int
    month: int
    day: int
    span: tuple[int, int]


class QuantityMention(NamedTuple):
    number: Decimal
    unit: str
    """The canonical symbol of a known unit or currency, or ""."""
    span: tuple[int, int]


def find_dates(text: str) -> Iterator[DateMention]:
    """Yield the complete dates of `text`: ISO dates, and dates with the month's name."""
    for pattern in _DATE_PATTERNS:
        for match in pattern.finditer(text):
            month = _MONTH_NUMBERS.get(match["month"][:3].lower()) or int(match["month"])
            yield DateMention(int(match["year"]), month, int(match["day"]), match.span())


def find_quantities(text: str) -> Iterator[QuantityMention]:
    """Yield the numbers of `text`, each with its sign, its scale word applied, and its unit."""
    for match in _QUANTITY_PATTERN.finditer(text):
        digits = match["digits"].lower().replace(",", "")
        number = Decimal(_NUMBER_WORDS.index(digits) if digits.isalpha() else digits)
        if match["inner_sign"] or match["sign"] not in (None, "+"):
            number = -number
        unit, end = read_unit(text, match.end())
        if match["currency"]:
            unit, end = get_unit(match["currency"]), match.end()
        yield QuantityMention(number * SCALES.get(match["scale"], 1), unit, (match.start(), end))

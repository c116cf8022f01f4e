"""The English morphology that composed and substituted texts need."""

import re
from collections.abc import Sequence

from grasame_dgl.data.normalization import MONTHS

ISO_DATE = re.compile(r"(\d{4})-(0[1-9]|1[0-2])-(\d\d)")

_VOWEL_SOUND = re.compile(
    r"(?i:(?!uni|us[aeu]|ut|ur[aei]|eu|one\b)[aeiou]|hour|honou?r|heir)"
    r"|[FHLMNRSX](?![a-z])|8|1[18](?:,?\d{3})*(?!\d)"
)


def format_value(value: str) -> str:
    """Return `value` as the corpus writes it: an ISO date in words, anything else unchanged."""
    if date := ISO_DATE.fullmatch(value):
        return f"{int(date[3])} {MONTHS[int(date[2]) - 1]} {date[1]}"
    return value


def choose_article(noun_phrase: str) -> str:
    """Return "a" or "an" for `noun_phrase`."""
    return "an" if _VOWEL_SOUND.match(noun_phrase) else "a"


def capitalize_first_word(text: str) -> str:
    """Capitalize the first word of `text`, unless it is an identifier such as `etl_daily`."""
    is_word = re.match(r"[a-z]+(?:'s)?[,.]?(?: |$)", text)
    return text[0].upper() + text[1:] if is_word else text


def join_list(items: Sequence[str], conjunction: str = "and") -> str:
    """Join `items` as "a, b and c"."""
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} {conjunction} {items[-1]}"

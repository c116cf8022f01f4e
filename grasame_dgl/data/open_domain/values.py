"""Sample values: of a type, or of the same shape as a given value."""

import json
import re
import string
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from pathlib import Path
from random import Random

from grasame_dgl.data.normalization import MONTHS
from grasame_dgl.data.open_domain.domains import Domain
from grasame_dgl.data.open_domain.grammar import ISO_DATE

_CAPITALIZED_WORD = re.compile(r"\b[A-ZÀ-Þ][a-zß-ž]{2,}\b")
_LOWERCASE_WORD = re.compile(r"\b[a-z]{3,}\b")
_TWO_CAPITALIZED_WORDS = re.compile(r"[A-ZÀ-Þ][a-zß-ž]+ [A-ZÀ-Þ][a-zß-ž]+")
_IDENTIFIER = re.compile(r"\S*(?:[_@]|\w[/.][a-z]|^[a-z]+-.*\d)\S*")
_CODE = re.compile(r"\b[A-Z]{2,6}(?![a-z])(?=-?\d)")
# Ordinals and numbers that agree with a singular noun keep their digits.
_NUMBER = re.compile(r"(?<![\d^])(?<![a-z])(?!1\b(?![.,]\d))(?>\d+)(?!st|nd|rd|th)")
_FIXED_WORDS = frozenset([*MONTHS, "com", "org", "net", "http", "https", "www"])


class ValueSampler:
    """Draws values from pools that are collected from the corpus.

    Args:
        domains: The source of the words that new names and identifiers are made of.
        rng: The source of randomness.
    """

    def __init__(self, domains: Sequence[Domain], rng: Random) -> None:
        self._rng = rng
        pools = json.loads(Path(__file__).with_name("names.json").read_bytes())
        self._names: dict[str, list[str]] = {key: words.split() for key, words in pools.items()}
        examples = [example for domain in domains for example in domain.examples]
        texts = " ".join(example.references[0] for example in examples)
        values = sorted({v for example in examples for t in example.triples for v in t[::2]})

        persons = re.findall(rf"({_TWO_CAPITALIZED_WORDS.pattern}), who ", texts)
        for person in sorted(set(persons).intersection(values)):
            given_name, family_name = person.split()
            self._names["given_names"].append(given_name)
            self._names["family_names"].append(family_name)
        self._given_names = frozenset(self._names["given_names"])
        self._common_words = frozenset(_LOWERCASE_WORD.findall(texts))
        self._words = sorted(set(_LOWERCASE_WORD.findall(" ".join(values))))
        self._proper_words = sorted(
            set(filter(self._is_proper_word, _CAPITALIZED_WORD.findall(" ".join(values))))
        )
        self._same_type: dict[str, list[str]] = defaultdict(list)
        typed_pools = [pool for domain in domains for pool in domain.values_by_type.values()]
        for pool in [*typed_pools, *map(self._names.get, ("cities", "countries", "languages"))]:
            for value in pool or ():
                self._same_type[value] += pool or ()
        self._samplers = self._build_samplers()

    def sample_value(self, type_name: str, domain: Domain) -> str:
        """Return a value of a type that `domain` lists, or of a type that every domain has."""
        if pool := domain.values_by_type.get(type_name):
            return self._rng.choice(pool)
        return self._samplers[type_name]()

    def is_person(self, value: str) -> bool:
        """Return whether `value` is a known given name and a family name."""
        words = value.split()
        return len(words) == 2 and words[0] in self._given_names and words[1].istitle()

    def sample_similar_value(self, value: str) -> str:
        """Return a value that can replace `value` in a sentence. It may be `value` itself."""
        rng = self._rng
        if ISO_DATE.fullmatch(value):
            return self._sample_date()
        if self.is_person(value):
            return self._sample_person()
        if value in self._same_type and rng.random() < 0.4:
            return rng.choice(self._same_type[value])
        value = _NUMBER.sub(lambda match: self._sample_digits(match[0]), value)
        value = _CODE.sub(lambda match: self._sample_letters(len(match[0])), value)
        if _IDENTIFIER.fullmatch(value):
            return re.sub(r"[a-z]{3,}", lambda match: self._replace_word(match[0]), value)
        return _CAPITALIZED_WORD.sub(lambda match: self._replace_word(match[0]), value)

    def _replace_word(self, word: str) -> str:
        if word in _FIXED_WORDS or self._rng.random() < 0.25:
            return word
        if word.islower():
            return self._rng.choice(self._words)
        return self._sample_proper_word() if self._is_proper_word(word) else word

    def _is_proper_word(self, word: str) -> bool:
        return word.lower() not in self._common_words and word not in _FIXED_WORDS

    def _sample_proper_word(self) -> str:
        """Half are spliced from two names, so that the model has to copy and cannot recall."""
        first, second = self._rng.choices(self._proper_words, k=2)
        if self._rng.random() < 0.5:
            return first
        return first[: len(first) // 2 + 1] + second[len(second) // 2 :]

    def _sample_digits(self, digits: str) -> str:
        """Keep the digit count, a leading zero, trailing zeros, and the century of a year."""
        rng = self._rng
        if re.fullmatch(r"(1[5-9]|20)\d\d", digits):
            return str(int(digits) - rng.randrange(25))
        if len(digits) == 1:
            return str(rng.randint(2, 9)) if digits != "0" else digits
        if digits[0] == "0" or digits.endswith("00"):
            return digits
        return str(rng.randint(10 ** (len(digits) - 1), max(int(digits), 10 ** len(digits) // 4)))

    def _sample_letters(self, count: int) -> str:
        return "".join(self._rng.choices(string.ascii_uppercase, k=count))

    def _sample_name(self, pool: str) -> str:
        return self._rng.choice(self._names[pool])

    def _sample_person(self) -> str:
        return f"{self._sample_name('given_names')} {self._sample_name('family_names')}"

    def _sample_date(self) -> str:
        years_back = self._rng.choice([10, 40, 250])
        return str(date(2026, 12, 31) - timedelta(self._rng.randrange(365 * years_back)))

    def _sample_count(self) -> int:
        return int(10 ** self._rng.uniform(0.4, 4))

    def _build_samplers(self) -> dict[str, Callable[[], str]]:
        rng, count = self._rng, self._sample_count

        def sample_words(separator: str) -> str:
            return separator.join(rng.choices(self._words, k=2))

        money = ["${:,}", "€{:,}", "£{}", "{} EUR", "USD {:,}", "${}.99", "{} million dollars"]
        units = ["ms", "seconds", "minutes", "hours", "days", "weeks", "months", "years"]
        return {
            "person": self._sample_person,
            "organization": lambda: (
                f"{self._sample_proper_word()} {self._sample_name('organization_suffixes')}"
            ),
            "city": lambda: self._sample_name("cities"),
            "country": lambda: self._sample_name("countries"),
            "language": lambda: self._sample_name("languages"),
            "date": self._sample_date,
            "year": lambda: self._sample_date()[:4],
            "time": lambda: f"{rng.randrange(24):02}:{rng.randrange(0, 60, 5):02}",
            "count": lambda: rng.choice(["{}", "{:,}"]).format(count()),
            "number": lambda: f"{rng.choice([1, 1, 1, -1]) * count() / rng.choice([10, 100])}",
            "percent": lambda: f"{rng.choice([rng.randrange(100), rng.randrange(1000) / 10])}%",
            "money": lambda: rng.choice(money).format(count()),
            "duration": lambda: f"{rng.randint(2, 90)} {rng.choice(units)}",
            "identifier": lambda: rng.choice(
                [f"{self._sample_letters(3)}-{count()}", f"{rng.getrandbits(32):x}"]
            ),
            "url": lambda: f"https://{rng.choice(self._words)}.example.org/{sample_words('/')}",
            "email": lambda: f"{sample_words(rng.choice('._'))}@example.com",
            "phone": lambda: f"+{rng.randint(1, 99)} 555 {rng.randrange(10**4):04}",
            "version": lambda: ".".join(str(rng.randrange(20)) for _ in range(rng.randint(2, 3))),
        }

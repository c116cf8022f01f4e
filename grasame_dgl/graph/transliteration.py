"""Reversible transliteration of values that the vocabulary cannot encode.

Latin words lose their diacritics in the input and regain them in the output. A value in another
script, with symbols, or above the length limit is replaced by a short placeholder name.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import count, groupby, product

from anyascii import anyascii

from grasame_dgl.graph.vocabulary import Vocabulary

MAX_COPIED_CHARACTERS = 200

# No word may fold to one of these: restoring "Ås" would also replace every English "As".
_STOP_WORDS = frozenset(
    "a an the is are was were be by in on at as of to for from and or it its he she his her has "
    "had i s no not so also one with that this who they their there".split()
)
# Placeholders are model input: changing a syllable changes the output of trained runs.
_FIRST_SYLLABLES = ("Vel", "Tor", "Kal", "Bren", "Sar", "Dol", "Mor", "Nor", "Gal", "Ten", "Lan")
_LAST_SYLLABLES = ("mar", "vik", "dor", "ton", "dal", "ford", "mont")


class Transliterator:
    """The mapping between the values of one graph and their spelling in the model's input.

    Args:
        values: The normalized heads, relations and tails of the graph.
        vocabulary: Determines which characters need transliteration.
    """

    def __init__(self, values: Iterable[str], vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._placeholders: dict[str, str] = {}
        self._folded_words: dict[str, str] = {}
        self._preserved_words: set[str] = set()
        unique_values = list(dict.fromkeys(values))
        unsupported_values = [value for value in unique_values if not self._is_supported(value)]
        if unsupported_values:
            self._assign_replacements(unsupported_values, unique_values)

    def transliterate_value(self, value: str) -> str:
        """Return the model's spelling of `value`, one of the graph's values."""
        return self._placeholders.get(value) or _replace_words(value, self._folded_words)

    def transliterate_reference(self, text: str) -> str:
        """Return `text` as a training target, spelled like the graph's values."""
        text = " ".join(unicodedata.normalize("NFC", text).split())
        text = _replace_words(text, self._placeholders)
        if text.isascii() and self._can_encode(text):
            return text
        segments = (
            segment if segment in self._preserved_words else self.fold_text(segment)
            for segment in self._split_words(text)
        )
        return "".join(filter(self._vocabulary.can_encode, "".join(segments)))

    def restore_text(self, text: str) -> str:
        """Return the generated `text` with each name in the graph's original spelling."""
        originals: dict[str, str] = {}
        for word, folded in self._folded_words.items():
            originals[folded[0].upper() + folded[1:]] = word[0].upper() + word[1:]
        originals |= {folded: word for word, folded in self._folded_words.items()}
        for value, placeholder in self._placeholders.items():
            # The model may inflect a placeholder like a noun or a country name.
            for inflection in re.findall(rf"(?i)\b{placeholder}[a-z]*\b", text):
                originals[inflection] = value
        return _replace_words(text, originals)

    def has_placeholder(self, value: str) -> bool:
        """Return whether a placeholder replaces the whole of `value`."""
        return value in self._placeholders

    def fold_text(self, text: str) -> str:
        """Return `text` with its letters and unencodable characters converted to ASCII."""
        can_encode = self._vocabulary.can_encode
        return "".join(
            character if can_encode(character) and not character.isalpha() else anyascii(character)
            for character in text
        )

    def _assign_replacements(self, unsupported_values: list[str], values: list[str]) -> None:
        spellings_by_fold = defaultdict(set)
        for value in values:
            for word in self._split_words(value):
                spellings_by_fold[self.fold_text(word).lower()].add(word.lower())
        placeholders = _generate_placeholders(excluded_text=anyascii(" ".join(values)).lower())
        for value in unsupported_values:
            words = [word for word in self._split_words(value) if not self._is_supported(word)]
            unfolded = [word for word in words if not self._can_fold(word, spellings_by_fold)]
            if len(value) > MAX_COPIED_CHARACTERS or not all(map(self._can_preserve, unfolded)):
                self._placeholders[value] = next(placeholders)
            else:
                self._preserved_words.update(unfolded)
                self._folded_words |= {
                    word: self.fold_text(word) for word in words if word not in unfolded
                }

    def _can_fold(self, word: str, spellings_by_fold: Mapping[str, set[str]]) -> bool:
        """Return whether the ASCII form of `word` can be restored unambiguously."""
        folded = self.fold_text(word)
        return (
            all(map(_has_latin_form, word))
            and self._can_encode(folded)
            and any(map(str.isalnum, folded))
            and folded.lower() not in _STOP_WORDS
            and len(spellings_by_fold[folded.lower()]) == 1
        )

    def _can_preserve(self, word: str) -> bool:
        return self._can_encode(word) and all(map(_has_latin_form, word))

    def _is_supported(self, text: str) -> bool:
        """Return whether `text` needs no transliteration."""
        return (
            len(text) <= MAX_COPIED_CHARACTERS
            and self._can_encode(text)
            and (text.isascii() or self.fold_text(text) == text)
        )

    def _can_encode(self, text: str) -> bool:
        return all(map(self._vocabulary.can_encode, set(text)))

    def _split_words(self, text: str) -> list[str]:
        """Split `text` into words and separators (spaces and encodable punctuation)."""
        can_encode = self._vocabulary.can_encode
        groups = groupby(text, lambda character: can_encode(character) and not character.isalnum())
        return ["".join(characters) for _, characters in groups]


def _has_latin_form(character: str) -> bool:
    name = unicodedata.name(character, "")
    return character.isascii() or name.startswith(
        ("LATIN", "MINUS", "HYPHEN", "SUPERSCRIPT", "SUBSCRIPT", "MODIFIER LETTER")
    )


def _generate_placeholders(excluded_text: str) -> Iterator[str]:
    """Yield names that do not occur in `excluded_text`.

    No name is a prefix of another, and consecutive names share no syllable.
    """
    suffix_count = len(_LAST_SYLLABLES)
    for infix_length in count():
        for shift, (index, prefix) in product(range(suffix_count), enumerate(_FIRST_SYLLABLES)):
            name = prefix + "i" * infix_length + _LAST_SYLLABLES[(index + shift) % suffix_count]
            if name.lower() not in excluded_text:
                yield name


def _replace_words(text: str, replacements: Mapping[str, str]) -> str:
    words = sorted((word for word in replacements if word in text), key=len, reverse=True)
    if not words:
        return text
    # Only Latin letters and digits block a match, because some scripts have no word separators.
    pattern = rf"(?<![A-Za-z0-9À-ɏ])(?:{'|'.join(map(re.escape, words))})(?![A-Za-z0-9À-ɏ])"
    return re.sub(pattern, lambda match: replacements[match[0]], text)

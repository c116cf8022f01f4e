"""Sentences that are correct by construction: from a user's phrase, or from a fixed template."""

import re
from collections.abc import Mapping
from pathlib import Path

from grasame_dgl.data.example import Triple
from grasame_dgl.data.normalization import normalize_relation
from grasame_dgl.data.surface_forms import BOOLEAN_VALUES
from grasame_dgl.errors import GrasameError
from grasame_dgl.utils.text_file import read_text

type PhraseSource = Mapping[str, str] | str | Path | None

_SLOT_PATTERN = re.compile(r"\{+ *(\w+) *\}+")
_LINE_PATTERN = re.compile(
    r"(?:- )?(?P<relation>[^{}]+?)\s*(?::(?=[\s{])|\t|\||=>?)\s*(?P<phrase>.*\}.*?)(?:\s+#.*)?"
)
_QUOTED_PATTERN = re.compile(r"""^(?:"([^"]*)"|'((?:[^']|'s\b)*)'|“([^“”]*)”)$""")


class RelationPhrases:
    """A user's sentence patterns, by relation.

    Args:
        phrases: A pattern with `{head}` and `{tail}` for each relation. `reportsTo`,
            `REPORTS_TO` and `reports to` name the same relation.

    Raises:
        GrasameError: A pattern lacks a slot or has an unknown one, or a relation has two patterns.
    """

    def __init__(self, phrases: Mapping[str, str] | None = None) -> None:
        self._phrases: dict[str, str] = {}
        for relation, phrase in (phrases or {}).items():
            self._add_phrase(relation, phrase, "phrases")

    @classmethod
    def from_source(cls, source: PhraseSource) -> "RelationPhrases":
        """Use a mapping, or read a file of lines such as `owns: {head} owns {tail}`.

        `#` starts a comment at the start of a line, and after a phrase.

        Raises:
            GrasameError: The file cannot be read, or a line has another form.
        """
        if not isinstance(source, str | Path):
            return cls(source)
        phrases = cls()
        for number, line in enumerate(read_text(Path(source).expanduser()).splitlines(), 1):
            if not line.strip() or line.lstrip().startswith("#"):
                continue
            location = f"{source}, line {number}"
            if not (match := _LINE_PATTERN.fullmatch(line.strip())):
                raise GrasameError(
                    f"{location}: expected a line such as 'owns: {{head}} owns {{tail}}'."
                )
            relation, phrase = (_QUOTED_PATTERN.sub(r"\1\2\3", part) for part in match.groups())
            phrases._add_phrase(relation, phrase, location)
        return phrases

    def build_sentence(self, triple: Triple) -> str | None:
        """Return the user's sentence for `triple`, or None if its relation has no phrase."""
        head, relation, tail = triple
        if (phrase := self._phrases.get(_get_relation_key(relation))) is None:
            return None
        values = {"head": head, "tail": tail}
        return _end_sentence(_SLOT_PATTERN.sub(lambda slot: values[slot[1].lower()], phrase))

    def _add_phrase(self, relation: str, phrase: str, location: str) -> None:
        # `_end_sentence` restores the period, unless a final value such as "Inc." has one.
        phrase = re.sub(r"(?<=\})\.$", "", " ".join(phrase.split()))
        if set(_SLOT_PATTERN.findall(phrase.lower())) != {"head", "tail"}:
            raise GrasameError(
                f"{location}: the phrase for {relation!r} must contain {{head}} and {{tail}}, "
                "and no other slot."
            )
        if self._phrases.setdefault(_get_relation_key(relation), phrase) != phrase:
            raise GrasameError(f"{location}: {relation!r} already has a phrase. Remove one.")


def build_template_sentence(triple: Triple) -> str:
    """Return a sentence that quotes the relation, and so holds whatever its grammar is."""
    head, relation, tail = triple
    label = normalize_relation(relation)
    label = label.lower() if label.isupper() and len(label) > 4 else label
    if tail.lower() in BOOLEAN_VALUES or re.match(r"\W?\d", tail):
        return _end_sentence(f'For {head}, the value of "{label}" is {tail}')
    return _end_sentence(f'{head} has the relation "{label}" to {tail}')


def _get_relation_key(relation: str) -> str:
    return normalize_relation(relation.replace("-", " ")).lower()


def _end_sentence(sentence: str) -> str:
    return sentence if sentence.endswith((".", "!", "?")) else f"{sentence}."

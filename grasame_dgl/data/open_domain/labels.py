"""Vary relation labels: their spelling style, and their words where a text repeats them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

from grasame_dgl.data.example import Example
from grasame_dgl.data.normalization import normalize_relation
from grasame_dgl.data.open_domain.domains import PREPOSITIONS
from grasame_dgl.data.open_domain.substitution import replace_mentions

_LABEL_PARTS = re.compile(r"((?:has |is |was )?)([a-z ]+?)((?: of)?)")
_DETERMINERS = frozenset("a an the its whose".split())
_COPULAS = frozenset("is was".split())
_FUNCTION_WORDS = frozenset("has is was does not no never lacks".split()) | _DETERMINERS
_SWAP_PROBABILITY = 0.4


def restyle_labels(example: Example, rng: Random) -> Example:
    """Write every plain label of `example` in one style: words, camelCase or snake case."""
    style = rng.choice(["words", "words", "camel", "camel", "upper", "snake"])

    def restyle_label(label: str) -> str:
        first, *rest = words = label.split()
        if style == "camel":
            return first + "".join(word[0].upper() + word[1:] for word in rest)
        return {"upper": "_".join(words).upper(), "snake": "_".join(words)}.get(style, label)

    return replace(example, triples=tuple((h, restyle_label(r), t) for h, r, t in example.triples))


class _LabelMention(NamedTuple):
    label: str
    prefix: str
    words: str
    """The part of the label that the text repeats."""
    suffix: str
    syntactic_class: tuple[str, ...]
    """Words of the same class can replace each other without breaking the sentence."""


class LabelSwapper:
    """Replaces a label's words in a graph and its text by those of another label.

    The result is grammatical but often implausible, so a model has to read the label and cannot
    recall the sentence.

    Args:
        examples: The source of the replacement labels.
    """

    def __init__(self, examples: Sequence[Example]) -> None:
        pools = defaultdict(set)
        for example in examples:
            for mention in _find_label_mentions(example):
                pools[mention.syntactic_class].add(mention.words)
        self._pools = {key: sorted(words) for key, words in pools.items()}

    def swap_labels(self, example: Example, rng: Random) -> Example:
        """Return `example` with some of the labels that its text repeats verbatim replaced."""
        words = {value: value for triple in example.triples for value in triple[::2]}
        labels = {}
        for mention in _find_label_mentions(example):
            pool = self._pools.get(mention.syntactic_class)
            if pool and rng.random() < _SWAP_PROBABILITY:
                words[mention.words] = rng.choice(pool)
                labels[mention.label] = mention.prefix + words[mention.words] + mention.suffix
        if not labels:
            return example
        return replace(
            example,
            triples=tuple((h, labels.get(r, r), t) for h, r, t in example.triples),
            references=(replace_mentions(example.references[0], words),),
        )


def _find_label_mentions(example: Example) -> Iterator[_LabelMention]:
    text = example.references[0]
    tails = {label: tail for _, label, tail in example.triples}
    plain_labels = {label: normalize_relation(label).lower() for label in tails}
    values = " ".join(value for triple in example.triples for value in triple[::2]).lower()
    all_labels = " ".join(plain_labels.values())
    for label, plain_label in plain_labels.items():
        parts = _LABEL_PARTS.fullmatch(plain_label)
        if not parts or text.count(f" {parts[2]} ") != 1 or tails[label] not in text:
            continue
        first_word, *_ = words = parts[2].split()
        is_isolated = all_labels.count(first_word) == 1 and parts[2] not in values
        if not is_isolated or not _FUNCTION_WORDS.isdisjoint(words):
            continue
        previous_word = text.partition(f" {parts[2]} ")[0].rpartition(" ")[2].lower()
        syntactic_class = _classify_words(words, previous_word)
        if syntactic_class:
            is_quantity = str(tails[label].lstrip("-$€£")[:1].isdigit())
            yield _LabelMention(
                label, parts[1], parts[2], parts[3], (*syntactic_class, is_quantity)
            )


def _classify_words(words: list[str], previous_word: str) -> tuple[str, ...]:
    if previous_word in _DETERMINERS:
        is_singular_noun = PREPOSITIONS.isdisjoint(words) and not words[-1].endswith(("s", "ed"))
        return ("noun",) if is_singular_noun else ()
    if len(words) > 2 or not PREPOSITIONS.issuperset(words[1:]):
        return ()
    if words[0].endswith("ed"):
        return ("passive" if previous_word in _COPULAS else "past", *words[1:])
    return ("present",) if words[0].endswith("s") else ()

"""Replace entities and values in a graph and its text together."""

import re
from collections.abc import Mapping
from dataclasses import replace
from random import Random

from grasame_dgl.data.example import Example
from grasame_dgl.data.open_domain.grammar import (
    capitalize_first_word,
    choose_article,
    format_value,
)
from grasame_dgl.data.open_domain.values import ValueSampler
from grasame_dgl.data.surface_forms import BOOLEAN_VALUES

_SUBSTITUTION_PROBABILITY = 0.75


def substitute_values(example: Example, sampler: ValueSampler, rng: Random) -> Example:
    """Return `example` with most heads and tails replaced by similar values.

    The example is returned unchanged if a replacement would merge two values. A value stays if
    it is a boolean, occurs in a relation label, or is absent from a reference.
    """
    labels = " ".join(relation for _, relation, _ in example.triples).lower()
    replacements = {value: value for triple in example.triples for value in triple[::2]}
    for value in replacements:
        if (
            rng.random() < _SUBSTITUTION_PROBABILITY
            and value.lower() not in BOOLEAN_VALUES
            and value.lower() not in labels
            and all(is_mentioned(value, text) for text in example.references)
        ):
            replacements[value] = sampler.sample_similar_value(value)
    if len(set(replacements.values())) < len(replacements):
        return example
    return replace(
        example,
        triples=tuple((replacements[h], r, replacements[t]) for h, r, t in example.triples),
        references=tuple(replace_mentions(text, replacements) for text in example.references),
    )


def is_mentioned(value: str, text: str) -> bool:
    """Return whether `text` contains `value` verbatim, capitalized, or as a date in words."""
    return any(_find_mention(text, form, 0) >= 0 for form in _map_forms(value, value))


def replace_mentions(text: str, replacements: Mapping[str, str]) -> str:
    """Replace each mention of a key by its value, and adjust an indefinite article before it.

    Where mentions overlap, the longer one is replaced.
    """
    forms = {k: v for old, new in replacements.items() for k, v in _map_forms(old, new).items()}
    spans: list[tuple[int, int]] = []
    for form in sorted(forms, key=len, reverse=True):
        end = 0
        while (start := _find_mention(text, form, end)) >= 0:
            end = start + len(form)
            if all(end <= other_start or other_end <= start for other_start, other_end in spans):
                spans.append((start, end))
    result, position = "", 0
    for start, end in sorted(spans):
        mention, before = forms[text[start:end]], text[position:start]
        if mention != text[start:end] and (article := re.search(r"\b([Aa])n? $", before)):
            before = f"{before[: article.end(1)]}{choose_article(mention)[1:]} "
        result, position = result + before + mention, end
    return result + text[position:]


def _map_forms(old: str, new: str) -> dict[str, str]:
    return {
        old[0].upper() + old[1:]: capitalize_first_word(new),
        format_value(old): format_value(new),
        old: new,
    }


def _find_mention(text: str, form: str, start: int) -> int:
    """Return the first index from `start` of `form` as whole words or numbers, or -1."""
    while (start := text.find(form, start)) >= 0:
        before, after = text[max(0, start - 2) : start], text[start + len(form) :][:2]
        if not re.search(r"(\w|\d[.,])$", before) and not re.match(r"\w|[.,]\d", after):
            break
        start += 1
    return start

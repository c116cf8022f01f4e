"""Cut a long text and its graph into passages of the size that the learned checker knows."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple

from grasame_dgl.data.example import Triple

MAX_TRIPLES = 8
MAX_WORDS = 120

_SENTENCE_BOUNDARY_PATTERN = re.compile(
    r"(?<=[.!?])(?:(?<!\b[A-Za-z]\.)(?<!\b[A-Z][a-z]\.)\s+|\s+(?=Its? ))"
)
"""Whitespace after a sentence, but not after an initial or an abbreviation such as "Dr."."""
_LEADING_PRONOUN_PATTERN = re.compile(r"(?:It|He|She|They)\b|(?P<possessive>Its|His|Her|Their)\b")
_WORD_PATTERN = re.compile(r"\w+")
_MAX_CANDIDATE_SENTENCES = 200
_TARGET_TRIPLES = 5


class Passage(NamedTuple):
    """Consecutive sentences, and the triples that they are most likely to state.

    Attributes:
        is_complete: False if the text has further triples, so that additions cannot be judged.
    """

    text: str
    triple_indices: Sequence[int]
    is_complete: bool = True


def split_passages(triples: Sequence[Triple], text: str) -> list[Passage]:
    """Return passages that cover `text`, with every index of `triples` in exactly one.

    Args:
        triples: The graph, with values spelled as a text would spell them.
        text: The text.
    """
    if len(triples) <= MAX_TRIPLES and len(text.split()) <= MAX_WORDS:
        return [Passage(text, range(len(triples)))]
    sentences = [
        " ".join(words)
        for sentence in _SENTENCE_BOUNDARY_PATTERN.split(text)
        for words in batched(sentence.split(), MAX_WORDS)
    ] or [""]
    sentences = _resolve_pronouns(sentences, triples)
    groups: list[tuple[str, list[int]]] = []
    for sentence, indices in zip(sentences, _assign_triples(triples, sentences), strict=True):
        merged = groups and (f"{groups[-1][0]} {sentence}", groups[-1][1] + indices)
        if merged and len(merged[1]) <= _TARGET_TRIPLES and len(merged[0].split()) <= MAX_WORDS:
            groups[-1] = merged
        else:
            groups.append((sentence, indices))
    return [
        Passage(passage, chunk, len(indices) <= MAX_TRIPLES)
        for passage, indices in groups
        for chunk in list(batched(indices, MAX_TRIPLES)) or [()]
    ]


def _resolve_pronouns(sentences: list[str], triples: Sequence[Triple]) -> list[str]:
    """Replace a leading pronoun by the first head that the last other sentence mentions."""
    heads_by_words = defaultdict(list)
    for head in dict.fromkeys(head for head, _, _ in triples):
        heads_by_words[tuple(_WORD_PATTERN.findall(head.lower()))].append(head)
    lengths = sorted({len(words) for words in heads_by_words if words}, reverse=True)
    resolved, subject = [], ""
    for sentence in sentences:
        if subject and (pronoun := _LEADING_PRONOUN_PATTERN.match(sentence)):
            sentence = subject + "'s" * bool(pronoun["possessive"]) + sentence[pronoun.end() :]
        else:
            words = _WORD_PATTERN.findall(sentence.lower())
            ngrams = (tuple(words[i : i + n]) for i in range(len(words)) for n in lengths)
            subject = next((heads_by_words[g][0] for g in ngrams if g in heads_by_words), subject)
        resolved.append(sentence)
    return resolved


def _assign_triples(triples: Sequence[Triple], sentences: list[str]) -> list[list[int]]:
    """Give each triple to the sentence that shares most of its head, relation and tail."""
    stems = [_extract_stems(sentence) for sentence in sentences]
    sentences_by_stem = defaultdict(list)
    for index, sentence_stems in enumerate(stems):
        for stem in sentence_stems:
            sentences_by_stem[stem].append(index)
    assigned: list[list[int]] = [[] for _ in sentences]
    for triple_index, triple in enumerate(triples):
        fields = [_extract_stems(field) for field in triple]
        postings = sorted((sentences_by_stem[s] for s in sorted(set().union(*fields))), key=len)
        candidates = [i for p in postings for i in p[:_MAX_CANDIDATE_SENTENCES]]
        overlaps = Counter[int]()
        for index in dict.fromkeys(candidates[:_MAX_CANDIDATE_SENTENCES] or [0]):
            # The verbatim head breaks ties between sentences with the same words.
            overlaps[index] = (triple[0] in sentences[index]) + sum(
                weight * len(field & stems[index]) // max(1, len(field))
                for weight, field in zip((200, 100, 300), fields, strict=True)
            )
        assigned[overlaps.most_common(1)[0][0]].append(triple_index)
    return assigned


def _extract_stems(text: str) -> set[str]:
    words = _WORD_PATTERN.findall(text.lower())
    return {word[:5] if word.isalpha() else word.lstrip("0") for word in words}

"""Labeled examples for the learned checker, made by perturbing one side of a faithful pair.

Errors go into the graph or into the text, so that implausibility alone does not reveal them.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple

from grasame_dgl.data.example import Example, Triple
from grasame_dgl.data.normalization import normalize_relation
from grasame_dgl.data.open_domain.substitution import replace_mentions
from grasame_dgl.data.open_domain.synthesis import Synthesizer
from grasame_dgl.data.surface_forms import BOOLEAN_VALUES
from grasame_dgl.fact_checking.fact_alteration import (
    alter_fact,
    extract_content_stems,
    rephrase_with_noun,
)
from grasame_dgl.fact_checking.verdicts import Verdict

_FAITHFUL_PROBABILITY = 0.42
_COMPOSED_PROBABILITY = 0.3
_NEGATION_PATTERN = re.compile(r"\b(?:does not|did not|not|no|never) ")
_SYMMETRIC_PATTERN = re.compile(
    r"with$|sibling|spouse|married|border|adjacent|similar|related|compet|partner|friend|twin|"
    r"cousin|neighbo|rival|opposite|same|equivalent|next to|near|connect|linked|synonym|antonym|"
    r"colleague|sister|brother|also known|alias|opponent|different|equal|peer"
)


class LabeledText(NamedTuple):
    """A graph and a text, with the verdicts that the checker has to learn."""

    triples: list[Triple]
    text: str
    verdicts: list[Verdict]
    has_addition: bool


class _Pair(NamedTuple):
    triples: list[Triple]
    """The graph to check."""
    stated: list[Triple]
    """The graph that `text` really states."""
    text: str
    verdict: Verdict = "misstated"
    """The verdict of a triple that was changed in place."""


class NegativeSampler:
    """Samples labeled examples. Reseeding `rng` makes the following samples reproducible.

    Args:
        examples: Faithful graph-text pairs.
        rng: The source of randomness.
    """

    def __init__(self, examples: Sequence[Example], rng: Random) -> None:
        self._examples, self._rng = examples, rng
        self._synthesizer = Synthesizer(rng)
        relations = [r for domain in self._synthesizer.domains for r in domain.relations]
        self._symmetric_labels = {r.label for r in relations if r.symmetric}
        self._labels = sorted({_get_plain_label(t) for e in examples[:20_000] for t in e.triples})
        self._labels_by_word = defaultdict(list)
        for label in self._labels:
            for word in sorted(extract_content_stems(label)):
                self._labels_by_word[word].append(label)

    def sample_labeled_text(self) -> LabeledText:
        """Return a faithful pair, or a pair with one error."""
        rng = self._rng
        example = rng.choice(self._examples)
        triples = [(t[0], _get_plain_label(t), t[2]) for t in dict.fromkeys(example.triples)]
        pair = _Pair(triples, triples, rng.choice(example.references))
        if rng.random() < _COMPOSED_PROBABILITY:
            pair = self._sample_composed_pair()
        elif rng.random() > _FAITHFUL_PROBABILITY:
            perturbations: list[Callable[[_Pair, int], _Pair]] = [
                *[self._swap_mentions, self._reverse_triple, self._replace_relation] * 2,
                *[self._move_triple, self._add_triple, self._negate_triple] * 2,
                *[self._drop_triple, self._add_triple] * 2,
                self._insert_words,
            ]
            pair = rng.choice(perturbations)(pair, rng.randrange(len(triples)))
        return self._label_pair(pair)

    def _label_pair(self, pair: _Pair) -> LabeledText:
        def canonicalize(triple: Triple) -> Triple:
            return min(triple, triple[::-1]) if self._is_symmetric(triple[1]) else triple

        stated = set(map(canonicalize, pair.stated))
        unsupported = stated - set(map(canonicalize, pair.triples))

        def get_verdict(triple: Triple) -> Verdict:
            if canonicalize(triple) in stated:
                return "stated"
            if triple[::-1] in stated:
                return "reversed"
            return pair.verdict if unsupported else "missing"

        triples = list(dict.fromkeys(pair.triples))
        return LabeledText(triples, pair.text, list(map(get_verdict, triples)), bool(unsupported))

    def _is_symmetric(self, label: str) -> bool:
        return label in self._symmetric_labels or bool(_SYMMETRIC_PATTERN.search(label))

    def _sample_entity(self, pair: _Pair) -> str:
        values = [value for triple in pair.triples for value in triple[::2]]
        return self._rng.choice([v for v in values if v.lower() not in BOOLEAN_VALUES] or values)

    def _swap_mentions(self, pair: _Pair, index: int) -> _Pair:
        head, _, tail = pair.triples[index]
        other = tail if self._rng.random() < 0.5 else self._sample_entity(pair)
        first = head if other == tail else tail
        if not all(v in pair.text and v.lower() not in BOOLEAN_VALUES for v in (first, other)):
            return pair
        names = {v: v for triple in pair.triples for v in triple[::2]} | {
            first: other,
            other: first,
        }
        stated = [(names[h], r, names[t]) for h, r, t in pair.stated]
        return pair._replace(stated=stated, text=replace_mentions(pair.text, names))

    def _reverse_triple(self, pair: _Pair, index: int) -> _Pair:
        head, label, tail = pair.triples[index]
        if tail.lower() in BOOLEAN_VALUES or tail[0].isdigit() or self._is_symmetric(label):
            return self._move_triple(pair, index)
        inverse = re.fullmatch(r"(?:is |was )?(.+(?= of$)|\w+ed(?= by$)).*", label)
        if inverse and self._rng.random() < 0.5:
            return _replace_triple(pair, index, (head, inverse[1], tail), "reversed")
        return _replace_triple(pair, index, (tail, label, head))

    def _negate_triple(self, pair: _Pair, index: int) -> _Pair:
        head, label, tail = pair.triples[index]
        if tail.lower() in BOOLEAN_VALUES:
            tail = BOOLEAN_VALUES[tail.lower()]
        elif _NEGATION_PATTERN.search(label):
            label = _NEGATION_PATTERN.sub("", label, count=1)
        elif auxiliary := re.match(r"(is|was|can|has) ", label):
            negation = "no" if auxiliary[1] == "has" else "not"
            label = f"{auxiliary[0]}{negation} {label[auxiliary.end() :]}"
        elif verb := re.fullmatch(r"(\w+[^s])s\b(.*)", label):
            label = f"does not {verb[1]}{verb[2]}"
        else:
            label = f"{self._rng.choice(['not', 'not', 'never'])} {label}"
        return _replace_triple(pair, index, (head, label, tail), "negated")

    def _replace_relation(self, pair: _Pair, index: int) -> _Pair:
        head, label, tail = pair.triples[index]
        words = extract_content_stems(label)
        similar = self._labels_by_word.get(self._rng.choice(sorted(words) or [""]), [label])
        in_graph = [triple[1] for triple in pair.triples]
        other = self._rng.choice(self._rng.choice([similar, in_graph, self._labels]))
        other_words = extract_content_stems(other)
        if words <= other_words or other_words <= words:
            other = self._rng.choice(self._labels)
        return _replace_triple(pair, index, (head, other, tail))

    def _move_triple(self, pair: _Pair, index: int) -> _Pair:
        """Attach the triple to another entity of the graph."""
        head, label, tail = pair.triples[index]
        entity = self._sample_entity(pair)
        if entity in (head, tail) or entity[0].isdigit():
            return self._drop_triple(pair, index)
        moved = (entity, label, tail) if self._rng.random() < 0.75 else (head, label, entity)
        return _replace_triple(pair, index, moved)

    def _add_triple(self, pair: _Pair, index: int) -> _Pair:
        """Add a triple that the text omits, mostly between entities that it mentions."""
        rng = self._rng
        _, label, tail = rng.choice(rng.choice(self._examples).triples)
        label = rng.choice([normalize_relation(label).lower(), rng.choice(pair.triples)[1]])
        head = pair.triples[index][rng.choice([0, 0, 2])]
        if tail.lower() not in BOOLEAN_VALUES and rng.random() < 0.6:
            tail = self._sample_entity(pair)
        if head == tail or head.lower() in BOOLEAN_VALUES:
            return pair
        triples = pair.triples.copy()
        triples.insert(rng.randint(0, len(triples)), (head, label, tail))
        return pair._replace(triples=triples)

    def _drop_triple(self, pair: _Pair, index: int) -> _Pair:
        return pair._replace(
            triples=pair.triples[:index] + pair.triples[index + 1 :] or pair.triples
        )

    def _insert_words(self, pair: _Pair, index: int) -> _Pair:
        """Append a predicate of another text to a sentence."""
        other = self._rng.choice(self._examples).references[0]
        clause = re.search(r"(?:, which| and) (?:is|was|has|[a-z]+ed) [a-z ]{6,40}(?=[.,])", other)
        if not clause:
            return self._drop_triple(pair, index)
        text = f"{pair.text.removesuffix('.')}{clause[0]}."
        return pair._replace(text=text, stated=[*pair.stated, ("", clause[0], "")])

    def _sample_composed_pair(self) -> _Pair:
        """Compose the text from altered facts, as a generator that makes a mistake would."""
        rng, synthesizer = self._rng, self._synthesizer
        domain = rng.choice(synthesizer.domains)
        facts = synthesizer.graph_composer.sample_facts(domain)
        triples = [fact.to_triple() for fact in facts]
        verdict: Verdict = "misstated"
        index = rng.randrange(len(facts))
        if rng.random() < _FAITHFUL_PROBABILITY:
            facts[index] = rephrase_with_noun(facts[index], rng)
        else:
            altered, verdict = alter_fact(facts[index], facts, domain, rng)
            facts[index : index + 1] = altered
        stated = [fact.to_triple() for fact in facts]
        return _Pair(triples, stated, synthesizer.text_composer.compose_text(facts), verdict)


def _replace_triple(
    pair: _Pair, index: int, triple: Triple, verdict: Verdict = "misstated"
) -> _Pair:
    triples = [*pair.triples[:index], triple, *pair.triples[index + 1 :]]
    return pair._replace(triples=triples, verdict=verdict)


def _get_plain_label(triple: Triple) -> str:
    return normalize_relation(triple[1]).lower()

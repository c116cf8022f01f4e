"""Compose a random graph from a domain's relations, and its text from their phrases."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from grasame_dgl.data.example import Triple
from grasame_dgl.data.open_domain.domains import BOOLEAN_TYPE, Domain, Relation
from grasame_dgl.data.open_domain.grammar import (
    capitalize_first_word,
    choose_article,
    format_value,
    join_list,
)
from grasame_dgl.data.open_domain.values import ValueSampler

_SIZE_WEIGHTS = (22, 20, 20, 15, 10, 6, 4, 3)
"""The relative frequency of graphs with 1 to 8 triples."""
_BOOLEAN_SPELLINGS = (("true", "false"), ("true", "false"), ("yes", "no"), ("True", "False"))
_TRUE_VALUES = frozenset(true for true, _ in _BOOLEAN_SPELLINGS)
_VARIANT_PROBABILITY = 0.3
_REPEAT_PROBABILITY = 0.25
_MAX_ATTEMPTS = 40


class Fact(NamedTuple):
    """A triple whose relation carries its phrases."""

    head: str
    relation: Relation
    tail: str

    def to_triple(self) -> Triple:
        """Return the triple, with the relation's label in plain words."""
        return self.head, self.relation.label, self.tail


@dataclass
class GraphComposer:
    """Samples connected, well-typed graphs: stars, chains, lists and shared tails."""

    sampler: ValueSampler
    rng: Random

    def sample_facts(self, domain: Domain) -> list[Fact]:
        """Return 1 to 8 facts from the relations of `domain`."""
        rng = self.rng
        (size,) = rng.choices(range(1, len(_SIZE_WEIGHTS) + 1), _SIZE_WEIGHTS)
        first = self._vary_relation(rng.choice(domain.relations))
        facts = [self.sample_fact(first, domain)]
        for _ in range(_MAX_ATTEMPTS):
            if len(facts) == size:
                break
            is_repeat = rng.random() < _REPEAT_PROBABILITY
            fact = (self._repeat_relation if is_repeat else self._extend_graph)(facts, domain)
            if fact and all({fact.head, fact.tail} != {other.head, other.tail} for other in facts):
                facts.append(fact)
        return facts

    def sample_fact(self, relation: Relation, domain: Domain, head: str = "") -> Fact:
        """Return a fact of `relation` with a new tail, and a new head unless one is given."""
        head = head or self.sampler.sample_value(relation.head_type, domain)
        if relation.tail_type == BOOLEAN_TYPE:
            return Fact(head, relation, self.rng.choice(self.rng.choice(_BOOLEAN_SPELLINGS)))
        tails = (self.sampler.sample_value(relation.tail_type, domain) for _ in range(20))
        return Fact(head, relation, next((tail for tail in tails if tail != head), head))

    def _vary_relation(self, relation: Relation) -> Relation:
        if self.rng.random() < _VARIANT_PROBABILITY:
            return self.rng.choice([*relation.iterate_variants()] or [relation])
        return relation

    def _extend_graph(self, facts: list[Fact], domain: Domain) -> Fact | None:
        anchor = self.rng.choice(facts[-2:])
        entity, entity_type = anchor.head, anchor.relation.head_type
        if self.rng.random() < 0.35:
            entity, entity_type = anchor.tail, anchor.relation.tail_type
        candidates = [r for r in domain.relations if entity_type in (r.head_type, r.tail_type)]
        if entity_type == BOOLEAN_TYPE or not candidates:
            return None
        relation = self._vary_relation(self.rng.choice(candidates))
        if any(fact.relation.label == relation.label for fact in facts):
            return None
        if relation.head_type == entity_type:
            return self.sample_fact(relation, domain, entity)
        is_entity = not any(map(str.isdigit, entity))
        if is_entity and self.rng.random() < 0.25:
            return self.sample_fact(relation, domain)._replace(tail=entity)
        return None

    def _repeat_relation(self, facts: list[Fact], domain: Domain) -> Fact | None:
        """Continue the last relation as a chain, a list, a shared tail or a parallel fact."""
        head, relation, tail = facts[-1]
        kind = self.rng.choice(["chain", "chain", "list", "list", "shared tail", "parallel"])
        if kind == "chain":
            is_chainable = relation.head_type == relation.tail_type
            return self.sample_fact(relation, domain, tail) if is_chainable else None
        if kind == "list":
            is_single_valued = relation.tail_type == BOOLEAN_TYPE or any(map(str.isdigit, tail))
            return None if is_single_valued else self.sample_fact(relation, domain, head)
        fact = self.sample_fact(relation, domain)
        if any(fact.head == other.head for other in facts):
            return None
        return fact._replace(tail=tail) if kind == "shared tail" else fact


class _Statement(NamedTuple):
    text: str
    is_predicate: bool
    """True if `text` lacks its subject; otherwise it is a whole clause."""
    final_entity: str
    """The single tail with which `text` ends, to which a relative clause can attach."""


@dataclass
class TextComposer:
    """States facts with coordination, lists, relative clauses and the pronoun "it"."""

    sampler: ValueSampler
    rng: Random

    def compose_text(self, facts: Sequence[Fact]) -> str:
        """Return a text that states exactly `facts`, with heads in order of appearance."""
        groups: dict[str, dict[str, list[Fact]]] = defaultdict(lambda: defaultdict(list))
        for fact in facts:
            groups[fact.head][fact.relation.label].append(fact)
        pending = {
            head: [s for group in by_label.values() for s in self._state_group(group)]
            for head, by_label in groups.items()
        }
        sentences: list[str] = []
        while pending:
            head = next(iter(pending))
            sentences += self._compose_sentences(head, pending.pop(head), pending)
        return " ".join(
            capitalize_first_word(sentence).removesuffix(".") + "." for sentence in sentences
        )

    def _compose_sentences(
        self, head: str, statements: list[_Statement], pending: dict[str, list[_Statement]]
    ) -> list[str]:
        predicates = [statement for statement in statements if statement.is_predicate]
        is_person = self.sampler.is_person(head)
        sentences, subject = [], head
        while predicates:
            count = 2 if len(predicates) == 4 or " and " in predicates[0].text else 3
            chunk, predicates = predicates[:count], predicates[count:]
            clause = self._pop_relative_clause(chunk[-1].final_entity, pending)
            sentences.append(f"{subject} {join_list([p.text for p in chunk])}{clause}")
            subject = head if is_person or clause else "it"
        clauses = [statement.text for statement in statements if not statement.is_predicate]
        return sentences + [", and ".join(clauses[i : i + 2]) for i in range(0, len(clauses), 2)]

    def _pop_relative_clause(self, entity: str, pending: dict[str, list[_Statement]]) -> str:
        statements = pending.get(entity, [])
        if not 0 < len(statements) <= 2 or not all(s.is_predicate for s in statements):
            return ""
        pronoun = "who" if self.sampler.is_person(entity) else "which"
        return f", {pronoun} {join_list([s.text for s in pending.pop(entity)])}"

    def _state_group(self, facts: list[Fact]) -> list[_Statement]:
        """State the facts of one head and relation, as a list where the phrase allows it."""
        head, relation, tail = facts[0]
        phrases = list(relation.phrases)
        if relation.tail_type == BOOLEAN_TYPE and tail not in _TRUE_VALUES:
            phrases = list(relation.negated_phrases)
        elif relation.noun and len(facts) == 1:
            phrases.append(f"the {relation.noun} of {{h}} is {{t}}")
        (phrase,) = self.rng.choices(phrases, [3, *[1] * (len(phrases) - 1)])
        tails = [format_value(fact.tail) for fact in facts]
        if "{h}" not in phrase and re.search(r"(?<! a)(?<! an)(?<! of) \{t\}$", phrase):
            tails = [join_list(tails, "or" if re.search(r"\b(not|no|never) ", phrase) else "and")]
        final_entity = tail if len(facts) == 1 and phrase.endswith("{t}") else ""
        return [
            _Statement(_fill_phrase(phrase, head, text), "{h}" not in phrase, final_entity)
            for text in tails
        ]


def _fill_phrase(phrase: str, head: str, tail: str) -> str:
    for slot, value in (("{h}", head), ("{t}", tail)):
        phrase = re.sub(rf"\ban? (?={re.escape(slot)})", f"{choose_article(value)} ", phrase)
        phrase = phrase.replace(slot, value)
    return phrase

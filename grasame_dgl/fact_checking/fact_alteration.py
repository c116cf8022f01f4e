"""Alter one fact of a composed graph, as a generator that makes a mistake would."""

import re
from dataclasses import replace
from random import Random

from grasame_dgl.data.open_domain.composition import Fact
from grasame_dgl.data.open_domain.domains import BOOLEAN_TYPE, PREPOSITIONS, Domain
from grasame_dgl.data.surface_forms import BOOLEAN_VALUES
from grasame_dgl.fact_checking.verdicts import Verdict

_VAGUE_PHRASES = (
    "is {t}",
    "is a {t}",
    "has {t}",
    "has a {t}",
    "is known as {t}",
    "is part of {t}",
    "is in {t}",
    "is from {t}",
    "is used in {t}",
    "is made by {t}",
    "{t} is a {h}",
    "is located at {t}",
    "is made from {t}",
    "was completed by {t}",
)
_VAGUE_LABEL_PATTERN = re.compile(
    r"type|class|categ|kind|name|alias|part|locat|contain|includ|^has|^is a|instance|status|"
    r"country|city|region|origin|member|occupation|genre|maker|manufactur|used"
)


def alter_fact(
    fact: Fact, facts: list[Fact], domain: Domain, rng: Random
) -> tuple[list[Fact], Verdict]:
    """Return the facts that a text states instead of `fact`, one of `facts`, and its verdict."""
    relation = fact.relation
    other = rng.choice(facts)
    kind = rng.choice(["reverse", "negate", "vague", "vague", "move", "move", "relation", "add"])
    if relation.tail_type == BOOLEAN_TYPE and kind in ("vague", "add"):
        return [_copy_boolean_into_phrase(fact, rng)], "misstated"
    if relation.tail_type == BOOLEAN_TYPE and kind in ("reverse", "negate", "relation"):
        return [fact._replace(tail=BOOLEAN_VALUES[fact.tail.lower()])], "negated"
    if kind == "negate" and relation.negated_phrases:
        negated = replace(relation, label="", phrases=relation.negated_phrases, noun="")
        return [fact._replace(relation=negated)], "negated"
    if kind == "vague" and not _VAGUE_LABEL_PATTERN.search(relation.label):
        phrases = [*_VAGUE_PHRASES, *[f"{{t}} is a {relation.noun}"] * 2 * bool(relation.noun)]
        if relation.label.split()[0].endswith("s") and not relation.noun:
            # A verb that is mistaken for a noun or a participle.
            forms = ("has a {} of {{t}}", "the {} of {{h}} is {{t}}", "is {} by {{t}}")
            phrases += [form.format(relation.label) for form in forms * 2]
        phrase = rng.choice(phrases)
        if not any(p.startswith(phrase) for p in relation.phrases):
            vague = replace(relation, label="", phrases=[phrase], noun="", tail_type="")
            return [fact._replace(relation=vague)], "misstated"
    if kind == "move" and other is not fact:
        head = other.head if other.head != fact.head else other.tail
        if head != fact.tail and head.lower() not in BOOLEAN_VALUES:
            return [fact._replace(head=head)], "misstated"
    if kind in ("relation", "add"):
        candidates = [r for r in domain.relations if r.tail_type == relation.tail_type]
        new_relation = rng.choice(candidates or [relation])
        if kind == "add":
            return [fact, Fact(other.head, new_relation, fact.tail)], "misstated"
        if extract_content_stems(new_relation.label).isdisjoint(
            extract_content_stems(" ".join([relation.label, relation.noun, *relation.phrases]))
        ):
            return [fact._replace(relation=new_relation)], "misstated"
    if relation.tail_type == BOOLEAN_TYPE:
        return [] if len(facts) > 1 else [fact], "missing"
    if relation.noun and not relation.symmetric and rng.random() < 0.6:
        phrase = f"is {rng.choice(['a', 'the'])} {relation.noun} of {{t}}"
        inverse = replace(relation, label="", phrases=[phrase], noun="")
        return [fact._replace(relation=inverse)], "reversed"
    return [Fact(fact.tail, relation, fact.head)], "reversed"


def rephrase_with_noun(fact: Fact, rng: Random) -> Fact:
    """Return the fact with a correct but unidiomatic phrase that is built from its noun."""
    if not (noun := fact.relation.noun) or fact.relation.tail_type == BOOLEAN_TYPE:
        return fact
    phrases = [
        f"has a {noun} of {{t}}",
        f"has the {noun} {{t}}",
        f"has {{t}} as its {noun}",
        f"{{h}}'s {noun} is {{t}}",
        f"{{t}} is the {noun} of {{h}}",
        f"{{t}} is a {noun} for {{h}}",
    ]
    return fact._replace(relation=replace(fact.relation, phrases=[rng.choice(phrases)], noun=""))


def _copy_boolean_into_phrase(fact: Fact, rng: Random) -> Fact:
    """Return the fact with its boolean copied into the text as if it were a name."""
    phrase, word = fact.relation.phrases[0], fact.relation.label.split()[-1]
    phrases = [f"{phrase} and is {{t}}", f"{phrase} {{t}}", f"has a {{t}} {word}", "is {t}"]
    altered = replace(fact.relation, label="", phrases=[rng.choice(phrases)], tail_type="", noun="")
    return fact._replace(relation=altered)


def extract_content_stems(label: str) -> set[str]:
    """Return the four-letter stems of the words of `label` that are not function words."""
    words = set(re.findall(r"[a-z]{3,}", label)) - PREPOSITIONS - {"has", "was", "the"}
    return {word[:4] for word in words}

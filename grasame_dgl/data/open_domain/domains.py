"""Load the corpus files: per domain, typed values, relations with phrases, and written graphs."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from grasame_dgl.data.example import Example

DOMAIN_DIRECTORY = Path(__file__).with_name("domains")
BOOLEAN_TYPE = "boolean"

PREPOSITIONS = frozenset("about as at by for from in into of on to with".split())


@dataclass(frozen=True)
class Relation:
    """A relation label and the ways to state it.

    Attributes:
        phrases: Predicates that follow the head and contain `{t}`, or clauses with `{h}` and
            `{t}`. A boolean relation's phrases have no `{t}`, and state the value true.
        negated_phrases: The same for the negated relation, or for the value false.
        noun: N such that "the N of {h} is {t}" states the relation, or an empty string.
    """

    label: str
    head_type: str
    tail_type: str
    phrases: Sequence[str]
    negated_phrases: Sequence[str] = ()
    noun: str = ""
    symmetric: bool = False

    def iterate_variants(self) -> Iterator["Relation"]:
        """Yield relations with other labels that follow from this one's noun and phrases."""
        if self.tail_type == BOOLEAN_TYPE:
            return
        if self.noun and PREPOSITIONS.isdisjoint(self.noun.split()):
            yield replace(self, label=f"has {self.noun}")
            inverse_phrase = f"is the {self.noun} of {{t}}"
            for label in (f"{self.noun} of", f"is {self.noun} of"):
                yield Relation(
                    label,
                    self.tail_type,
                    self.head_type,
                    [inverse_phrase],
                    symmetric=self.symmetric,
                )
        for phrase in (*self.phrases[1:], *self.negated_phrases):
            label = phrase.removesuffix(" {t}").removesuffix(" a").removesuffix(" the")
            if "{" not in label and label not in ("is", "was") and len(label.split()) <= 4:
                for form in dict.fromkeys([label, label.removeprefix("is ").removeprefix("was ")]):
                    yield replace(self, label=form, phrases=[phrase], negated_phrases=(), noun="")


@dataclass(frozen=True)
class Domain:
    """The content of one corpus file."""

    name: str
    values_by_type: Mapping[str, Sequence[str]]
    relations: Sequence[Relation]
    examples: Sequence[Example]


@cache
def load_domains() -> tuple[Domain, ...]:
    """Return every domain of the corpus, in the order of their names."""
    return tuple(map(_read_domain, sorted(DOMAIN_DIRECTORY.glob("*.json"))))


def _read_domain(path: Path) -> Domain:
    content = json.loads(path.read_bytes())
    examples = [
        Example(tuple(map(tuple, graph["triples"])), tuple(graph["references"]), None, path.stem)
        for graph in content["graphs"]
    ]
    relations = [Relation(**fields) for fields in content["relations"]]
    return Domain(path.stem, content["types"], relations, examples)

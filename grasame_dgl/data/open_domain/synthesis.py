"""The corpus's splits, and the seeded generator of training examples."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

from grasame_dgl.data.example import Example
from grasame_dgl.data.open_domain.composition import GraphComposer, TextComposer
from grasame_dgl.data.open_domain.domains import load_domains
from grasame_dgl.data.open_domain.labels import LabelSwapper, restyle_labels
from grasame_dgl.data.open_domain.substitution import substitute_values
from grasame_dgl.data.open_domain.values import ValueSampler

CORPUS_NAME = "open-domain"
"""The name under which `open_corpus` opens the written graphs."""

_DEV_INTERVAL = 25
_SHUFFLE_PROBABILITY = 0.1
_LABEL_SWAP_PROBABILITY = 0.6


def read_written_examples(split: str) -> list[Example]:
    """Return the written graphs of `split`: every 25th is "dev", and the rest are "train"."""
    examples = [example for domain in load_domains() for example in domain.examples]
    return [e for i, e in enumerate(examples) if (i % _DEV_INTERVAL == 0) == (split == "dev")]


class Synthesizer:
    """Makes new graph-text pairs from the corpus. Its output is a function of `rng` alone.

    Args:
        rng: The source of randomness.
        extra_examples: Further examples whose relation labels join those of the corpus.
    """

    def __init__(self, rng: Random, extra_examples: Sequence[Example] = ()) -> None:
        self.rng = rng
        self.domains = load_domains()
        self.sampler = ValueSampler(self.domains, rng)
        self.graph_composer = GraphComposer(self.sampler, rng)
        self.text_composer = TextComposer(self.sampler, rng)
        self._swapper = LabelSwapper([*read_written_examples("train"), *extra_examples])

    def compose_example(self) -> Example:
        """Return a random graph of one domain, with a text composed from its phrases."""
        domain = self.rng.choice(self.domains)
        facts = self.graph_composer.sample_facts(domain)
        triples = tuple(fact.to_triple() for fact in facts)
        example = Example(triples, (self.text_composer.compose_text(facts),), None, domain.name)
        return restyle_labels(example, self.rng)

    def augment_example(self, example: Example) -> Example:
        """Return `example` with one of its references, other values, and at times other labels."""
        rng = self.rng
        example = replace(example, references=(rng.choice(example.references),))
        if rng.random() < _LABEL_SWAP_PROBABILITY:
            example = self._swapper.swap_labels(example, rng)
        example = substitute_values(example, self.sampler, rng)
        if rng.random() < _SHUFFLE_PROBABILITY:
            triples = rng.sample(example.triples, len(example.triples))
            example = replace(example, triples=tuple(triples))
        return example

"""Weighted mixtures of datasets, described by a YAML file."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from random import Random

from pydantic import Field

from grasame_dgl.data.corpus import Corpus, subsample_examples
from grasame_dgl.data.example import Example
from grasame_dgl.data.normalization import normalize_entity, normalize_relation
from grasame_dgl.data.open_domain.synthesis import Synthesizer
from grasame_dgl.errors import GrasameError
from grasame_dgl.utils.config import StrictSettings, read_config, validate_settings

COMPOSED_NAME = "open-domain-composed"
"""The dataset of a mixture whose graphs and texts are composed from the corpus's phrases."""

_MAX_GRAPHS = 10_000_000
_NAME_OR_NUMBER_PATTERN = re.compile(r"(?<=[^.] )[A-Z]\w+|\d+")


class MixtureComponent(StrictSettings):
    """One dataset of a mixture."""

    data: str
    """A dataset's name, or a path relative to the mixture file."""
    weight: float = Field(gt=0)
    """Its relative share of the training graphs."""
    augment: float = Field(0.0, ge=0, le=1)
    """The probability that a drawn graph gets other entities, values and labels."""
    faithful_only: bool = False
    """Use only sentences with every head and tail verbatim, and with no other name or number."""
    dev_graphs: int | None = Field(None, ge=0)
    """The most graphs that its dev split adds to the mixture's. By default, all."""


class Mixture(StrictSettings):
    """The content of a mixture file."""

    datasets: list[MixtureComponent] = Field(min_length=1)
    """The datasets, each with the keys below."""
    graphs: int = Field(ge=1, le=_MAX_GRAPHS)
    """The number of training graphs. A dataset repeats once all its graphs have been drawn."""
    seed: int = 0
    """Seeds the sampling and the augmentation."""
    exclude_relations_of: list[str] = Field(default_factory=list)
    """Files of graphs whose relations are kept out of the training graphs."""


def open_mixture(path: Path, open_dataset: Callable[[str], Corpus[Example]]) -> Corpus[Example]:
    """Open the mixture file at `path`. Its dev graphs are never augmented.

    Args:
        path: The YAML file.
        open_dataset: Opens one dataset by path or name.

    Raises:
        GrasameError: The file is invalid, or one of its datasets cannot be opened.
    """
    mixture = validate_settings(Mixture, read_config(path))

    @cache
    def open_component(data: str) -> Corpus[Example]:
        local_path = path.parent / Path(data).expanduser()
        if local_path.suffix.lower() in (".yaml", ".yml"):
            raise GrasameError(f"{path}: a mixture cannot contain the mixture '{data}'.")
        return open_dataset(str(local_path) if local_path.exists() else data)

    corpora = {c.data: open_component(c.data) for c in mixture.datasets if c.data != COMPOSED_NAME}
    splits = {"train": partial(_sample_train_examples, mixture, open_component)}
    with_dev = [
        c for c in mixture.datasets if c.data in corpora and "dev" in corpora[c.data].splits
    ]

    def read_dev_examples() -> Iterator[Example]:
        for component in with_dev:
            examples = corpora[component.data].read("dev")
            yield from subsample_examples(examples, component.dev_graphs)

    names = ", ".join(
        corpora[c.data].name if c.data in corpora else c.data for c in mixture.datasets
    )
    dev_split = {"dev": read_dev_examples} if any(c.dev_graphs != 0 for c in with_dev) else {}
    return Corpus(f"mixture of {names}", {**splits, **dev_split}, str(path.resolve()))


def _sample_train_examples(
    mixture: Mixture, open_component: Callable[[str], Corpus[Example]]
) -> Iterator[Example]:
    excluded_relations = {
        _get_relation_key(relation)
        for data in mixture.exclude_relations_of
        for example in open_component(data).stream()
        for _, relation, _ in example.triples
    }

    def is_allowed(example: Example) -> bool:
        return excluded_relations.isdisjoint(_get_relation_key(t[1]) for t in example.triples)

    pools = {}
    for component in mixture.datasets:
        if component.data != COMPOSED_NAME:
            examples = open_component(component.data).read_train_split()
            if component.faithful_only:
                examples = list(map(_keep_faithful_references, examples))
            pools[component] = [e for e in examples if e.references and is_allowed(e)]
            if not pools[component]:
                raise GrasameError(f"'{component.data}' adds no graph with a text to the mixture.")

    rng = Random(mixture.seed)
    synthesizer = Synthesizer(rng, [e for c, pool in pools.items() if c.augment for e in pool])
    draws = {component: _cycle_shuffled(pool, rng) for component, pool in pools.items()}
    weights = [component.weight for component in mixture.datasets]
    for component in rng.choices(mixture.datasets, weights, k=mixture.graphs):
        while True:
            is_composed = component not in draws
            example = synthesizer.compose_example() if is_composed else next(draws[component])
            if rng.random() < component.augment:
                example = synthesizer.augment_example(example)
            if is_allowed(example):
                yield example
                break


def _cycle_shuffled(examples: list[Example], rng: Random) -> Iterator[Example]:
    while True:
        yield from rng.sample(examples, len(examples))


def _keep_faithful_references(example: Example) -> Example:
    values = {normalize_entity(value) for triple in example.triples for value in triple[::2]}
    graph_text = " ".join(map(" ".join, example.triples)).lower()
    references = [
        text
        for text in example.references
        if text.endswith(".")
        and all(value in text or value[0].upper() + value[1:] in text for value in values)
        and all(word.lower() in graph_text for word in _NAME_OR_NUMBER_PATTERN.findall(text))
    ]
    return Example(example.triples, tuple(references), example.id, example.category)


def _get_relation_key(relation: str) -> str:
    return normalize_relation(relation).lower().replace(" ", "")

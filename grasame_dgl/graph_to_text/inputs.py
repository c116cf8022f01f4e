"""Selects the examples that a graph-to-text run trains and validates on. Needs no torch."""

from typing import NamedTuple

from grasame_dgl.data.corpus import Corpus, read_train_and_dev, subsample_examples
from grasame_dgl.data.example import Example
from grasame_dgl.graph_to_text.settings import GraphToTextSettings
from grasame_dgl.storage.manifest import compute_fingerprint
from grasame_dgl.training.job import TrainingInputs


class ExampleSplits(NamedTuple):
    """The examples that a run trains and validates on."""

    train: list[Example]
    dev: list[Example]


type GraphToTextInputs = TrainingInputs[GraphToTextSettings, ExampleSplits]


def select_inputs(settings: GraphToTextSettings, corpus: Corpus[Example]) -> GraphToTextInputs:
    """Read, subsample and fingerprint the train and dev splits of `corpus`.

    Raises:
        GrasameError: The corpus is invalid, or has too few graphs with references.
    """
    train_examples, dev_examples = read_train_and_dev(corpus, settings.seed)
    splits = ExampleSplits(
        subsample_examples(train_examples, settings.max_train_graphs),
        subsample_examples(dev_examples, settings.max_dev_graphs),
    )
    fingerprint = compute_fingerprint(
        *([(example.triples, example.references) for example in split] for split in splits)
    )
    return TrainingInputs(settings, splits, corpus.name, corpus.source, fingerprint)

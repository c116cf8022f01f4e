"""Keep a general model general while it is fine-tuned, and measure what it loses."""

import math
from random import Random
from typing import NamedTuple

from grasame_dgl.data.corpus import subsample_examples
from grasame_dgl.data.example import Example
from grasame_dgl.data.open_domain.synthesis import Synthesizer, read_written_examples
from grasame_dgl.fact_checking.exact import run_exact_checks
from grasame_dgl.generation.generator import InputLimits, TextGenerator
from grasame_dgl.graph_to_text.settings import GraphToTextSettings
from grasame_dgl.model.grasame import Grasame
from grasame_dgl.model.settings import DecodingSettings
from grasame_dgl.scoring.scorer import compute_corpus_bleu

_MIN_PAIR_COUNT = 500
"""A smaller dataset is trained for more epochs, so it gets the replay of this many pairs."""
_GENERAL_GRAPH_COUNT = 96
_TOLERANCE = 3.0


class GeneralScores(NamedTuple):
    """Scores of plain greedy decoding on corpus graphs that no run trains on."""

    bleu: float
    exact_pass_rate: float
    """The percentage of texts that pass the exact checks."""

    def is_worse_than(self, other: "GeneralScores") -> bool:
        """Return whether either score is lower by more than the noise of the small sample."""
        return any(a < b - _TOLERANCE for a, b in zip(self, other, strict=True))

    def __str__(self) -> str:
        return f"BLEU {self.bleu:.1f} with {self.exact_pass_rate:.0f}% passing the exact checks"


def sample_replay_examples(examples: list[Example], settings: GraphToTextSettings) -> list[Example]:
    """Return the corpus graphs to train on beside `examples`, as a function of the seed."""
    pair_count = sum(len(example.references) for example in examples)
    count = math.ceil(settings.replay * max(pair_count, _MIN_PAIR_COUNT))
    rng = Random(settings.seed)
    synthesizer = Synthesizer(rng)
    written = read_written_examples("train")
    return [synthesizer.augment_example(example) for example in rng.choices(written, k=count)]


def score_general_graphs(model: Grasame, limits: InputLimits) -> GeneralScores:
    """Score `model` on a fixed sample of the corpus's dev split."""
    examples = subsample_examples(read_written_examples("dev"), _GENERAL_GRAPH_COUNT)
    decoding = DecodingSettings(beams=1, faithful=False, max_target_tokens=128)
    graphs = [example.triples for example in examples]
    texts = [d.text for d in TextGenerator(model, decoding, limits).describe_graphs(graphs)]
    pass_count = sum(result.is_passed for result in map(run_exact_checks, graphs, texts))
    bleu = compute_corpus_bleu(texts, [example.references for example in examples])
    return GeneralScores(bleu, 100 * pass_count / len(texts))

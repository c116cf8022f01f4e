"""Measures entity coverage on graphs that are much larger than the training graphs.

Usage: python -m grasame_dgl.benchmarks.large_graphs [RUN]
"""

import random
import sys
from collections.abc import Iterator, Sequence

from anyascii import anyascii

from grasame_dgl.data.example import Example, Triple
from grasame_dgl.data.normalization import normalize_entity
from grasame_dgl.data.sources import open_corpus
from grasame_dgl.fact_checking.lexical import LexicalFactChecker
from grasame_dgl.graph_to_text.pipeline import GraphToText

_GRAPH_COUNT = 30
_MIN_TRIPLES, _MAX_TRIPLES = 30, 50


def sample_large_graphs(examples: Sequence[Example], seed: int) -> Iterator[list[Triple]]:
    """Yield graphs that each merge `examples` of one category, so that they share entities."""
    rng = random.Random(seed)
    for _ in range(_GRAPH_COUNT):
        category = rng.choice(examples).category
        triple_count = rng.randint(_MIN_TRIPLES, _MAX_TRIPLES)
        shuffled = rng.sample(examples, len(examples))
        shuffled.sort(key=lambda example: example.category != category)
        triples = dict.fromkeys(triple for example in shuffled for triple in example.triples)
        yield list(triples)[:triple_count]


def format_tail_coverage(graphs: Sequence[Sequence[Triple]], texts: Sequence[str]) -> str:
    """Report the percentage of tails that `texts` mention, by the fact checker and verbatim.

    Decoding optimizes the fact checker's measure, so the verbatim one is an independent check.
    """
    matched_count = verbatim_count = 0
    checks = LexicalFactChecker().check_triples(graphs, texts)
    for triples, text, check in zip(graphs, texts, checks, strict=True):
        tails = [normalize_entity(tail) for _, _, tail in triples]
        matched_count += sum(tail not in check.missing_entities for tail in tails)
        verbatim_count += sum(anyascii(tail).lower() in anyascii(text).lower() for tail in tails)
    tail_count = sum(map(len, graphs))
    return (
        f"{tail_count} tails: {matched_count / tail_count:.1%} matched, "
        f"{verbatim_count / tail_count:.1%} verbatim"
    )


def main() -> None:
    """Print the unverified tail coverage of the run in `sys.argv`, by default `built-in`."""
    graphs = list(sample_large_graphs(open_corpus("webnlg2020").read("test"), seed=123))
    texts = GraphToText.load(*sys.argv[1:2], verify=False).generate(graphs)
    sys.stdout.write(format_tail_coverage(graphs, texts) + "\n")


if __name__ == "__main__":
    main()

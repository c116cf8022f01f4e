"""Scores one system's texts under a protocol: overall, on subsets and on bootstrap resamples."""

from collections.abc import Sequence
from functools import cache
from itertools import chain, islice
from typing import Self

import numpy as np
from numpy.typing import NDArray

from grasame_dgl.errors import GrasameError
from grasame_dgl.scoring.bootstrap import (
    PairedTest,
    compute_interval,
    iter_resample_weights,
    run_paired_test,
)
from grasame_dgl.scoring.java import MetricUnavailableError
from grasame_dgl.scoring.metrics import References, Statistics
from grasame_dgl.scoring.protocols import DEFAULT_PROTOCOL, METRIC_LABELS, get_metric_specs
from grasame_dgl.scoring.tokenizers import Tokenizer


class CorpusScorer:
    """Computes per-text statistics once, and derives every score from them.

    Args:
        hypotheses: The system's texts.
        references: The references of each hypothesis. Blank ones are ignored.
        protocol: A key of `PROTOCOLS`.
        metrics: Names of the metrics to compute; by default, all.

    Attributes:
        text_count: Number of hypotheses.
        unavailable: For each requested metric that cannot be computed, the reason.

    Raises:
        GrasameError: The lengths differ, a hypothesis has no reference, or a name is unknown.
    """

    def __init__(
        self,
        hypotheses: Sequence[str],
        references: References,
        protocol: str = DEFAULT_PROTOCOL,
        metrics: Sequence[str] | None = None,
    ) -> None:
        if len(hypotheses) != len(references):
            raise GrasameError(f"There are {len(hypotheses)} texts for {len(references)} graphs.")
        if any(isinstance(texts, str) for texts in references):
            raise GrasameError("Pass a list of references for each text, even if it has only one.")
        references = [[text for text in texts if text and text.strip()] for texts in references]
        if not references or not all(references):
            raise GrasameError("Every text requires at least one reference to be scored against.")
        self.text_count = len(hypotheses)
        self.unavailable: dict[str, str] = {}
        self._specs = get_metric_specs(protocol, metrics)
        self._statistics: dict[str, Statistics] = {}

        @cache
        def tokenize_corpus(tokenizer: Tokenizer) -> tuple[list[str], list[list[str]]]:
            # One call for all texts, because a tokenizer may start a Java process.
            outputs = iter(tokenizer([*hypotheses, *chain.from_iterable(references)]))
            return (
                list(islice(outputs, len(hypotheses))),
                [list(islice(outputs, len(texts))) for texts in references],
            )

        for name, spec in self._specs.items():
            try:
                tokenized_hypotheses, tokenized_references = tokenize_corpus(spec.tokenizer)
                self._statistics[name] = spec.metric.compute_statistics(
                    tokenized_hypotheses,
                    [texts[: spec.max_references] for texts in tokenized_references],
                )
            except MetricUnavailableError as error:
                self.unavailable[name] = str(error)

    def compute_scores(self, indices: Sequence[int] | None = None) -> dict[str, float | None]:
        """Score the texts at `indices`; by default, all texts.

        Returns:
            A score for every known metric; None if it is unavailable or was not requested.
        """
        scores: dict[str, float | None] = dict.fromkeys(METRIC_LABELS)
        for name in self._statistics:
            totals = self._select_statistics(name, indices).sum(0)
            scores[name] = self._specs[name].metric.compute_score(totals)
        return scores

    def compute_intervals(self, indices: Sequence[int] | None = None) -> dict[str, list[float]]:
        """Return each computed metric's 95% interval on the texts at `indices`; by default, all."""
        return {
            name: compute_interval(self._score_resamples(name, indices))
            for name in self._statistics
        }

    def compare_with(self, baseline: Self) -> dict[str, PairedTest]:
        """Run a paired bootstrap test for each metric that both scorers have computed.

        Args:
            baseline: Another system's scorer on the same graphs. Its scores are subtracted.
        """
        scores, baseline_scores = self.compute_scores(), baseline.compute_scores()
        return {
            name: run_paired_test(
                (scores[name] or 0.0) - (baseline_scores[name] or 0.0),
                self._score_resamples(name) - baseline._score_resamples(name),
            )
            for name in self._statistics
            if name in baseline._statistics
        }

    def _score_resamples(
        self, name: str, indices: Sequence[int] | None = None
    ) -> NDArray[np.float64]:
        statistics, metric = self._select_statistics(name, indices), self._specs[name].metric
        return np.array(
            [
                metric.compute_score(weights @ statistics)
                for weights in iter_resample_weights(len(statistics))
            ]
        )

    def _select_statistics(self, name: str, indices: Sequence[int] | None) -> Statistics:
        return self._statistics[name] if indices is None else self._statistics[name][list(indices)]


def compute_corpus_bleu(hypotheses: Sequence[str], references: References) -> float:
    """Return BLEU under the default protocol, which needs no Java. See `CorpusScorer`."""
    return CorpusScorer(hypotheses, references, metrics=["bleu"]).compute_scores()["bleu"] or 0.0

"""Metrics as additive per-text statistics, so that any subset or resample is scored by a sum."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics import BLEU, CHRF

from grasame_dgl.scoring.java import MetricUnavailableError, run_java
from grasame_dgl.scoring.subsequence import SubsequenceMatcher

type Statistics = NDArray[np.float64]
type References = Sequence[Sequence[str]]


class Metric(Protocol):
    """A corpus-level metric that is a function of summed per-text statistics."""

    def compute_statistics(self, hypotheses: Sequence[str], references: References) -> Statistics:
        """Return the statistics, shape (text_count, statistic_count).

        Args:
            hypotheses: The texts to score.
            references: One or more references for each hypothesis.
        """

    def compute_score(self, totals: Statistics) -> float:
        """Return the score, from 0 to 100, for summed statistics of shape (statistic_count,)."""


@dataclass(frozen=True)
class SacrebleuMetric:
    """Adapts a sacrebleu metric through the private methods that its significance tests use."""

    metric: BLEU | CHRF

    def compute_statistics(self, hypotheses: Sequence[str], references: References) -> Statistics:
        # sacrebleu takes one stream for each reference index, with None for an absent reference.
        streams = list(zip_longest(*references))
        return np.array(self.metric._extract_corpus_statistics(hypotheses, streams), dtype=float)

    def compute_score(self, totals: Statistics) -> float:
        return min(100.0, float(self.metric._compute_score_from_stats(totals.tolist()).score))


class Mean:
    """Base class of a metric that is the mean of per-text scores. Subclasses define `of_one`."""

    def compute_statistics(self, hypotheses: Sequence[str], references: References) -> Statistics:
        return np.array(
            [(self.of_one(*pair), 1.0) for pair in zip(hypotheses, references, strict=True)]
        )

    def compute_score(self, totals: Statistics) -> float:
        return float(totals[0] / totals[1])

    def of_one(self, hypothesis: str, references: Sequence[str]) -> float:
        """Return the score of `hypothesis` against its `references`, from 0 to 100."""
        raise NotImplementedError


class MeanChrf(Mean):
    """The mean of sentence-level chrF++."""

    def of_one(self, hypothesis: str, references: Sequence[str]) -> float:
        return float(CHRF_PLUS_PLUS.metric.sentence_score(hypothesis, references).score)


class RougeL(Mean):
    """ROUGE-L as in the COCO caption scorer."""

    _BETA = 1.2

    def of_one(self, hypothesis: str, references: Sequence[str]) -> float:
        tokens = hypothesis.split(" ")
        matcher = SubsequenceMatcher(tokens)
        precision = recall = 0.0
        for reference_tokens in (reference.split(" ") for reference in references):
            length = matcher.compute_lcs_length(reference_tokens)
            precision = max(precision, length / len(tokens))
            recall = max(recall, length / len(reference_tokens))
        if not hypothesis or not precision:
            return 0.0
        return 100 * (1 + self._BETA**2) * precision * recall / (recall + self._BETA**2 * precision)


class Meteor:
    """METEOR 1.5. The Java program aligns and counts; `compute_score` is its system-level formula.

    The statistics are the lengths (2 columns), function word counts (2), matches of content and
    function words in each of 4 stages (16), the chunk count (1) and matched word counts (2). Each
    pair of columns is for the hypothesis and the reference.
    """

    # The English parameters of METEOR's default task.
    _ALPHA, _BETA, _GAMMA, _DELTA = 0.85, 0.2, 0.6, 0.75
    # Weights of exact, stem, synonym and paraphrase matches.
    _STAGE_WEIGHTS = np.array([1.0, 0.6, 0.8, 0.6])
    # The aligner's time and memory grow with the product of the two lengths.
    _MAX_WORD_PAIRS = 2000**2

    def compute_statistics(self, hypotheses: Sequence[str], references: References) -> Statistics:
        for hypothesis, texts in zip(hypotheses, references, strict=True):
            lengths = len(hypothesis.split()), max(len(text.split()) for text in texts)
            if lengths[0] * lengths[1] > self._MAX_WORD_PAIRS:
                raise MetricUnavailableError(
                    f"a text of {lengths[0]:,} words and its reference of {lengths[1]:,} exceed "
                    f"METEOR's limit of {self._MAX_WORD_PAIRS:,} word pairs"
                )
        requests = [
            " ||| ".join(["SCORE", *(text.replace("|||", "") for text in (*texts, hypothesis))])
            for hypothesis, texts in zip(hypotheses, references, strict=True)
        ]
        arguments = ["Meteor", "-", "-", "-stdio", "-l", "en", "-norm"]
        counts = np.loadtxt(run_java("meteor/meteor-1.5.jar", arguments, requests), ndmin=2)
        # A text that matches completely in one chunk has no fragmentation penalty.
        counts[(counts[:, :2] == counts[:, -2:]).all(1) & (counts[:, -3] == 1), -3] = 0
        return counts

    def compute_score(self, totals: Statistics) -> float:
        lengths, function_word_counts = totals[:2], totals[2:4]
        chunk_count, match_counts = totals[-3], totals[-2:]
        if not match_counts.all():
            return 0.0
        weighted_matches = self._STAGE_WEIGHTS @ totals[4:-3].reshape(4, 4)
        content_matches, function_matches = weighted_matches.reshape(2, 2)
        precision, recall = (
            self._DELTA * content_matches + (1 - self._DELTA) * function_matches
        ) / (
            self._DELTA * (lengths - function_word_counts)
            + (1 - self._DELTA) * function_word_counts
        )
        f_mean = precision * recall / (self._ALPHA * precision + (1 - self._ALPHA) * recall)
        penalty = self._GAMMA * (chunk_count / match_counts.mean()) ** self._BETA
        return float(100 * f_mean * (1 - penalty))


BLEU_13A = SacrebleuMetric(BLEU(tokenize="13a", smooth_method="none", force=True))
BLEU_PRETOKENIZED = SacrebleuMetric(BLEU(tokenize="none", smooth_method="none", force=True))
CHRF_PLUS_PLUS = SacrebleuMetric(CHRF(word_order=2, eps_smoothing=True))

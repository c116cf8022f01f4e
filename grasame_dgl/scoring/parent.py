"""PARENT (Dhingra et al. 2019), with word-overlap entailment, n-grams up to 4, and λ = 0.5."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from grasame_dgl.data.example import Example
from grasame_dgl.data.normalization import normalize_entity
from grasame_dgl.scoring.subsequence import SubsequenceMatcher
from grasame_dgl.scoring.tokenizers import tokenize_at_symbols

type _Ngram = tuple[str, ...]

_NGRAM_ORDERS = range(1, 5)
_SMOOTHING = 1e-5


class ParentScore(NamedTuple):
    """PARENT's scores, each from 0 to 1."""

    f_score: float
    precision: float
    recall: float


def compute_parent(hypothesis: str, example: Example) -> ParentScore:
    """Score `hypothesis` against the graph and the best-scoring reference of `example`."""
    table_records = _tokenize_texts(
        [f"{normalize_entity(head)} {normalize_entity(tail)}" for head, _, tail in example.triples]
    )
    table_tokens = {token for record in table_records for token in record}
    tokens, *references = _tokenize_texts([hypothesis, *example.references])
    matcher = SubsequenceMatcher(tokens)
    table_recall = sum(
        matcher.compute_lcs_length(record) / len(record) for record in table_records
    ) / len(table_records)
    hypothesis_ngrams = [_count_ngrams(tokens, order) for order in _NGRAM_ORDERS]
    entailments = [
        {ngram: _compute_entailment(ngram, table_tokens) for ngram in ngrams}
        for ngrams in hypothesis_ngrams
    ]

    def score_reference(reference_tokens: list[str]) -> ParentScore:
        reference_ngrams = [_count_ngrams(reference_tokens, order) for order in _NGRAM_ORDERS]
        precision = _compute_geometric_mean(
            list(map(_compute_precision, hypothesis_ngrams, reference_ngrams, entailments))
        )
        reference_recall = _compute_geometric_mean(
            [
                _compute_recall(*pair, table_tokens)
                for pair in zip(hypothesis_ngrams, reference_ngrams, strict=True)
            ]
        )
        recall = math.sqrt((reference_recall or _SMOOTHING) * (table_recall or _SMOOTHING))
        return ParentScore(2 * precision * recall / (precision + recall), precision, recall)

    return max(map(score_reference, references))


def _compute_precision(
    hypothesis: Counter[_Ngram], reference: Counter[_Ngram], entailments: dict[_Ngram, float]
) -> float:
    """An n-gram counts fully if the reference has it, and otherwise by its entailment."""
    correct_weight = 0.0
    for ngram, count in hypothesis.items():
        match_count = min(count, reference.get(ngram, 0))
        correct_weight += match_count + (count - match_count) * entailments[ngram]
    return correct_weight / hypothesis.total() if hypothesis else 0.0


def _compute_recall(
    hypothesis: Counter[_Ngram], reference: Counter[_Ngram], table_tokens: set[str]
) -> float:
    """Each n-gram of the reference is weighted by its entailment."""
    matched_weight = total_weight = 0.0
    for ngram, count in reference.items():
        entailment = _compute_entailment(ngram, table_tokens)
        matched_weight += min(count, hypothesis.get(ngram, 0)) * entailment
        total_weight += count * entailment
    return matched_weight / total_weight if total_weight else 1.0


def _compute_entailment(ngram: _Ngram, table_tokens: set[str]) -> float:
    """Return the fraction of the n-gram's tokens that occur in the graph."""
    return sum(map(table_tokens.__contains__, ngram)) / len(ngram)


def _compute_geometric_mean(scores_by_order: list[float]) -> float:
    """Zero scores are smoothed, except that of unigrams."""
    unigram_score, *other_scores = scores_by_order
    product = math.prod([unigram_score, *(score or _SMOOTHING for score in other_scores)])
    return product ** (1 / len(scores_by_order))


def _tokenize_texts(texts: Sequence[str]) -> list[list[str]]:
    return [text.split() for text in tokenize_at_symbols(texts)]


def _count_ngrams(tokens: list[str], order: int) -> Counter[_Ngram]:
    return Counter(zip(*(tokens[start:] for start in range(order)), strict=False))

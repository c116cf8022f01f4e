"""Stratified sampling of the vocabulary, to estimate the softmax normalizer during training."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

_STRATA = ((2048, 1), (6144, 4), (None, 32))
"""The end of each stratum, as a frequency rank, and its sampling stride."""


class SoftmaxSample(NamedTuple):
    """A weighted subset of the vocabulary.

    Attributes:
        token_ids: Shape (sample_size,).
        log_weights: The log inverse sampling probability of each token, shape (sample_size,).
    """

    token_ids: Tensor
    log_weights: Tensor


class SoftmaxSampler:
    """Samples about an eighth of T5's vocabulary, favoring frequent tokens.

    Args:
        target_ids: The token ids of all training references, shape (token_count,).
        vocabulary_size: The number of rows of the output weight.
    """

    def __init__(self, target_ids: Tensor, vocabulary_size: int) -> None:
        # T5's ids are ordered by frequency, so a stable sort also ranks the unseen tokens.
        counts = torch.bincount(target_ids, minlength=vocabulary_size)
        self._ranked_ids = counts.argsort(descending=True, stable=True)

    def sample_tokens(self, required_ids: Tensor, offset: int) -> SoftmaxSample:
        """Return a sample whose normalizer, averaged over 32 consecutive offsets, is exact.

        Args:
            required_ids: Tokens to include with weight 1.
            offset: Selects the tokens of each stratum, modulo its stride.
        """
        log_weights = torch.full((len(self._ranked_ids),), -torch.inf)
        start: int | None = 0
        for end, stride in _STRATA:
            log_weights[self._ranked_ids[start:end][offset % stride :: stride]] = math.log(stride)
            start = end
        log_weights[required_ids] = 0
        token_ids = log_weights.isfinite().nonzero()[:, 0]
        return SoftmaxSample(token_ids, log_weights[token_ids])

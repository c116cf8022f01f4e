"""An output head restricted to a subset of the vocabulary. It can change a generated text."""

from collections.abc import Collection

import torch
from torch import Tensor

from grasame_dgl.runtime.matmul import LinearFunction, Prepacker, apply_linear

_FREQUENT_TOKEN_COUNT = 2000
"""T5's ids are ordered by frequency, so the lowest ids are the most frequent tokens."""


class ShortlistHead:
    """Computes logits for the training targets, the most frequent tokens and the source tokens.

    Args:
        output_weight: Shape (vocabulary_size, hidden_size).
        target_ids: The token ids of the training references.
        prepack: Converts the selected rows of `output_weight` for inference.
    """

    def __init__(
        self, output_weight: Tensor, target_ids: Collection[int], prepack: Prepacker
    ) -> None:
        self._output_weight = output_weight
        token_ids = {*target_ids, *range(min(_FREQUENT_TOKEN_COUNT, len(output_weight)))}
        self._token_ids = torch.tensor(sorted(token_ids), device=output_weight.device)
        self._linear = prepack(output_weight[self._token_ids])

    def build_for_sources(self, source_ids: Tensor) -> tuple[LinearFunction, Tensor]:
        """Return a head that also covers `source_ids`, and the token id of each of its logits."""
        extra_ids = source_ids[~torch.isin(source_ids, self._token_ids)].unique()
        if not len(extra_ids):
            return self._linear, self._token_ids
        extra_weight = self._output_weight[extra_ids]

        def compute_logits(states: Tensor) -> Tensor:
            return torch.cat([self._linear(states), apply_linear(states, extra_weight)], -1)

        return compute_logits, torch.cat([self._token_ids, extra_ids])

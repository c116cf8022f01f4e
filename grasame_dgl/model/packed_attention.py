"""Block-diagonal attention over packed rows, registered with transformers' attention interface.

T5 forwards its `position_bias` argument to the attention function unchanged. A `BlockBias` in that
argument holds one masked bias per block, so no attention is computed between blocks.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import AttentionMaskInterface, sdpa_mask

PACKED_ATTENTION = "packed"
MASK_VALUE = -1e30
"""The additive bias of a masked key."""


class BlockBias(NamedTuple):
    """The attention bias and mask of packed rows.

    Attributes:
        biases: One tensor per block, shape (row_count, head_count or 1, query_count, key_count).
    """

    biases: list[Tensor]


def _split_blocks(states: Tensor, block_lengths: Sequence[int]) -> list[Tensor]:
    # Splitting in the memory layout of the projections avoids a transposing copy of the gradient.
    blocks = states.transpose(1, 2).split(list(block_lengths), 1)
    return [block.transpose(1, 2) for block in blocks]


def _compute_packed_attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    dropout: float,
    position_bias: BlockBias | Tensor | None,
    query_key_records: list[tuple[Tensor, Tensor]] | None = None,
    **options: object,
) -> tuple[Tensor, None]:
    """Compute attention, and append `query` and `key` to `query_key_records` if it is given.

    `query`, `key` and `value` have shape (row_count, head_count, sequence_length, head_size).
    """
    if query_key_records is not None:
        query_key_records.append((query, key))
    if not isinstance(position_bias, BlockBias):
        options |= {"dropout": dropout, "position_bias": position_bias}
        return sdpa_attention_forward(module, query, key, value, attention_mask, **options)
    biases = position_bias.biases
    query_counts, key_counts = zip(*(bias.shape[2:] for bias in biases), strict=True)
    blocks = zip(
        _split_blocks(query, query_counts),
        _split_blocks(key, key_counts),
        _split_blocks(value, key_counts),
        biases,
        strict=True,
    )
    outputs = [
        scaled_dot_product_attention(*block, dropout_p=dropout, scale=1.0) for block in blocks
    ]
    return torch.cat([output.transpose(1, 2) for output in outputs], 1), None


AttentionInterface.register(PACKED_ATTENTION, _compute_packed_attention)
AttentionMaskInterface.register(PACKED_ATTENTION, sdpa_mask)

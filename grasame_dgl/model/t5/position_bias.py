"""The relative position biases and attention masks of T5, for packed rows and prefix trees."""

import torch
from torch import Tensor
from transformers.models.t5.modeling_t5 import T5Stack

from grasame_dgl.graph.packing import PADDING, PackedBatch, PackedSources
from grasame_dgl.model.packed_attention import MASK_VALUE, BlockBias


class RelativePositionBias:
    """The position bias of a T5 stack, for arbitrary rather than consecutive positions."""

    def __init__(self, stack: T5Stack) -> None:
        attention = stack.block[0].layer[0].SelfAttention
        self._max_distance = max_distance = attention.relative_attention_max_distance
        # A single query at the center of the keys covers every distance that T5 distinguishes.
        bias = attention.compute_bias(1, 2 * max_distance + 1, past_seen_tokens=max_distance)
        self._bias_by_distance = bias[0, :, 0]

    def __call__(self, query_positions: Tensor, key_positions: Tensor) -> Tensor:
        """Return the bias, shape (row_count, head_count, query_count, key_count).

        Args:
            query_positions: Shape (row_count, query_count).
            key_positions: Shape (row_count, key_count).
        """
        distances = key_positions[:, None, :] - query_positions[:, :, None]
        indices = distances.clamp(-self._max_distance, self._max_distance) + self._max_distance
        bias = self._bias_by_distance.index_select(1, indices.flatten())
        return bias.unflatten(1, distances.shape).transpose(0, 1)


def build_encoder_bias(encoder: T5Stack, sources: PackedSources, device: torch.device) -> BlockBias:
    """Return the self-attention bias with which each token attends only to its own graph."""
    position_bias = RelativePositionBias(encoder)
    biases = []
    for segment_ids in sources.segment_ids.to(device).split(sources.block_lengths, 1):
        positions = torch.arange(segment_ids.shape[1], device=device)[None]
        is_visible = _match_segments(segment_ids, segment_ids)
        biases.append(_apply_mask(position_bias(positions, positions), is_visible))
    return BlockBias(biases)


def build_decoder_bias(decoder: T5Stack, batch: PackedBatch, device: torch.device) -> BlockBias:
    """Return the self-attention bias with which each target node attends to its ancestors.

    A node is its own ancestor, and its position is its depth in the prefix tree.
    """
    position_bias = RelativePositionBias(decoder)
    node_blocks = batch.target_nodes.to(device).split(batch.block_lengths, 1)
    index_blocks = torch.arange(sum(batch.block_lengths), device=device).split(batch.block_lengths)
    biases = []
    for nodes, indices in zip(node_blocks, index_blocks, strict=True):
        _, depths, subtree_ends = nodes.unbind(-1)
        is_ancestor = (indices <= indices[:, None]) & (indices[:, None] < subtree_ends[:, None, :])
        biases.append(_apply_mask(position_bias(depths, depths), is_ancestor))
    return BlockBias(biases)


def build_cross_attention_bias(batch: PackedBatch, device: torch.device) -> BlockBias:
    """Return the mask with which each target node attends only to the tokens of its graph."""
    target_blocks = batch.segment_ids.to(device).split(batch.block_lengths, 1)
    source_blocks = batch.sources.segment_ids.to(device).split(batch.sources.block_lengths, 1)
    zero = torch.zeros((), device=device)
    biases = []
    for target_ids, source_ids in zip(target_blocks, source_blocks, strict=True):
        # Padding queries are unmasked: in a source row without padding they would have no key.
        is_visible = _match_segments(target_ids, source_ids) | (target_ids == PADDING)[:, :, None]
        biases.append(_apply_mask(zero, is_visible))
    return BlockBias(biases)


def _match_segments(query_segment_ids: Tensor, key_segment_ids: Tensor) -> Tensor:
    return query_segment_ids[:, :, None] == key_segment_ids[:, None, :]


def _apply_mask(bias: Tensor, is_visible: Tensor) -> Tensor:
    return torch.where(is_visible[:, None], bias, MASK_VALUE).contiguous()

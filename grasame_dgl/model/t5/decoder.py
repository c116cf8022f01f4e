"""Incremental T5 decoding for beam search, over prepacked weights with LoRA merged in.

The beams of a graph share its cross-attention keys and values. The self-attention cache is never
reordered: each beam masks the entries that are not its ancestors.
"""

from collections.abc import Callable, Collection
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from transformers.models.t5.modeling_t5 import T5Block, T5LayerNorm

from grasame_dgl.model.lora import compute_merged_weight
from grasame_dgl.model.packed_attention import MASK_VALUE
from grasame_dgl.model.shortlist import ShortlistHead
from grasame_dgl.model.t5.position_bias import RelativePositionBias
from grasame_dgl.model.t5.protocol import GraphT5
from grasame_dgl.runtime.matmul import LinearFunction, Prepacker, prepack_weight


class _DecoderLayer:
    """The weights of a decoder block. Projections of the same input are concatenated."""

    def __init__(self, block: T5Block, prepack: Prepacker) -> None:
        def fuse_layers(*layers: nn.Module) -> LinearFunction:
            return prepack(torch.cat([compute_merged_weight(layer) for layer in layers]))

        self.self_attention_norm, self.cross_attention_norm, self.feed_forward_norm = (
            _build_layer_norm(sublayer.layer_norm) for sublayer in block.layer
        )
        attention = block.layer[0].SelfAttention
        self.self_attention_qkv = fuse_layers(attention.q, attention.k, attention.v)
        self.self_attention_output = fuse_layers(attention.o)
        attention = block.layer[1].EncDecAttention
        self.cross_attention_query = fuse_layers(attention.q)
        self.cross_attention_kv = fuse_layers(attention.k, attention.v)
        self.cross_attention_output = fuse_layers(attention.o)

        feed_forward = block.layer[2].DenseReluDense
        self._is_gated = hasattr(feed_forward, "wi_0")
        self._feed_forward_input = (
            fuse_layers(feed_forward.wi_0, feed_forward.wi_1)
            if self._is_gated
            else fuse_layers(feed_forward.wi)
        )
        self._feed_forward_output = fuse_layers(feed_forward.wo)
        self._activation = getattr(feed_forward, "act", torch.relu_)

    def apply_feed_forward(self, hidden_states: Tensor) -> Tensor:
        activations = self._feed_forward_input(hidden_states)
        if not self._is_gated:
            return self._feed_forward_output(self._activation(activations))
        gates, values = activations.chunk(2, -1)
        return self._feed_forward_output(self._activation(gates) * values)


class InferenceDecoder:
    """A snapshot of the decoder weights. Create a new one after further training.

    Args:
        model: The source of the weights.
        prepack: Converts each merged weight. The default is `prepack_weight`.
        shortlist_ids: If given, the output head is a `ShortlistHead` over these target tokens.
    """

    @torch.no_grad()
    def __init__(
        self,
        model: GraphT5,
        prepack: Prepacker | None = None,
        shortlist_ids: Collection[int] | None = None,
    ) -> None:
        stack, self.dtype = model.t5.decoder, model.hardware.dtype
        prepack = prepack or partial(prepack_weight, dtype=self.dtype)
        self.head_count: int = model.t5.config.num_heads
        self.head_size: int = model.t5.config.d_kv
        self.embed_tokens = stack.embed_tokens
        self.position_bias = RelativePositionBias(stack)
        self.layers = [_DecoderLayer(block, prepack) for block in stack.block]
        self.final_norm = _build_layer_norm(stack.final_layer_norm, model.output_scale)
        self._first_marker_id = model.vocabulary.first_marker_id
        output_weight = model.output_weight.detach()
        self._output_head = (
            prepack(output_weight)
            if shortlist_ids is None
            else ShortlistHead(output_weight, shortlist_ids, prepack)
        )

    def build_output_head(self, source_ids: Tensor) -> tuple[LinearFunction, Tensor | None]:
        """Return the output head for a batch whose input tokens are `source_ids`.

        Returns:
            The head, and the token id of each logit, or None if it covers the whole vocabulary.
        """
        if isinstance(self._output_head, ShortlistHead):
            word_ids = source_ids[source_ids < self._first_marker_id]
            return self._output_head.build_for_sources(word_ids)
        return self._output_head, None


def _build_layer_norm(norm: T5LayerNorm, scale: float = 1.0) -> Callable[[Tensor], Tensor]:
    """Return T5's RMS norm without its epsilon, which is below the states' rounding error."""
    weight = norm.weight.detach() * scale * len(norm.weight) ** 0.5
    return lambda states: (states * weight).div_(torch.linalg.vector_norm(states, 2, -1, True))


class DecodingState:
    """The key-value caches of one batch. The first dimension of each tensor indexes graphs.

    Args:
        decoder: The weights.
        encoder_states: The concatenated outputs of all graphs, shape (token_count, hidden_size).
        source_lengths: The token count of each graph, shape (graph_count,).
        beam_count: The number of beams per graph.
        max_steps: The maximum number of calls of `decode_step`.
    """

    def __init__(
        self,
        decoder: InferenceDecoder,
        encoder_states: Tensor,
        source_lengths: Tensor,
        beam_count: int,
        max_steps: int,
    ) -> None:
        self._decoder, self._beam_count, self._step_count = decoder, beam_count, 0
        head_count, head_size = decoder.head_count, decoder.head_size
        device, dtype, graph_count = encoder_states.device, decoder.dtype, len(source_lengths)

        positions = torch.arange(int(source_lengths.max()), device=device)
        source_starts = source_lengths.cumsum(0) - source_lengths
        token_indices = (source_starts[:, None] + positions).clamp(max=len(encoder_states) - 1)
        padding_mask = torch.where(positions < source_lengths[:, None], 0, MASK_VALUE)
        self._cross_attention_mask = padding_mask.to(dtype)[:, None, None]
        # A single gather pads the keys and values and makes each head contiguous.
        head_indices = torch.arange(2 * head_count, device=device)
        gather_indices = token_indices[:, None] * len(head_indices) + head_indices[:, None]
        self._cross_attention_caches = [
            layer.cross_attention_kv(encoder_states)
            .view(-1, head_size)
            .index_select(0, gather_indices.flatten())
            .view(graph_count, 2, head_count, -1, head_size)
            for layer in decoder.layers
        ]
        # The caches are uninitialized, so a CPU commits no memory for steps that are not reached.
        cache_shape = (graph_count, 2, head_count, max_steps * beam_count, head_size)
        self._self_attention_caches = [
            torch.empty(cache_shape, dtype=dtype, device=device) for _ in decoder.layers
        ]
        self._ancestor_mask = torch.full(
            (graph_count, beam_count, max_steps, beam_count), MASK_VALUE, dtype=dtype, device=device
        )
        identity = torch.eye(beam_count, dtype=torch.bool, device=device)
        self._identity_mask = torch.where(identity, 0, MASK_VALUE)
        steps = torch.arange(max_steps, device=device)[None]
        self._position_bias = decoder.position_bias(steps[:, -1:], steps).to(dtype)

    def decode_step(self, token_ids: Tensor) -> Tensor:
        """Append a token to each beam.

        Args:
            token_ids: Shape (graph_count, beam_count).

        Returns:
            The inputs of the output head, shape (graph_count, beam_count, hidden_size).
        """
        decoder, (graph_count, beam_count) = self._decoder, token_ids.shape
        head_shape = (decoder.head_count, decoder.head_size)
        self._ancestor_mask[:, :, self._step_count] = self._identity_mask
        self._step_count += 1
        cache_length = self._step_count * beam_count
        self_attention_bias = (
            self._ancestor_mask[:, None, :, : self._step_count]
            + self._position_bias[..., -self._step_count :, None]
        ).flatten(3)

        def compute_attention(query: Tensor, keys_and_values: Tensor, bias: Tensor) -> Tensor:
            output = scaled_dot_product_attention(
                query.view(graph_count, beam_count, *head_shape).transpose(1, 2),
                keys_and_values[:, 0],
                keys_and_values[:, 1],
                attn_mask=bias,
                scale=1.0,
            )
            return output.transpose(1, 2).reshape(graph_count * beam_count, -1)

        states = decoder.embed_tokens(token_ids.flatten())
        for layer, cache, cross_cache in zip(
            decoder.layers, self._self_attention_caches, self._cross_attention_caches, strict=True
        ):
            qkv = layer.self_attention_qkv(layer.self_attention_norm(states))
            qkv = qkv.view(graph_count, beam_count, 3, *head_shape)
            cache = cache[..., :cache_length, :]
            cache[..., -beam_count:, :] = qkv[:, :, 1:].permute(0, 2, 3, 1, 4)
            context = compute_attention(qkv[:, :, 0], cache, self_attention_bias)
            states += layer.self_attention_output(context)
            query = layer.cross_attention_query(layer.cross_attention_norm(states))
            context = compute_attention(query, cross_cache, self._cross_attention_mask)
            states += layer.cross_attention_output(context)
            states += layer.apply_feed_forward(layer.feed_forward_norm(states))
        return decoder.final_norm(states).view(graph_count, beam_count, -1)

    def reorder_beams(self, parent_indices: Tensor) -> None:
        """Continue each beam from the beam in `parent_indices`, shape (graph_count, beam_count)."""
        mask = self._ancestor_mask[:, :, : self._step_count]
        mask.copy_(mask.take_along_dim(parent_indices[:, :, None, None], 1))

    def select_rows(self, row_indices: Tensor) -> None:
        """Keep only the graphs at `row_indices`. Only rows whose index changes are copied."""
        row_count = len(row_indices)
        is_moved = row_indices != torch.arange(row_count, device=row_indices.device)
        destinations = is_moved.nonzero()[:, 0]
        origins = row_indices[destinations]
        cache_length = self._step_count * self._beam_count

        def compact_rows(tensor: Tensor, filled_view: Tensor | None = None) -> Tensor:
            filled_view = tensor if filled_view is None else filled_view
            filled_view[destinations] = filled_view[origins]
            return tensor[:row_count]

        self._self_attention_caches = [
            compact_rows(cache, cache[..., :cache_length, :])
            for cache in self._self_attention_caches
        ]
        self._cross_attention_caches = list(map(compact_rows, self._cross_attention_caches))
        self._cross_attention_mask = compact_rows(self._cross_attention_mask)
        self._ancestor_mask = compact_rows(self._ancestor_mask)

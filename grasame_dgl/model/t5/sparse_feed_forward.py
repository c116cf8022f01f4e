"""The feed-forward layer of T5 for CPUs, which skips the units that ReLU sets to zero.

About 5% of the units of a pretrained T5 are active. Three of the four large matrix products of a
training step involve only those units. The result equals the dense layer's up to rounding.
"""

import warnings
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import BackwardCFunction
from torch.nn.functional import dropout, embedding_bag
from transformers.models.t5.modeling_t5 import T5DenseActDense, T5ForConditionalGeneration

from grasame_dgl.model.lora import FusedLoraLinear
from grasame_dgl.runtime.matmul import apply_linear


class ActivationPattern:
    """The positions of the positive entries of a matrix, in compressed sparse row format.

    In the methods, `S` is the sparse matrix that has `values` at these positions.

    Args:
        activations: Shape (token_count, unit_count).

    Attributes:
        values: The positive entries of `activations`, shape (active_count,).
    """

    def __init__(self, activations: Tensor) -> None:
        self.shape = token_count, unit_count = activations.shape
        # Unlike `> 0`, the negated comparison keeps NaN, which must propagate to the loss.
        flat_indices = torch.from_numpy(np.flatnonzero(~(activations.numpy() <= 0)))
        self.values = activations.view(-1).index_select(0, flat_indices)
        self._flat_indices, self._unit_indices = flat_indices, flat_indices % unit_count
        row_starts = torch.arange(token_count + 1) * unit_count
        self._row_offsets = torch.searchsorted(flat_indices, row_starts)

    def multiply_dense(self, values: Tensor, matrix: Tensor) -> Tensor:
        """Return `S @ matrix`."""
        return _sum_weighted_rows(matrix, self._unit_indices, self._row_offsets, values)

    def multiply_transposed(self, values: Tensor, matrix: Tensor) -> Tensor:
        """Return `S.T @ matrix`."""
        order, token_indices, offsets = self._transposed_indices
        return _sum_weighted_rows(matrix, token_indices, offsets, values.index_select(0, order))

    def sample_product(self, inputs: Tensor, weight: Tensor) -> Tensor:
        """Return the entries of `inputs @ weight.T` at the positions of the pattern."""
        zeros = torch.zeros_like(self.values)
        with warnings.catch_warnings(action="ignore"):  # torch warns that CSR support is in beta.
            mask = torch.sparse_csr_tensor(self._row_offsets, self._unit_indices, zeros, self.shape)
        return torch.sparse.sampled_addmm(mask, inputs, weight.T).values()

    @cached_property
    def _transposed_indices(self) -> tuple[Tensor, Tensor, Tensor]:
        """The permutation that sorts entries by unit, their token indices, and unit offsets."""
        unit_count = self.shape[1]
        # NumPy uses radix sort for integers of up to 16 bits.
        sort_keys = self._unit_indices.numpy().astype(np.min_scalar_type(unit_count))
        order = torch.from_numpy(sort_keys.argsort(kind="stable"))
        counts = torch.bincount(self._unit_indices + 1, minlength=unit_count + 1)
        return order, self._flat_indices.index_select(0, order) // unit_count, counts.cumsum(0)


class SparseFeedForward(nn.Module):
    """Replaces a frozen `T5DenseActDense`, and keeps its submodules and parameter names."""

    def __init__(self, dense_layer: T5DenseActDense) -> None:
        super().__init__()
        self.wi, self.wo, self.dropout = dense_layer.wi, dense_layer.wo, dense_layer.dropout
        # The output weights of each unit must be contiguous.
        self.wo.weight.data = self.wo.weight.data.T.contiguous().T

    def forward(self, hidden_states: Tensor) -> Tensor:
        """Map `hidden_states` of shape (..., hidden_size) to the same shape."""
        lora_factors: tuple[Tensor, ...] = ()
        if isinstance(self.wi, FusedLoraLinear):
            lora_factors = (*self.wi.get_factors()[1:], *self.wo.get_factors()[1:])
        dropout_rate = self.dropout.p if self.training else 0.0
        inputs = hidden_states.flatten(0, -2)
        outputs = _SparseFeedForwardFunction.apply(
            inputs, dropout_rate, self.wi.weight, self.wo.weight.T, *lora_factors
        )
        return outputs.view_as(hidden_states)


class _SparseContext(BackwardCFunction):
    """The attributes that the forward pass stores on its autograd context."""

    pattern: ActivationPattern
    dropout_mask: Tensor
    input_low_rank: Tensor
    output_low_rank: Tensor


class _SparseFeedForwardFunction(torch.autograd.Function):
    """`dropout(relu(inputs @ input_weight.T)) @ output_weight`, with optional LoRA updates.

    Both weights are frozen and have shape (unit_count, hidden_size). `lora_factors` is empty, or
    holds the down and up matrices of the input layer and then those of the output layer.
    """

    @staticmethod
    def forward(
        ctx: _SparseContext,
        inputs: Tensor,
        dropout_rate: float,
        input_weight: Tensor,
        output_weight: Tensor,
        *lora_factors: Tensor,
    ) -> Tensor:
        activations = apply_linear(inputs, input_weight)
        if lora_factors:
            input_down, input_up, output_down, output_up = lora_factors
            ctx.input_low_rank = inputs @ input_down.T
            activations.addmm_(ctx.input_low_rank, input_up.T)
        ctx.pattern = pattern = ActivationPattern(activations)
        ctx.dropout_mask = dropout(torch.ones_like(pattern.values), dropout_rate)
        ctx.save_for_backward(inputs, input_weight, output_weight, *lora_factors)
        values = pattern.values * ctx.dropout_mask
        outputs = pattern.multiply_dense(values, output_weight)
        if lora_factors:
            ctx.output_low_rank = pattern.multiply_dense(values, output_down.T.contiguous())
            outputs.addmm_(ctx.output_low_rank, output_up.T)
        return outputs

    @staticmethod
    def backward(ctx: _SparseContext, gradient: Tensor) -> tuple[Tensor | None, ...]:
        saved_tensors: tuple[Tensor, ...] = ctx.saved_tensors
        inputs, input_weight, output_weight, *lora_factors = saved_tensors
        pattern, dropout_mask, gradient = ctx.pattern, ctx.dropout_mask, gradient.contiguous()
        unit_gradient = pattern.sample_product(gradient, output_weight)
        if not lora_factors:
            input_gradient = pattern.multiply_dense(unit_gradient * dropout_mask, input_weight)
            return input_gradient, None, None, None
        input_down, input_up, output_down, output_up = lora_factors
        output_rank_gradient = gradient @ output_up
        lora_gradient = pattern.sample_product(output_rank_gradient, output_down.T.contiguous())
        unit_gradient = (unit_gradient + lora_gradient) * dropout_mask
        input_rank_gradient = pattern.multiply_dense(unit_gradient, input_up)
        input_gradient = pattern.multiply_dense(unit_gradient, input_weight)
        return (
            input_gradient.addmm_(input_rank_gradient, input_down),
            None,
            None,
            None,
            input_rank_gradient.T @ inputs,
            pattern.multiply_transposed(unit_gradient, ctx.input_low_rank),
            pattern.multiply_transposed(pattern.values * dropout_mask, output_rank_gradient).T,
            gradient.T @ ctx.output_low_rank,
        )


def install_sparse_feed_forward(t5: T5ForConditionalGeneration) -> None:
    """Replace each feed-forward layer of `t5` with a `SparseFeedForward`, if it uses ReLU."""
    if t5.config.feed_forward_proj == "relu":
        for block in (*t5.encoder.block, *t5.decoder.block):
            block.layer[-1].DenseReluDense = SparseFeedForward(block.layer[-1].DenseReluDense)


def _sum_weighted_rows(matrix: Tensor, indices: Tensor, offsets: Tensor, weights: Tensor) -> Tensor:
    return embedding_bag(
        indices,
        matrix.detach(),
        offsets,
        mode="sum",
        per_sample_weights=weights,
        include_last_offset=True,
    )

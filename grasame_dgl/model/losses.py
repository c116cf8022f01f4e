"""The text loss and the graph reconstruction loss, each summed over a packed batch."""

import torch
from torch import Tensor, nn
from torch.autograd.function import BackwardCFunction
from torch.nn.functional import cross_entropy, embedding

from grasame_dgl.graph.packing import NO_EDGE, PADDING
from grasame_dgl.graph.token_graph import EDGE_TYPES
from grasame_dgl.model.sampled_softmax import SoftmaxSample
from grasame_dgl.model.structure import Structure
from grasame_dgl.runtime.matmul import apply_linear

_CPU_VOCABULARY_CHUNK_SIZE = 2048
_MIN_EXPONENT = -60.0
"""Lower exponents lead to denormal numbers, which slow down the following matrix product."""


def compute_text_loss(
    hidden_states: Tensor,
    output_weight: Tensor,
    labels: Tensor,
    softmax_sample: SoftmaxSample | None,
) -> Tensor:
    """Return the summed cross-entropy of the logits `hidden_states @ output_weight.T`.

    Args:
        hidden_states: Decoder outputs, shape (node_count, hidden_size).
        output_weight: Shape (vocabulary_size, hidden_size).
        labels: Node index and token id, shape (label_count, 2); `PADDING` marks padding. A node
            can have several labels.
        softmax_sample: The tokens that estimate the normalizer, or None to use all. It is ignored
            if `output_weight` is trainable.
    """
    node_indices, token_ids = labels.clamp(min=0).unbind(1)
    if output_weight.requires_grad:
        log_normalizers = (hidden_states @ output_weight.T).float().logsumexp(-1)
    elif softmax_sample:
        log_normalizers = _FrozenLogSumExp.apply(
            hidden_states, output_weight[softmax_sample.token_ids], softmax_sample.log_weights
        )
    else:
        log_normalizers = _FrozenLogSumExp.apply(hidden_states, output_weight, None)
    label_states = hidden_states.index_select(0, node_indices)
    logits = (label_states * embedding(token_ids, output_weight)).sum(-1)
    losses = log_normalizers.index_select(0, node_indices) - logits
    return (losses * (labels[:, 0] != PADDING)).sum()


class _FrozenLogSumExp(torch.autograd.Function):
    """`logsumexp(hidden_states @ weight.T + bias)` for a frozen `weight` and `bias`.

    The forward pass also computes the gradient, so the logits are not stored.
    """

    @staticmethod
    def forward(
        ctx: BackwardCFunction, hidden_states: Tensor, weight: Tensor, bias: Tensor | None
    ) -> Tensor:
        maximum = torch.full((len(hidden_states), 1), -torch.inf, device=hidden_states.device)
        total = torch.zeros_like(maximum)
        weighted_sum = torch.zeros_like(hidden_states, dtype=torch.float32)
        # An online softmax over vocabulary chunks that fit in the CPU cache.
        chunk_size = _CPU_VOCABULARY_CHUNK_SIZE if hidden_states.is_cpu else len(weight)
        for start in range(0, len(weight), chunk_size):
            weight_chunk = weight[start : start + chunk_size]
            logits = apply_linear(hidden_states, weight_chunk).float()
            if bias is not None:
                logits += bias[start : start + chunk_size]
            previous_maximum = maximum
            maximum = torch.maximum(maximum, logits.amax(-1, keepdim=True))
            exponentials = logits.sub_(maximum).clamp_(min=_MIN_EXPONENT).exp_()
            scale = (previous_maximum - maximum).exp()
            total = total * scale + exponentials.sum(-1, keepdim=True)
            weighted_sum.mul_(scale).add_(apply_linear(exponentials, weight_chunk.T))
        ctx.save_for_backward(weighted_sum / total)
        return (maximum + total.log())[:, 0]

    @staticmethod
    def backward(ctx: BackwardCFunction, gradient: Tensor) -> tuple[Tensor, None, None]:
        return gradient[:, None] * ctx.saved_tensors[0], None, None


class ReconstructionHead(nn.Module):
    """Classifies each edge from its endpoints: `softmax(W [h_u; h_v] + b)` (equation 8)."""

    def __init__(self, hidden_size: int) -> None:
        super().__init__()
        self.classifier = nn.Linear(2 * hidden_size, len(EDGE_TYPES))

    def forward(
        self, hidden_states: Tensor, structure: Structure, reference_counts: Tensor
    ) -> Tensor:
        """Return the cross-entropy of the edge types, summed over edges.

        Each edge counts once per reference, as if each graph-text pair were encoded separately.

        Args:
            hidden_states: Encoder outputs, shape (row_count, sequence_length, hidden_size).
            structure: The edges.
            reference_counts: Shape (row_count, sequence_length).
        """
        source_weight, target_weight = self.classifier.weight.chunk(2, 1)
        logits = structure.sum_endpoints(
            hidden_states @ source_weight.T, hidden_states @ target_weight.T
        )
        losses = cross_entropy(
            logits.float() + self.classifier.bias,
            structure.get_edge_types(),
            ignore_index=NO_EDGE,
            reduction="none",
        )
        half_counts = reference_counts[..., None] / 2
        return (losses * structure.sum_endpoints(half_counts, half_counts)[:, 0]).sum()

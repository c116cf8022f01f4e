"""Three DGL graph convolutions, each with a dense implementation over the same parameters."""

import math

import torch
from torch import Tensor, nn

from grasame_dgl.graph.dgl_import import dgl
from grasame_dgl.graph.token_graph import EDGE_TYPES
from grasame_dgl.model.structure import DenseStructure, SparseStructure, Structure


class Convolution(nn.Module):
    """The base class of graph convolutions. `sparse` and `dense` must compute the same function.

    Args:
        hidden_size: The size of each node's input and output.
    """

    def __init__(self, hidden_size: int) -> None:
        super().__init__()

    def forward(self, hidden_states: Tensor, structure: Structure) -> Tensor:
        """Map states of shape (row_count, sequence_length, hidden_size) to the same shape."""
        if isinstance(structure, DenseStructure):
            return self.dense(hidden_states, structure)
        return self.sparse(hidden_states.flatten(0, 1).float(), structure).view_as(hidden_states)

    def sparse(self, node_states: Tensor, structure: SparseStructure, /) -> Tensor:
        """Apply the DGL layer to fp32 states of shape (node_count, hidden_size), on a CPU."""
        raise NotImplementedError

    def dense(self, hidden_states: Tensor, structure: DenseStructure, /) -> Tensor:
        """Apply the layer to states of shape (row_count, sequence_length, hidden_size).

        This runs inside a CUDA graph, so it must not read tensor values on the host.
        """
        raise NotImplementedError

    def output_parameters(self) -> list[Tensor]:
        """Return parameters that make the output zero at zero, and still receive gradients."""
        return list(self.parameters())


class SageConvolution(Convolution):
    """GraphSAGE (Hamilton et al. 2017): `W_self h_i + W_neigh mean_j(h_j) + b`."""

    def __init__(self, hidden_size: int) -> None:
        super().__init__(hidden_size)
        self.layer = dgl.nn.SAGEConv(hidden_size, hidden_size, "mean")

    def sparse(self, node_states: Tensor, structure: SparseStructure) -> Tensor:
        return self.layer(structure.messages, node_states)

    def dense(self, hidden_states: Tensor, structure: DenseStructure) -> Tensor:
        self_term = self.layer.fc_self(hidden_states)
        return self_term + self.layer.fc_neigh(structure.mean_weights @ hidden_states)


class GatConvolution(Convolution):
    """GAT (Veličković et al. 2018): `sum_j softmax_j(LeakyReLU(a [W h_j; W h_i])) W h_j + b`.

    Each node attends to itself and its neighbors. The outputs of the heads are concatenated.
    """

    def __init__(self, hidden_size: int) -> None:
        super().__init__(hidden_size)
        self.head_count = math.gcd(hidden_size, 4)
        self.layer = dgl.nn.GATConv(hidden_size, hidden_size // self.head_count, self.head_count)

    def sparse(self, node_states: Tensor, structure: SparseStructure) -> Tensor:
        with torch.autocast("cpu", enabled=False):  # DGL's kernels crash on mixed precision.
            return self.layer(structure.with_self_loops, node_states)

    def dense(self, hidden_states: Tensor, structure: DenseStructure) -> Tensor:
        features = self.layer.fc(hidden_states).unflatten(-1, (self.head_count, -1))
        source_scores = (features * self.layer.attn_l).sum(-1).mT[:, :, None, :]
        target_scores = (features * self.layer.attn_r).sum(-1).mT[:, :, :, None]
        scores = self.layer.leaky_relu(source_scores + target_scores)
        weights = scores.masked_fill(~structure.with_self_loops[:, None], -torch.inf).softmax(-1)
        return (weights @ features.transpose(1, 2)).transpose(1, 2).flatten(2) + self.layer.bias

    def output_parameters(self) -> list[Tensor]:
        return [self.layer.fc.weight, self.layer.bias]


class RgcnConvolution(Convolution):
    """R-GCN (Schlichtkrull et al. 2018): `W_0 h_i + sum_r W_r mean_{j in N_r(i)}(h_j) + b`."""

    def __init__(self, hidden_size: int) -> None:
        super().__init__(hidden_size)
        self.layer = dgl.nn.RelGraphConv(hidden_size, hidden_size, len(EDGE_TYPES))

    def sparse(self, node_states: Tensor, structure: SparseStructure) -> Tensor:
        graph, edge_types, edge_weights = structure.sorted_by_type
        with torch.autocast("cpu", enabled=False):
            return self.layer(graph, node_states, edge_types, edge_weights, presorted=True)

    def dense(self, hidden_states: Tensor, structure: DenseStructure) -> Tensor:
        means = (structure.mean_weights_by_type @ hidden_states[:, None]).transpose(1, 2).flatten(2)
        messages = means @ self.layer.linear_r.W.flatten(0, 1)
        return messages + hidden_states @ self.layer.loop_weight + self.layer.h_bias

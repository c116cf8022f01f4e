"""The edges of a batch in the two layouts that convolutions accept: DGL graph and adjacency."""

from functools import cached_property

import torch
from torch import Tensor

from grasame_dgl.graph.dgl_import import dgl
from grasame_dgl.graph.packing import NO_EDGE, PackedSources
from grasame_dgl.graph.token_graph import EDGE_TYPES
from grasame_dgl.model.settings import ModelSettings
from grasame_dgl.runtime.hardware import Hardware


class SparseStructure:
    """The edges of a batch as a DGL graph.

    Attributes:
        messages: The message-passing graph, with edge types in `edata["type"]`. With
            `self_loops_only` it differs from the input graph, whose edges are still reconstructed.
    """

    def __init__(self, sources: PackedSources, self_loops_only: bool) -> None:
        self._input_graph = self.messages = sources.graph
        if self_loops_only:
            nodes = sources.graph.nodes()
            self.messages = dgl.graph((nodes, nodes))
            self.messages.edata["type"] = torch.zeros_like(nodes)

    @cached_property
    def with_self_loops(self) -> dgl.DGLGraph:
        """`messages` with exactly one self-loop per node."""
        source, target = self.messages.edges()
        nodes, is_link = self.messages.nodes(), source != target
        return dgl.graph((torch.cat([source[is_link], nodes]), torch.cat([target[is_link], nodes])))

    @cached_property
    def sorted_by_type(self) -> tuple[dgl.DGLGraph, Tensor, Tensor]:
        """`messages` with its edges sorted by type, the edge types, and the edge weights.

        The weights, shape (edge_count, 1), turn a sum into a mean per target node and type.
        """
        edge_types, order = self.messages.edata["type"].sort(stable=True)
        source, target = (endpoints[order] for endpoints in self.messages.edges())
        group_ids = target * len(EDGE_TYPES) + edge_types
        edge_weights = 1 / torch.bincount(group_ids)[group_ids]
        graph = dgl.graph((source, target), num_nodes=self.messages.num_nodes())
        return graph, edge_types, edge_weights[:, None]

    def sum_endpoints(self, source_values: Tensor, target_values: Tensor) -> Tensor:
        """Return `source_values[u] + target_values[v]` for each input edge (u, v).

        The arguments have shape (row_count, sequence_length, size), the result (edge_count, size).
        """
        source, target = self._input_graph.edges()
        # Unlike indexing, index_select accumulates its gradient in a deterministic order.
        source_terms = source_values.flatten(0, 1).index_select(0, source)
        return source_terms + target_values.flatten(0, 1).index_select(0, target)

    def get_edge_types(self) -> Tensor:
        """Return the type of each input edge, in the order of `sum_endpoints`."""
        return self._input_graph.edata["type"]


class DenseStructure:
    """The edges of a batch as an adjacency tensor of fixed shape.

    Attributes:
        messages: The edge type or `NO_EDGE`, indexed by row, target and source, shape
            (row_count, sequence_length, sequence_length). With `self_loops_only` it differs from
            the input adjacency, whose edges are still reconstructed.
    """

    def __init__(self, sources: PackedSources, self_loops_only: bool, device: torch.device) -> None:
        row_count, sequence_length = sources.token_ids.shape
        self._input_adjacency = self.messages = sources.adjacency.to(device)
        identity = torch.eye(sequence_length, dtype=torch.bool, device=device)
        self._self_loops = identity.expand(row_count, -1, -1)
        if self_loops_only:
            self.messages = torch.where(self._self_loops, 0, NO_EDGE)

    @cached_property
    def with_self_loops(self) -> Tensor:
        """The boolean adjacency of `messages`, with a self-loop on each node."""
        return (self.messages != NO_EDGE) | self._self_loops

    @cached_property
    def mean_weights(self) -> Tensor:
        """The row-normalized adjacency of `messages`."""
        return _normalize_rows(self.messages != NO_EDGE)

    @cached_property
    def mean_weights_by_type(self) -> Tensor:
        """`mean_weights` per type, shape (row_count, type_count, target_count, source_count)."""
        adjacencies = [self.messages == edge_type for edge_type in range(len(EDGE_TYPES))]
        return _normalize_rows(torch.stack(adjacencies, 1))

    def sum_endpoints(self, source_values: Tensor, target_values: Tensor) -> Tensor:
        """Like `SparseStructure.sum_endpoints`, for every pair of positions in each row."""
        return (source_values[:, None] + target_values[:, :, None]).flatten(0, 2)

    def get_edge_types(self) -> Tensor:
        """Return the input edge type or `NO_EDGE` for each pair of `sum_endpoints`."""
        return self._input_adjacency.flatten().long()


Structure = SparseStructure | DenseStructure


def build_structure(
    sources: PackedSources, settings: ModelSettings, hardware: Hardware
) -> Structure | None:
    """Return the edges of `sources` in the layout of `hardware`, or None if there is no GNN."""
    if settings.gnn == "none":
        return None
    self_loops_only = settings.edges == "none"
    if hardware.use_dense_layout:
        return DenseStructure(sources, self_loops_only, hardware.device)
    return SparseStructure(sources, self_loops_only)


def _normalize_rows(adjacency: Tensor) -> Tensor:
    return adjacency / adjacency.sum(-1, keepdim=True).clamp(min=1)

"""A custom graph convolution: GIN (Xu et al. 2019), `MLP(h_i + sum_j h_j)`."""

from torch import Tensor, nn

from grasame_dgl.graph.dgl_import import dgl
from grasame_dgl.graph.packing import NO_EDGE
from grasame_dgl.model.convolutions import Convolution
from grasame_dgl.model.structure import DenseStructure, SparseStructure


class Gin(Convolution):
    def __init__(self, hidden_size: int) -> None:
        super().__init__(hidden_size)
        mlp = nn.Sequential(
            nn.Linear(hidden_size, hidden_size), nn.ReLU(), nn.Linear(hidden_size, hidden_size)
        )
        self.layer = dgl.nn.GINConv(mlp, "sum")

    def sparse(self, node_states: Tensor, structure: SparseStructure) -> Tensor:
        return self.layer(structure.messages, node_states)

    def dense(self, hidden_states: Tensor, structure: DenseStructure) -> Tensor:
        neighbor_sums = (structure.messages != NO_EDGE).to(hidden_states.dtype) @ hidden_states
        return self.layer.apply_func(hidden_states + neighbor_sums)

    def output_parameters(self) -> list[Tensor]:
        return list(self.layer.apply_func[-1].parameters())

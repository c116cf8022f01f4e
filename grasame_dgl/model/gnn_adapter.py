"""The adapter that feeds the output of a GNN to the projections of a T5 self-attention."""

import pkgutil
from typing import cast

from torch import Tensor, nn

from grasame_dgl.model.settings import GNN_LAYERS, ModelSettings
from grasame_dgl.model.structure import Structure


class GnnAdapter(nn.Module):
    """The GNN of one encoder layer (equation 5 of the paper).

    Args:
        hidden_size: The hidden size of T5.
        settings: Supplies `gnn`, `depth`, `start` and `guide`.
    """

    def __init__(self, hidden_size: int, settings: ModelSettings) -> None:
        super().__init__()
        convolution_type = pkgutil.resolve_name(GNN_LAYERS[settings.gnn])
        convolutions = [convolution_type(hidden_size) for _ in range(settings.depth)]
        self.convolutions = nn.ModuleList(convolutions)
        self.projections = settings.guide
        self.is_residual = settings.start == "zero"
        if self.is_residual:
            for parameter in convolutions[-1].output_parameters():
                nn.init.zeros_(parameter)

    def forward(self, hidden_states: Tensor, structure: Structure) -> Tensor:
        """Map states of shape (row_count, sequence_length, hidden_size) to the same shape."""
        update = hidden_states
        for index, convolution in enumerate(self.convolutions):
            update = convolution(update.relu() if index else update, structure)
        return hidden_states + update if self.is_residual else update

    def attach_to(self, attention: nn.Module) -> None:
        """Make `attention`, a T5 encoder self-attention, accept a `structure` keyword argument.

        Without that argument the attention is unchanged.
        """
        # `deepcopy` rebinds a bound method to the copied adapter, which it cannot do for a closure.
        attention.register_forward_pre_hook(self._replace_attention_inputs, with_kwargs=True)

    def _replace_attention_inputs(
        self, attention: nn.Module, args: tuple[Tensor], kwargs: dict[str, object]
    ) -> tuple[tuple[Tensor], dict[str, object]]:
        structure = cast(Structure | None, kwargs.pop("structure", None))
        if structure is None:
            return args, kwargs
        (hidden_states,) = args
        gnn_states = self(hidden_states, structure)
        query_states = gnn_states if "q" in self.projections else hidden_states
        key_value_states = gnn_states if "kv" in self.projections else hidden_states
        return (query_states,), kwargs | {"key_value_states": key_value_states}

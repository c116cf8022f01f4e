"""ERNIE's aggregator (Zhang et al. 2019), which BERT-MK applies after BERT's upper layers.

BERT's layers have no argument for entities, so the fusion layers run as forward hooks and read the
entity states from a context variable. Each thread therefore has its own states.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

type _LayerOutput = Tensor | tuple[Tensor, ...]


class EntityStates(NamedTuple):
    """The linked entities of a batch of windows.

    Attributes:
        states: Shape (window_count, entity_count, entity_size).
        alignment: 1 at the first token of each entity's name, shape
            (window_count, token_count, entity_count).
        padding_mask: True at padding, shape (window_count, entity_count).
    """

    states: Tensor
    alignment: Tensor
    padding_mask: Tensor

    @classmethod
    def from_entity_ids(cls, entity_ids: Tensor, vectors: Tensor) -> Self:
        """Look up the initial states.

        Args:
            entity_ids: The row of `vectors` at each token, shape (window_count, token_count);
                negative where no name starts.
            vectors: Shape (graph_entity_count, entity_size).
        """
        is_linked = entity_ids >= 0
        slots = torch.arange(max(1, int(is_linked.sum(1).max())), device=entity_ids.device)
        alignment = is_linked[..., None] & (is_linked.cumsum(1)[..., None] - 1 == slots)
        padding_mask = ~alignment.any(1)
        padding_mask[:, 0] = False  # Attention needs one key, even in a window without entities.
        states = vectors[(alignment * entity_ids[..., None]).sum(1)]
        return cls(states, alignment.float(), padding_mask)


_ENTITY_STATES: ContextVar[EntityStates | None] = ContextVar("entity_states", default=None)


@contextmanager
def use_entity_states(entities: EntityStates | None) -> Iterator[None]:
    """Provide `entities` to the fusion layers for one forward pass; None disables them."""
    token = _ENTITY_STATES.set(entities)
    try:
        yield
    finally:
        _ENTITY_STATES.reset(token)


class FusionLayer(nn.Module):
    """Updates token and entity states from `h = GELU(Wt w + We e + b)`.

    The output projections start at zero, so the layer initially leaves the tokens unchanged. The
    last layer has no entity projection, because nothing reads its entity states.
    """

    def __init__(self, hidden_size: int, entity_size: int, is_last: bool) -> None:
        super().__init__()
        head_count = next(count for count in (4, 2, 1) if entity_size % count == 0)
        self.attention = nn.MultiheadAttention(entity_size, head_count, batch_first=True)
        self.norm = nn.LayerNorm(entity_size)
        self.from_text = nn.Linear(hidden_size, hidden_size // 2)
        self.from_entity = nn.Linear(entity_size, hidden_size // 2, bias=False)
        self.to_text = build_zero_linear(hidden_size // 2, hidden_size)
        self.to_entity = None if is_last else build_zero_linear(hidden_size // 2, entity_size)

    def forward(self, token_states: Tensor, entities: EntityStates) -> tuple[Tensor, EntityStates]:
        """Update `entities` and `token_states`, shape (window_count, token_count, hidden_size)."""
        states, alignment, padding_mask = entities
        attended, _ = self.attention(states, states, states, padding_mask, need_weights=False)
        states = self.norm(states + attended)
        fused = self.from_text(token_states) + alignment @ self.from_entity(states)
        fused = nn.functional.gelu(fused)
        if self.to_entity is not None:
            states = states + self.to_entity(alignment.mT @ fused)
        return token_states + self.to_text(fused), entities._replace(states=states)

    def attach_to_layer(self, layer: nn.Module) -> None:
        """Apply this module to every output of the BERT layer `layer`."""
        # `deepcopy` rebinds a bound method to the copied module; it would share a closure.
        layer.register_forward_hook(self._fuse_layer_output)

    def _fuse_layer_output(self, _: nn.Module, __: object, output: _LayerOutput) -> _LayerOutput:
        if (entities := _ENTITY_STATES.get()) is None:
            return output
        token_states, entities = self(output[0] if isinstance(output, tuple) else output, entities)
        _ENTITY_STATES.set(entities)
        return (token_states, *output[1:]) if isinstance(output, tuple) else token_states


def build_zero_linear(input_size: int, output_size: int) -> nn.Linear:
    """Return a linear layer whose weight and bias are zero."""
    layer = nn.Linear(input_size, output_size)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer

"""Conversion of the encoder to merged, prepacked weights for inference."""

import torch
from torch import Tensor, nn

from grasame_dgl.model.lora import FusedLoraLinear, compute_merged_weight
from grasame_dgl.model.t5.protocol import GraphT5
from grasame_dgl.model.t5.sparse_feed_forward import ActivationPattern, SparseFeedForward
from grasame_dgl.runtime.matmul import Prepacker


class PrepackedLinear(nn.Module):
    """An inference-only linear layer, with the LoRA update of `layer` merged into its weight."""

    weight = None
    """T5's feed-forward layers read this attribute, and skip a cast if it is not a tensor."""

    def __init__(self, layer: nn.Module, prepack: Prepacker) -> None:
        super().__init__()
        self._linear = prepack(compute_merged_weight(layer).detach())

    def forward(self, inputs: Tensor) -> Tensor:
        """Map `inputs` of shape (..., in_features) to shape (..., out_features)."""
        return self._linear(inputs.flatten(0, -2)).unflatten(0, inputs.shape[:-1])


class PrepackedFeedForward(nn.Module):
    """An inference-only `SparseFeedForward`, with merged weights."""

    def __init__(self, layer: SparseFeedForward, prepack: Prepacker) -> None:
        super().__init__()
        self._input_linear = prepack(compute_merged_weight(layer.wi).detach())
        self._output_weight = compute_merged_weight(layer.wo).detach().T.contiguous()

    def forward(self, hidden_states: Tensor) -> Tensor:
        """Map `hidden_states` of shape (..., hidden_size) to the same shape."""
        pattern = ActivationPattern(self._input_linear(hidden_states.flatten(0, -2)))
        return pattern.multiply_dense(pattern.values, self._output_weight).view_as(hidden_states)


@torch.no_grad()
def optimize_encoder_for_inference(model: GraphT5, prepack: Prepacker) -> None:
    """Replace the linear and feed-forward layers of the encoder with prepacked ones, in place.

    The new layers have no parameters, so `model` can no longer be trained, saved or moved.

    Args:
        model: A model whose trained weights are loaded.
        prepack: Converts each merged weight.
    """
    _replace_layers(model.t5.encoder, prepack)


def _replace_layers(parent: nn.Module, prepack: Prepacker) -> None:
    for name, child in parent.named_children():
        if isinstance(child, SparseFeedForward):
            setattr(parent, name, PrepackedFeedForward(child, prepack))
        elif isinstance(child, FusedLoraLinear | nn.Linear):
            setattr(parent, name, PrepackedLinear(child, prepack))
        else:
            _replace_layers(child, prepack)

"""LoRA from peft on every linear layer of both T5 stacks, with fused additions."""

from typing import NamedTuple

import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners import lora
from torch import Tensor, nn
from torch.autograd.function import BackwardCFunction

from grasame_dgl.runtime.matmul import apply_linear

_TARGET_MODULES = r".*\.(q|k|v|o|wi|wi_0|wi_1|wo)"


class LoraFactors(NamedTuple):
    """The tensors of a layer whose effective weight is `base_weight + up @ down`.

    Attributes:
        base_weight: The frozen weight, shape (out_features, in_features).
        down: LoRA's A, shape (rank, in_features).
        up: LoRA's B, shape (out_features, rank).
    """

    base_weight: Tensor
    down: Tensor
    up: Tensor


def add_lora(t5: nn.Module, rank: int) -> None:
    """Replace the linear layers of the stacks of `t5` with `FusedLoraLinear` layers of `rank`."""
    config = LoraConfig(r=rank, lora_alpha=rank, target_modules=_TARGET_MODULES)
    config._register_custom_module({nn.Linear: FusedLoraLinear})
    inject_adapter_in_model(config, t5)


def compute_merged_weight(layer: nn.Module) -> Tensor:
    """Return the fp32 weight of a linear `layer` plus its LoRA update. `layer` is not modified."""
    if isinstance(layer, FusedLoraLinear):
        base_weight, down, up = layer.get_factors()
        return torch.addmm(base_weight.float(), up, down)
    return layer.get_parameter("weight").float()


class FusedLoraLinear(lora.Linear):
    """peft's LoRA layer at scale 1, without its separate scaling and addition passes."""

    def get_factors(self) -> LoraFactors:
        """Return the frozen weight and the two trainable matrices."""
        return LoraFactors(
            self.base_layer.weight, self.lora_A.default.weight, self.lora_B.default.weight
        )

    def forward(self, inputs: Tensor) -> Tensor:
        """Map `inputs` of shape (..., in_features) to shape (..., out_features)."""
        weight, down, up = self.get_factors()
        rows, down, up = (tensor.to(weight.dtype) for tensor in (inputs.flatten(0, -2), down, up))
        return _LoraFunction.apply(rows, weight, down, up).unflatten(0, inputs.shape[:-1])


class _LoraFunction(torch.autograd.Function):
    """`inputs @ (weight + up @ down).T`, without a gradient for `weight`."""

    @staticmethod
    def forward(
        ctx: BackwardCFunction, inputs: Tensor, weight: Tensor, down: Tensor, up: Tensor
    ) -> Tensor:
        low_rank = inputs @ down.T
        ctx.save_for_backward(inputs, weight, down, up, low_rank)
        return apply_linear(inputs, weight).addmm_(low_rank, up.T)

    @staticmethod
    def backward(ctx: BackwardCFunction, gradient: Tensor) -> tuple[Tensor, None, Tensor, Tensor]:
        saved_tensors: tuple[Tensor, ...] = ctx.saved_tensors
        inputs, weight, down, up, low_rank = saved_tensors
        low_rank_gradient = gradient @ up
        input_gradient = apply_linear(gradient, weight.T).addmm_(low_rank_gradient, down)
        return input_gradient, None, low_rank_gradient.T @ inputs, gradient.T @ low_rank

"""Matrix products with frozen weights, dispatched to the fastest CPU library.

Inputs have shape (row_count, in_features) and weights (out_features, in_features). No function
in this module supports autograd.
"""

import os
from collections.abc import Callable

import torch
from torch import Tensor

LinearFunction = Callable[[Tensor], Tensor]
"""Computes `inputs @ weight.T` for a fixed weight. It is stateless, so copies can share it."""
Prepacker = Callable[[Tensor], LinearFunction]
"""Converts a weight to a `LinearFunction`."""

# oneDNN and its torch wrapper each cache kernels for 1,024 shapes by default. Packed shapes rarely
# repeat, so these caches would grow by hundreds of megabytes over a long stream.
for _variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(_variable, "64")

_CPU_CAPABILITY = torch.backends.cpu.get_cpu_capability()
_HAS_ONEDNN = torch.backends.mkldnn.is_available() and _CPU_CAPABILITY in ("AVX2", "AVX512")


def apply_linear(inputs: Tensor, weight: Tensor) -> Tensor:
    """Return `inputs @ weight.T` in the dtype of `weight`."""
    inputs = inputs.to(weight.dtype)
    # MKL, torch's default, is faster with AVX2 but does not use AVX-512 on AMD CPUs.
    if _CPU_CAPABILITY == "AVX512" and _can_use_onednn(weight):
        return _apply_onednn_linear(inputs, weight)
    return inputs @ weight.T


def prepack_weight(weight: Tensor, dtype: torch.dtype) -> LinearFunction:
    """Convert `weight` to `dtype` and to the kernel's layout, which speeds up small batches."""
    weight = weight.to(dtype)
    if _can_use_onednn(weight):
        packed_weight = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), 64)
        return lambda inputs: _apply_onednn_linear(inputs, packed_weight)
    return lambda inputs: apply_linear(inputs, weight)


def prepack_fp16_weight(weight: Tensor, dtype: torch.dtype) -> LinearFunction:
    """Like `prepack_weight`, but store an fp32 weight in fp16 on an x86 CPU.

    Arithmetic stays in fp32. Decoding small batches is limited by memory bandwidth, so this is
    faster, but the rounding can change a generated text.
    """
    if dtype != torch.float32 or not _can_use_onednn(weight):
        return prepack_weight(weight, dtype)
    packed_weight = torch.ops.quantized.linear_prepack_fp16(weight.contiguous(), None)
    return lambda inputs: torch.ops.quantized.linear_dynamic_fp16.default(inputs, packed_weight)


def _apply_onednn_linear(inputs: Tensor, weight: Tensor) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise.default(inputs, weight, None, "none", [], "")


def _can_use_onednn(weight: Tensor) -> bool:
    return _HAS_ONEDNN and weight.is_cpu and weight.dtype == torch.float32

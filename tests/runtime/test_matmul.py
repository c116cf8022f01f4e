import pytest
import torch
from torch.testing import assert_close

from grasame_dgl.runtime import matmul


@pytest.fixture
def operands():
    torch.manual_seed(0)
    return torch.randn(5, 24), torch.randn(40, 24)


@pytest.mark.parametrize("cpu_capability", ["AVX2", "AVX512"])
@pytest.mark.parametrize("is_transposed", [False, True])
def test_apply_linear_equals_matmul(monkeypatch, operands, cpu_capability, is_transposed):
    monkeypatch.setattr(matmul, "_CPU_CAPABILITY", cpu_capability)
    inputs, weight = operands
    weight = weight.T.contiguous().T if is_transposed else weight
    assert_close(matmul.apply_linear(inputs, weight), inputs @ weight.T)


@pytest.mark.parametrize(
    ("prepack", "dtype", "tolerance"),
    [
        (matmul.prepack_weight, torch.float32, 1e-5),
        (matmul.prepack_fp16_weight, torch.float32, 1e-2),
        (matmul.prepack_fp16_weight, torch.bfloat16, 1e-1),
    ],
)
def test_prepacked_weight_equals_matmul(operands, prepack, dtype, tolerance):
    inputs, weight = operands
    outputs = prepack(weight, dtype)(inputs)
    assert outputs.dtype == dtype
    assert_close(outputs.float(), inputs @ weight.T, rtol=0, atol=tolerance)

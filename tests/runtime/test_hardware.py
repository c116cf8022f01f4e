import pytest
import torch
from support import TINY_SETTINGS

from grasame_dgl import GrasameError, train
from grasame_dgl.runtime.hardware import Hardware, translate_memory_errors
from grasame_dgl.runtime.settings import HardwareSettings


@pytest.mark.parametrize(
    ("has_avx512_bf16", "has_amx", "expected_precision"),
    [(True, False, "bf16"), (False, True, "bf16"), (False, False, "fp32")],
)
def test_auto_precision_is_bf16_only_for_training_with_native_support(
    monkeypatch, has_avx512_bf16, has_amx, expected_precision
):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: has_avx512_bf16)
    monkeypatch.setattr(torch.cpu, "_is_amx_tile_supported", lambda: has_amx)
    settings = HardwareSettings(device="cpu")
    assert Hardware.from_settings(settings).precision == expected_precision
    assert Hardware.for_inference(settings).precision == "fp32"


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_explicit_precision_applies_to_training_and_inference(precision):
    settings = HardwareSettings(device="cpu", precision=precision)
    assert Hardware.from_settings(settings).precision == precision
    assert Hardware.for_inference(settings).precision == precision


@pytest.mark.parametrize("device", ["cuda", "auto"])
def test_unusable_gpu_is_reported_before_data_is_read(monkeypatch, tmp_path, device):
    def raise_kernel_error(_):
        raise RuntimeError("no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "set_device", raise_kernel_error)
    monkeypatch.setattr("shutil.which", lambda program: program == "nvidia-smi")
    with pytest.raises(GrasameError, match=r"torch 2.*no kernel image.*Install a torch build"):
        train(tmp_path / "absent", tmp_path / "run", settings=TINY_SETTINGS | {"device": device})
    assert not list(tmp_path.iterdir())


def test_allocation_failure_is_translated_with_the_remedy():
    with (
        pytest.raises(GrasameError, match=r"Out of memory\. Lower batch_size\."),
        translate_memory_errors("Lower batch_size."),
    ):
        torch.empty(2**60, dtype=torch.uint8)


def test_other_runtime_errors_are_not_translated():
    with pytest.raises(RuntimeError, match="size"), translate_memory_errors("Lower batch_size."):
        torch.ones(2) + torch.ones(3)

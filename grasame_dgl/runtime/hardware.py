"""Selection of the device and precision, and memory management."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import torch

from grasame_dgl.errors import GrasameError, summarize_error
from grasame_dgl.runtime.settings import HardwareSettings

# Parameter numbers of glibc's mallopt.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@dataclass(frozen=True)
class Hardware:
    """Where and in which precision a model runs.

    Attributes:
        device: The device of the model.
        dtype: The precision of matrix products.
        use_dense_layout: Use fixed-shape rows and a dense adjacency in place of DGL's kernels,
            which its wheels provide only for CPUs.
    """

    device: torch.device
    dtype: torch.dtype
    use_dense_layout: bool

    @classmethod
    def from_settings(cls, settings: HardwareSettings) -> Self:
        """Resolve `settings` for training.

        Raises:
            GrasameError: A GPU is selected, but torch cannot run a kernel on it.
        """
        if settings.device == "cuda" or (settings.device == "auto" and torch.cuda.is_available()):
            device = _initialize_gpu()
            has_native_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            device = torch.device("cpu")
            has_native_bf16 = is_cpu_bf16_supported()
        use_bf16 = has_native_bf16 if settings.precision == "auto" else settings.precision == "bf16"
        dtype = torch.bfloat16 if use_bf16 else torch.float32
        return cls(device, dtype, use_dense_layout=device.type == "cuda")

    @classmethod
    def for_inference(cls, settings: HardwareSettings) -> Self:
        """Like `from_settings`, but `precision="auto"` is fp32 on a CPU.

        In bf16, an output can depend on the other items of its batch.
        """
        hardware = cls.from_settings(settings)
        if settings.precision == "auto" and hardware.device.type == "cpu":
            return replace(hardware, dtype=torch.float32)
        return hardware

    @property
    def precision(self) -> str:
        """The name of `dtype` in the settings."""
        return "bf16" if self.dtype == torch.bfloat16 else "fp32"

    def autocast(self) -> torch.autocast:
        """Return a context manager that enables mixed precision if `dtype` is bf16."""
        return torch.autocast(self.device.type, torch.bfloat16, self.dtype == torch.bfloat16)

    def __str__(self) -> str:
        if self.device.type == "cuda":
            return f"{torch.cuda.get_device_name(self.device)}, {self.precision}"
        capability = torch.backends.cpu.get_cpu_capability()
        thread_count = torch.get_num_threads()
        threads = f"{thread_count} thread{'s' * (thread_count > 1)}"
        return f"{_get_cpu_name()} ({capability}), {threads}, {self.precision}"


def is_cpu_bf16_supported() -> bool:
    """Return whether the CPU has native bf16 instructions."""
    return bool(torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())


def configure_allocator() -> None:
    """Make glibc retain freed memory, which avoids page faults when tensors are reallocated."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
        mallopt(_M_MMAP_THRESHOLD, 2**26)


@contextmanager
def translate_memory_errors(remedy: str) -> Iterator[None]:
    """Convert CPU and GPU allocation failures to a `GrasameError` that ends with `remedy`."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # The CPU allocator raises RuntimeError, so only the message identifies the failure.
        is_cpu_allocator_error = "allocate memory" in str(error)
        if is_cpu_allocator_error or isinstance(error, MemoryError | torch.OutOfMemoryError):
            raise GrasameError(f"Out of memory. {remedy}") from error
        raise


def _initialize_gpu() -> torch.device:
    try:
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
        # An unsupported GPU architecture is detected only when a kernel is launched.
        torch.ones(1, device=device).add(1).item()
    except (RuntimeError, AssertionError, AttributeError) as error:
        raise GrasameError(
            f"torch {torch.__version__} (CUDA {torch.version.cuda}) cannot use a GPU: "
            f"{summarize_error(error)}. Install a torch build for your GPU and driver, "
            "or set device=cpu."
        ) from error
    return device


def _get_cpu_name() -> str:
    cpuinfo_path = Path("/proc/cpuinfo")
    lines = cpuinfo_path.read_text().splitlines() if cpuinfo_path.exists() else []
    names = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    return next(names, platform.processor() or platform.machine())

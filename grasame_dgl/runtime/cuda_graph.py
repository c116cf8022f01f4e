"""Capture and replay of a forward and backward pass as a CUDA graph."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, cuda

from grasame_dgl.errors import GrasameError, summarize_error

WARMUP_CALL_COUNT = 3
"""cuBLAS and autograd initialize lazily in the first calls, which cannot be captured."""


class CudaGraphRunner:
    """Runs a function eagerly for `WARMUP_CALL_COUNT` calls, and then as a CUDA graph.

    Args:
        compute: The function. It must not read tensor values on the host. If it runs a backward
            pass, the gradient tensors must be zeroed in place between calls, never replaced.
        device: The GPU to which the inputs are copied.
    """

    def __init__(self, compute: Callable[[Sequence[Tensor]], Tensor], device: torch.device) -> None:
        self._compute, self._device = compute, device
        self._static_inputs: list[Tensor] = []
        self._call_count = 0

    def __call__(self, inputs: Sequence[Tensor]) -> Tensor:
        """Return `compute(inputs)`. The shapes of `inputs` must be the same in every call.

        Raises:
            GrasameError: The function cannot be captured.
        """
        if not self._static_inputs:
            self._static_inputs = [
                torch.empty_like(tensor, device=self._device) for tensor in inputs
            ]
        for static_input, tensor in zip(self._static_inputs, inputs, strict=True):
            static_input.copy_(tensor, non_blocking=True)
        self._call_count += 1
        if self._call_count <= WARMUP_CALL_COUNT:
            return self._run_on_side_stream()
        if self._call_count == WARMUP_CALL_COUNT + 1:
            self._capture_graph()
        self._graph.replay()
        return self._static_output.clone()

    def _run_on_side_stream(self) -> Tensor:
        side_stream, main_stream = cuda.Stream(), cuda.current_stream()
        side_stream.wait_stream(main_stream)
        with cuda.stream(side_stream):
            output = self._compute(self._static_inputs)
        main_stream.wait_stream(side_stream)
        return output

    def _capture_graph(self) -> None:
        self._graph = cuda.CUDAGraph()
        try:
            # NCCL's watchdog polls from another thread, which the default error mode forbids.
            with cuda.graph(self._graph, capture_error_mode="thread_local"):
                self._static_output = self._compute(self._static_inputs)
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:
            raise GrasameError(
                f"CUDA graph capture of the training step failed ({summarize_error(error)}). "
                "Continue with --resume --set cuda_graph=false."
            ) from error

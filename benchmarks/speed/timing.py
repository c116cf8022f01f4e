"""Times an implementation in a new process, so that no allocator state or cache is shared."""

import multiprocessing
import pkgutil
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from grasame_dgl.benchmarks.speed.workload import Workload
from grasame_dgl.training.settings import TrainerSettings


class Timing(NamedTuple):
    """The measurements of one implementation."""

    pass_seconds: list[float]
    setup_seconds: float
    """The time for imports, model loading and data preparation."""
    peak_gigabytes: float
    texts: list[str] | None


def call_by_name(function_path: str, *arguments: object) -> Any:
    """Import and call `function_path`, which is `module:function` within this package."""
    return pkgutil.resolve_name(f"{__package__}.{function_path}")(*arguments)


def call_in_subprocess(function_path: str, *arguments: object) -> Any:
    """Run `call_by_name` in a newly spawned process, and return its result."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        return executor.submit(call_by_name, function_path, *arguments).result()


def time_implementation(
    implementation: str, workload: Workload[TrainerSettings], repeat_count: int
) -> Timing:
    """Time a warm-up pass and `repeat_count` further passes.

    Args:
        implementation: The `module:function` that takes `workload` and returns a `PassFunction`.
        workload: The input of that function.
        repeat_count: The number of reported passes. With 0, the warm-up pass is reported.
    """
    start_time = time.perf_counter()
    import torch

    from grasame_dgl.runtime.hardware import configure_allocator

    def read_synchronized_clock() -> float:
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        return time.perf_counter()

    if workload.use_tuned_allocator:
        configure_allocator()
    torch.manual_seed(workload.settings.seed)
    run_pass = call_by_name(implementation, workload)
    setup_seconds = read_synchronized_clock() - start_time
    pass_seconds = []
    for _ in range(1 + repeat_count):
        start_time = read_synchronized_clock()
        texts = run_pass()
        pass_seconds.append(read_synchronized_clock() - start_time)
    is_on_gpu = torch.cuda.is_initialized()
    peak_bytes = torch.cuda.max_memory_allocated() if is_on_gpu else _read_peak_resident_bytes()
    return Timing(pass_seconds[1:] or pass_seconds, setup_seconds, peak_bytes / 1e9, texts)


def _read_peak_resident_bytes() -> int:
    # On Linux, getrusage reports the parent's peak if that is higher.
    if sys.platform == "linux":
        return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

"""Compares grasame-dgl with its peers on one workload, and formats the results."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean, median
from typing import TypedDict

import torch

from grasame_dgl.benchmarks.speed import timing
from grasame_dgl.benchmarks.speed.workload import Workload
from grasame_dgl.observer import logger
from grasame_dgl.training.settings import TrainerSettings

_GRASAME_NAME = "grasame-dgl"
_TABLE_HEADER = (
    "Work",
    "Implementation",
    "Batch",
    "Per second",
    "Range",
    "Speedup",
    "Same texts",
    "Setup s",
    "Peak GB",
)


class SpeedRecord(TypedDict):
    """One implementation's row in the JSON results.

    `contender` is its name, `rates` holds units per second for each pass, and `our_lead` is its
    median time divided by grasame-dgl's.
    """

    work: str
    contender: str
    batch: int | None
    unit: str
    count: int
    rates: list[float]
    our_lead: float
    same_texts: int | None
    words_in_a_text: float | None
    setup_seconds: float
    peak_gigabytes: float


class SpeedComparison:
    """Measures grasame-dgl first, and then each peer relative to it.

    Args:
        label: The name of the work in the table.
        unit: What is counted, in the plural.
        unit_count: The number of units per pass.
        repeat_count: The number of timed passes.
    """

    def __init__(self, label: str, unit: str, unit_count: int, repeat_count: int) -> None:
        self._label, self._unit = label, unit
        self._unit_count, self._repeat_count = unit_count, repeat_count
        self._grasame_seconds = 0.0
        self.grasame_texts: list[str] = []

    def measure_grasame(
        self, implementation: str, workload: Workload[TrainerSettings]
    ) -> SpeedRecord:
        """Time grasame-dgl's `implementation`, and keep its time and texts as the baseline."""
        result = self._time_implementation(implementation, workload, self._repeat_count)
        self._grasame_seconds = median(result.pass_seconds)
        self.grasame_texts = result.texts or []
        return self._build_record(_GRASAME_NAME, workload, result)

    def measure_peer(
        self,
        name: str,
        implementation: str,
        workload: Workload[TrainerSettings],
        batch_sizes: Sequence[int],
        repeat_with_tuned_allocator: bool = False,
    ) -> Iterator[SpeedRecord]:
        """Time a peer at the fastest of `batch_sizes`, and optionally with the tuned allocator."""
        candidates = [replace(workload, batch_size=batch_size) for batch_size in batch_sizes]
        workload = candidates[0]
        if len(candidates) > 1:
            workload = min(candidates, key=lambda trial: self._time_trial(implementation, trial))
        variants = {name: workload}
        if repeat_with_tuned_allocator:
            variants[f"{name}, our allocator"] = replace(workload, use_tuned_allocator=True)
        for variant_name, variant in variants.items():
            result = self._time_implementation(implementation, variant, self._repeat_count)
            yield self._build_record(variant_name, variant, result)

    def _time_trial(self, implementation: str, workload: Workload[TrainerSettings]) -> float:
        try:
            return self._time_implementation(implementation, workload, 0).pass_seconds[0]
        except torch.OutOfMemoryError:
            return math.inf

    def _time_implementation(
        self, implementation: str, workload: Workload[TrainerSettings], repeat_count: int
    ) -> timing.Timing:
        result = timing.call_in_subprocess(
            "timing:time_implementation", implementation, workload, repeat_count
        )
        logger.info(
            "%s: %s, batch size %s: %.1f %s/s",
            self._label,
            implementation,
            workload.batch_size or "default",
            self._unit_count / median(result.pass_seconds),
            self._unit,
        )
        return result

    def _build_record(
        self, name: str, workload: Workload[TrainerSettings], result: timing.Timing
    ) -> SpeedRecord:
        texts = result.texts or []
        text_pairs = zip(texts, self.grasame_texts, strict=True)
        match_count = sum(text == grasame_text for text, grasame_text in text_pairs)
        return {
            "work": self._label,
            "contender": name,
            "batch": workload.batch_size or None,
            "unit": self._unit,
            "count": self._unit_count,
            "rates": [self._unit_count / seconds for seconds in result.pass_seconds],
            "our_lead": median(result.pass_seconds) / self._grasame_seconds,
            "same_texts": match_count if texts else None,
            "words_in_a_text": fmean(len(text.split()) for text in texts) if texts else None,
            "setup_seconds": result.setup_seconds,
            "peak_gigabytes": result.peak_gigabytes,
        }


def build_speed_table(records: Sequence[SpeedRecord]) -> tuple[Sequence[str], list[list[str]]]:
    """Return the header and the formatted rows for `records`."""
    return _TABLE_HEADER, [_format_record(record) for record in records]


def _format_record(record: SpeedRecord) -> list[str]:
    is_peer, rates = record["contender"] != _GRASAME_NAME, record["rates"]
    has_texts = record["same_texts"] is not None
    return [
        record["work"],
        record["contender"],
        str(record["batch"] or "default"),
        f"{median(rates):.1f} {record['unit']}",
        f"{min(rates):.1f}-{max(rates):.1f}",
        f"{record['our_lead']:.2f}x" if is_peer else "",
        f"{record['same_texts']}/{record['count']}" if is_peer and has_texts else "",
        f"{record['setup_seconds']:.1f}",
        f"{record['peak_gigabytes']:.2f}",
    ]

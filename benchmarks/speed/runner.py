"""The `speed` benchmark: selects the workloads, peers and batch sizes, and collects the results."""

import importlib.util
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from grasame_dgl.benchmarks.catalogue import Request, Summary
from grasame_dgl.benchmarks.speed import timing
from grasame_dgl.benchmarks.speed.comparison import SpeedComparison, SpeedRecord, build_speed_table
from grasame_dgl.benchmarks.speed.startup import measure_startup_seconds
from grasame_dgl.benchmarks.speed.workload import (
    SpeedSettings,
    TextWorkload,
    sample_training_examples,
)
from grasame_dgl.data.corpus import read_train_and_dev, subsample_examples
from grasame_dgl.data.sources import open_corpus
from grasame_dgl.errors import GrasameError
from grasame_dgl.graph.vocabulary import Vocabulary
from grasame_dgl.graph_to_text.job import resolve_settings, train
from grasame_dgl.graph_to_text.run import GraphToTextRun
from grasame_dgl.runtime.hardware import Hardware
from grasame_dgl.utils.config import validate_settings
from grasame_dgl.utils.files import write_json


class _WorkloadSizes(NamedTuple):
    pair_count: int
    training_batch_sizes: Sequence[int]
    graph_count: int
    generation_batch_sizes: Sequence[int]


_CPU_SIZES = _WorkloadSizes(256, (8, 16, 32), 128, (16, 32, 64))
_GPU_SIZES = _WorkloadSizes(8192, (32, 64, 128), 1600, (100, 200, 400))
_SINGLE_GRAPH_COUNT = 12
_PAPER_BATCH_SIZE = 10
_SHORT_TRAINING_OVERRIDES = {"epochs": 1, "max_train_graphs": 600, "max_dev_graphs": 8}
_OPTIONAL_PEERS = {"ctranslate2": "CTranslate2", "torch_geometric": "PyG"}


class SpeedRunner:
    """The `Runner` for `benchmark speed`.

    Raises:
        GrasameError: A setting or the data is invalid, or `tuning` is `full`.
    """

    def __init__(self, request: Request) -> None:
        self._request = request
        self._corpus = open_corpus(request.data or "webnlg", request.selection, request.observer)
        overrides = dict(request.settings)
        options = {
            key: overrides.pop(key) for key in SpeedSettings.model_fields if key in overrides
        }
        self._options = validate_settings(SpeedSettings, options)
        self._settings = resolve_settings(self._options.preset, overrides)
        if self._settings.tuning == "full":
            raise GrasameError(
                "tuning=full has no peer to compare with. Use the preset default or frozen."
            )
        self._hardware = Hardware.from_settings(self._settings)
        self._is_on_cpu = self._hardware.device.type != "cuda"
        self._default_sizes = _CPU_SIZES if self._is_on_cpu else _GPU_SIZES
        self._precisions = [self._hardware.precision]
        if (
            self._is_on_cpu
            and self._settings.precision == "auto"
            and "fp32" not in self._precisions
        ):
            self._precisions.insert(0, "fp32")
        self._train_examples, self._dev_examples = read_train_and_dev(
            self._corpus, self._settings.seed
        )
        self._vocabulary = Vocabulary.load(self._settings.model, self._settings.linearization)
        self._records: list[SpeedRecord] = []
        self._startup_seconds: dict[str, float] = {}
        self._notes: list[str] = []

    def estimate(self) -> str:
        return "Estimated time: 20 minutes for T5-small on two cores. Keep the machine idle."

    def run(self) -> None:
        self._notes += [
            f"{self._hardware}; {self._settings.model}; {self._corpus.name}; "
            f"seed {self._settings.seed}.",
            f"Rates are medians of {self._options.repeats} passes after a warm-up pass.",
        ]
        for record in self._measure_throughput():
            self._records.append(record)
            self._write_results()
        if "start" in self._options.work:
            self._startup_seconds = measure_startup_seconds(
                self._corpus, self._settings, self._options.repeats
            )
            for label, seconds in self._startup_seconds.items():
                self._notes.append(f"{label}: {seconds:.2f} s.")
        self._write_results()

    def summary(self) -> Summary:
        return Summary("Speed against peers", *build_speed_table(self._records), self._notes)

    def _write_results(self) -> None:
        installed_peers = filter(importlib.util.find_spec, _OPTIONAL_PEERS)
        packages = ["torch", "transformers", "peft", *installed_peers]
        results = {
            "settings": dict(self._request.settings),
            "versions": {package: version(package) for package in packages},
            "rows": self._records,
            "start_up_seconds": self._startup_seconds,
            "notes": self._notes,
        }
        write_json(self._request.out / "speed.json", results)

    def _measure_throughput(self) -> Iterator[SpeedRecord]:
        if "train" in self._options.work:
            for precision in self._precisions:
                yield from self._compare_training(precision)
        if {"generate", "single"} & set(self._options.work):
            with tempfile.TemporaryDirectory() as directory:
                yield from self._measure_generation(Path(directory))

    def _compare_training(self, precision: str) -> Iterator[SpeedRecord]:
        batch_sizes = self._options.batches or self._default_sizes.training_batch_sizes
        examples = sample_training_examples(
            self._train_examples,
            self._vocabulary,
            self._options.pairs or self._default_sizes.pair_count,
            max(batch_sizes),
        )

        def build_workload(precision: str) -> TextWorkload:
            settings = self._settings.model_copy(update={"precision": precision})
            return TextWorkload(settings=settings, examples=examples)

        workload = build_workload(precision)
        pair_count = sum(len(example.references) for example in examples)
        label = f"train, {precision}"
        comparison = SpeedComparison(label, "pairs", pair_count, self._options.repeats)
        yield comparison.measure_grasame("grasame:prepare_training", workload)
        if self._settings.tuning != "frozen":
            name, implementation = "transformers + peft", "training_peers:prepare_peft"
            yield from comparison.measure_peer(
                name, implementation, workload, batch_sizes, self._is_on_cpu
            )
        elif self._check_peer_installed("torch_geometric"):
            name, implementation = "transformers + PyG", "training_peers:prepare_pyg"
            yield from comparison.measure_peer(
                name, implementation, workload, batch_sizes, self._is_on_cpu
            )
            yield from comparison.measure_peer(
                "the paper's stack, fp32",
                implementation,
                build_workload("fp32"),
                [_PAPER_BATCH_SIZE],
            )

    def _measure_generation(self, temporary_directory: Path) -> Iterator[SpeedRecord]:
        run = self._options.run
        if not run:
            overrides = self._settings.model_dump() | _SHORT_TRAINING_OVERRIDES
            run = str(train(self._corpus, temporary_directory / "run", settings=overrides))
        settings = GraphToTextRun.open(run).settings
        self._notes.append(
            f"Generation: {settings.beams} beams on dev graphs, with faithful=false."
        )
        use_ctranslate2 = self._is_on_cpu and self._check_peer_installed("ctranslate2")
        graph_count = self._options.graphs or self._default_sizes.graph_count
        batched = TextWorkload(
            settings=settings,
            examples=(examples := subsample_examples(self._dev_examples, graph_count)),
            run=run,
            export_directory=temporary_directory / "exported",
        )
        timing.call_in_subprocess("generation_peers:export_run", batched, use_ctranslate2)
        single_examples = subsample_examples(examples, _SINGLE_GRAPH_COUNT)
        single = replace(batched, examples=single_examples, batch_size=1)
        for work, workload in {"generate": batched, "single": single}.items():
            if work not in self._options.work:
                continue
            for precision in self._precisions:
                yield from self._compare_generation(work, workload, precision, is_fast=False)
            if use_ctranslate2:
                yield from self._compare_generation(work, workload, "fp32", is_fast=True)

    def _compare_generation(
        self, work: str, workload: TextWorkload, precision: str, is_fast: bool
    ) -> Iterator[SpeedRecord]:
        """Compare `fast` mode with CTranslate2, or exact decoding with transformers."""
        hardware_overrides = {"precision": precision, "device": self._settings.device}
        workload = replace(
            workload,
            generation_overrides={**hardware_overrides, "fast": is_fast, "faithful": False},
            settings=workload.settings.model_copy(update=hardware_overrides),
        )
        label = f"{work}, {'fast' if is_fast else precision}"
        comparison = SpeedComparison(label, "graphs", len(workload.examples), self._options.repeats)
        yield comparison.measure_grasame("grasame:prepare_generation", workload)

        lengths = [len(self._vocabulary.encode(text)) + 1 for text in comparison.grasame_texts]
        workload = replace(workload, target_lengths=lengths)
        batch_sizes = self._options.batches or self._default_sizes.generation_batch_sizes
        name, implementation = (
            ("CTranslate2 int8, no GNN", "generation_peers:prepare_ctranslate2")
            if is_fast
            else ("transformers", "generation_peers:prepare_transformers")
        )
        yield from comparison.measure_peer(
            name,
            implementation,
            workload,
            [workload.batch_size] if workload.batch_size else batch_sizes,
            repeat_with_tuned_allocator=self._is_on_cpu and not is_fast,
        )

    def _check_peer_installed(self, module: str) -> bool:
        """Return whether `module` is installed, and add a note to the results if it is not."""
        is_installed = importlib.util.find_spec(module) is not None
        if not is_installed:
            name = _OPTIONAL_PEERS[module]
            self._notes.append(f'{name} was not run: pip install "grasame-dgl[peers]".')
        return is_installed

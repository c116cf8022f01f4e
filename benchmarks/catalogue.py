"""The registry of benchmarks, and the interface between a benchmark and the command line."""

import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from grasame_dgl.benchmarks.suite import SUITE_PATHS, Suite
from grasame_dgl.data.selection import Selection
from grasame_dgl.observer import NULL_OBSERVER, Observer

OWN_RUNNERS = {
    "bert-mk": ("What entity vectors add to BERT", "fusion:FusionRunner"),
    "open-domain": (
        "The built-in model and the fact checker",
        "open_domain.runner:OpenDomainRunner",
    ),
    "speed": ("Training and generation against peers", "speed.runner:SpeedRunner"),
    "transe-speed": ("TransE against PyKEEN", "speed.transe:TransERunner"),
}
"""Benchmarks that are implemented in code: name -> (title, `module:class` within this package).

The class takes a `Request` and implements `Runner`.
"""

_SUITE_RUNNER = "runner:SuiteRunner"


@dataclass(frozen=True)
class Request:
    """The options of one `benchmark` command.

    Attributes:
        out: The directory for results and runs.
        data: The dataset, or None for the benchmark's default.
        selection: How the dataset is read.
        scale: A key of `scales.yaml`.
        seeds: The number of consecutive seeds.
        settings: The `--set` overrides.
        metrics: The metrics to compute, or None for all.
        observer: Receives progress updates.
    """

    out: Path
    data: str | None = None
    selection: Selection = field(default_factory=Selection)
    scale: str = "laptop"
    seeds: int = 1
    settings: Mapping[str, object] = field(default_factory=dict)
    metrics: Sequence[str] | None = None
    observer: Observer = NULL_OBSERVER


class Summary(NamedTuple):
    """A results table, with its title and footnotes."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str]


class Runner(Protocol):
    """A benchmark, as the `benchmark` command calls it."""

    def estimate(self) -> str:
        """Return a sentence about the remaining work and its duration."""

    def run(self) -> object:
        """Do the remaining work, and write the results into the request's `out` directory."""

    def summary(self) -> Summary:
        """Return the results so far. With `--dry-run`, it is called without `run`."""


def list_benchmarks() -> dict[str, str]:
    """Return the title of every built-in benchmark, by name."""
    suite_titles = {name: Suite.load(name).title for name in SUITE_PATHS}
    return suite_titles | {name: title for name, (title, _) in OWN_RUNNERS.items()}


def create_runner(name: str, request: Request) -> Runner:
    """Return the runner for a benchmark's name or a suite's YAML file.

    Raises:
        GrasameError: `name` is unknown, or `request` is invalid for the benchmark.
    """
    if name in OWN_RUNNERS:
        _, class_path = OWN_RUNNERS[name]
        return pkgutil.resolve_name(f"{__package__}.{class_path}")(request)
    return pkgutil.resolve_name(f"{__package__}.{_SUITE_RUNNER}")(name, request)

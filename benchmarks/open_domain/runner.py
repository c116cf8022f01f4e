"""The `Runner` of the open-domain benchmark."""

import json
from pathlib import Path
from typing import Literal

from pydantic import Field

from grasame_dgl.benchmarks.catalogue import Request, Summary
from grasame_dgl.benchmarks.open_domain.measurements import PARTS, Measurements
from grasame_dgl.errors import GrasameError
from grasame_dgl.runtime.hardware import Hardware
from grasame_dgl.runtime.settings import HardwareSettings
from grasame_dgl.utils.config import StrictSettings, validate_settings
from grasame_dgl.utils.files import write_json
from grasame_dgl.utils.hub import BUILT_IN_NAME

_PARTS_WITHOUT_DATA = ("generation", "checker")
_SMOKE_GRAPH_COUNT = 6


class OpenDomainSettings(StrictSettings):
    """The `--set` options of the benchmark."""

    run: str = BUILT_IN_NAME
    """The run to measure."""
    split: Literal["dev", "test"] = "test"
    """The split of every dataset. The human ratings have only a test split."""
    max_graphs: int | None = Field(None, ge=1)
    """Measure a fixed sample of this many graphs of each dataset."""
    parts: str | None = None
    """A comma-separated subset of the parts. By default, all that `--data` allows."""


class OpenDomainRunner:
    """Runs the automatic parts of the open-domain benchmark, and writes one JSON file for each.

    Raises:
        GrasameError: A setting is invalid, or a selected part needs `--data`.
    """

    def __init__(self, request: Request) -> None:
        self._request = request
        self._settings = settings = validate_settings(OpenDomainSettings, request.settings)
        available = list(PARTS if request.data else _PARTS_WITHOUT_DATA)
        self._parts = settings.parts.split(",") if settings.parts else available
        if unavailable := [part for part in self._parts if part not in available]:
            raise GrasameError(
                f"Part '{unavailable[0]}' is not available. The parts are {', '.join(PARTS)}; all "
                "but the first two need --data, a directory with the public datasets."
            )

    def estimate(self) -> str:
        return f"Parts to run: {', '.join(self._parts)}. All five take about an hour of one core."

    def run(self) -> None:
        request, settings = self._request, self._settings
        max_graphs = _SMOKE_GRAPH_COUNT if request.scale == "smoke" else settings.max_graphs
        data_directory = Path(request.data or ".").expanduser()
        measurements = Measurements(
            settings.run, settings.split, data_directory, max_graphs, request.observer
        )
        hardware = str(Hardware.for_inference(HardwareSettings()))
        for part in self._parts:
            result = {"run": settings.run, "split": settings.split, "hardware": hardware}
            write_json(self._get_path(part), {**result, "figures": PARTS[part](measurements)})

    def summary(self) -> Summary:
        paths = {part: self._get_path(part) for part in self._parts}
        results = {part: json.loads(p.read_bytes()) for part, p in paths.items() if p.exists()}
        rows = [
            [part, label, format_figure(value)]
            for part, result in results.items()
            for label, value in result["figures"].items()
        ]
        notes = {"Run {run}, {split} split, on {hardware}.".format(**r) for r in results.values()}
        return Summary("Open-domain graphs", ["Part", "Figure", "Value"], rows, sorted(notes))

    def _get_path(self, part: str) -> Path:
        suffix = "-smoke" if self._request.scale == "smoke" else ""
        return self._request.out / f"open-domain-{part}{suffix}.json"


def format_figure(value: float | None) -> str:
    """Format a count as it is, and any other figure with three significant digits."""
    if value is None:
        return "missing"
    return str(value) if isinstance(value, int) else f"{value:#.3g}"

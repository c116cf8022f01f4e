"""The schema of a suite's JSON results, and their aggregation over seeds."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypedDict

from grasame_dgl.benchmarks.suite import Scale, Suite, SuiteKind, SuiteRow
from grasame_dgl.graph_to_text.run import GraphToTextRun
from grasame_dgl.scoring.protocols import METRIC_LABELS
from grasame_dgl.scoring.report import Report
from grasame_dgl.storage.run_directory import METRICS_FILE

_TARGET_LOSS_RECORD_COUNT = 200


class ScoredRun(NamedTuple):
    """A finished run and its evaluation report."""

    run: GraphToTextRun
    report: Report


class AggregateScore(TypedDict):
    """A metric over seeds. `interval` is the mean of the runs' 95% bootstrap intervals."""

    mean: float
    sd: float | None
    interval: list[float]


class RunResults(TypedDict):
    """One run. `metrics` holds the records of `metrics.jsonl`, with the losses subsampled."""

    seed: int
    folder: str
    settings: dict[str, object]
    hardware: str
    scores: Report
    metrics: list[Mapping[str, object]]


class RowResults(TypedDict):
    """One row. `by_size` and `by_seen` hold BLEU; a row with `is_quoted` is never trained."""

    name: str
    is_quoted: bool
    published: dict[str, float]
    scores: dict[str, AggregateScore | None]
    by_size: dict[str, AggregateScore]
    by_seen: dict[str, AggregateScore]
    trainable_parameters: int | None
    training_seconds: float | None
    runs: list[RunResults]


class SuiteResults(TypedDict):
    """The content of `SUITE-SCALE.json`."""

    name: str
    title: str
    split: str
    protocol: str
    kind: SuiteKind
    by_seen: bool
    scale: str
    data: str
    notes: list[str]
    rows: list[RowResults]


def aggregate_results(
    suite: Suite,
    scale: Scale,
    overrides: Mapping[str, object],
    dataset_name: str,
    runs_by_row: Mapping[str, Sequence[ScoredRun]],
    include_published: bool,
) -> SuiteResults:
    """Combine the scored runs of each row.

    Args:
        suite: The suite that was run.
        scale: The scale that it was run at.
        overrides: The `--set` values, which the notes list.
        dataset_name: The name of the data that was used.
        runs_by_row: The scored runs of each row, one per seed.
        include_published: Whether the suite's published scores apply to that data.
    """
    scale_note = f"Scale: {', '.join([scale.name, *_format_assignments(overrides)])}."
    if scale.name == "smoke":
        scale_note += " It only checks that the suite runs; its scores are not meaningful."
    notes = [
        scale_note,
        "Cells are mean ± standard deviation over seeds, with the published score in brackets.",
        suite.published_note
        if include_published
        else f"The published scores do not apply to {dataset_name} and are omitted.",
        *_iter_run_notes([run for runs in runs_by_row.values() for run in runs]),
    ]
    return {
        "name": suite.name,
        "title": suite.title,
        "split": suite.split,
        "protocol": suite.protocol,
        "kind": suite.kind,
        "by_seen": suite.by_seen,
        "scale": scale.name,
        "data": dataset_name,
        "notes": list(dict.fromkeys(filter(None, notes))),
        "rows": [
            _aggregate_row(row, runs_by_row[row.name], include_published)
            for row in suite.rows
            if row.form or include_published
        ],
    }


def _format_assignments(values: Mapping[str, object]) -> list[str]:
    return [f"{key}={value}" for key, value in values.items()]


def _iter_run_notes(scored_runs: Sequence[ScoredRun]) -> Iterator[str]:
    """Yield the notes on every run, grouped by subject. The caller removes duplicates."""
    reports = [report for _, report in scored_runs]
    for run, _ in scored_runs:
        yield f"Trained from {run.manifest.base_model} on {run.manifest.hardware}."
    for report in reports:
        yield f"Decoding: {', '.join(_format_assignments(report['decoding']))}."
    for report in reports:
        yield f"Trained on {report['graphs_trained_on']} of the {report['count']} scored graphs."
    for report in reports:
        for metric, reason in report["unavailable"].items():
            yield f"{METRIC_LABELS[metric]} is missing: {reason}."
    for report in reports:
        yield f"Signature: {report['signature']}"


def _aggregate_row(
    row: SuiteRow, scored_runs: Sequence[ScoredRun], include_published: bool
) -> RowResults:
    reports = [report for _, report in scored_runs]
    manifests = [run.manifest for run, _ in scored_runs]
    durations = [manifest.progress.training_seconds for manifest in manifests]

    def aggregate_breakdown(breakdown: str) -> dict[str, AggregateScore]:
        return {
            group: score
            for group in (reports[0][breakdown] if reports else ())
            if (
                score := _aggregate_metric([report[breakdown][group] for report in reports], "bleu")
            )
        }

    return {
        "name": row.name,
        "is_quoted": row.form is None,
        "published": row.published if include_published else {},
        "scores": {metric: _aggregate_metric(reports, metric) for metric in METRIC_LABELS},
        "by_size": aggregate_breakdown("by_size"),
        "by_seen": aggregate_breakdown("by_seen"),
        "trainable_parameters": manifests[0].trainable_parameters if manifests else None,
        "training_seconds": statistics.fmean(durations) if durations else None,
        "runs": [_summarize_run(run, report) for run, report in scored_runs],
    }


def _summarize_run(run: GraphToTextRun, report: Report) -> RunResults:
    records = run.read_records(METRICS_FILE)
    stride = max(1, len(records) // _TARGET_LOSS_RECORD_COUNT)
    return {
        "seed": run.settings.seed,
        "folder": f"runs/{Path(run.name).name}",
        "settings": run.settings.model_dump(),
        "hardware": run.manifest.hardware,
        "scores": report,
        "metrics": [
            record
            for index, record in enumerate(records)
            if "loss" not in record or index % stride == 0
        ],
    }


def _aggregate_metric(reports: Sequence[Report], metric: str) -> AggregateScore | None:
    values = [report[metric] for report in reports]
    if not values or None in values:
        return None
    intervals = [report["intervals"][metric] for report in reports]
    return {
        "mean": statistics.fmean(values),
        "sd": statistics.stdev(values) if len(values) > 1 else None,
        "interval": [statistics.fmean(bounds) for bounds in zip(*intervals, strict=True)],
    }

"""Formatting of results as Markdown, LaTeX and CSV tables."""

import re
import statistics
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from tabulate import tabulate

from grasame_dgl.benchmarks.catalogue import Summary
from grasame_dgl.benchmarks.results import AggregateScore, RowResults, SuiteResults
from grasame_dgl.scoring.bootstrap import PairedTest
from grasame_dgl.scoring.protocols import METRIC_LABELS
from grasame_dgl.utils.spreadsheet import format_spreadsheet

NOT_RUN = "not run"

_TRIPLE_COUNTS = tuple("1234567")
_LATEX_SYMBOLS = {"±": r"$\pm$", "λ": r"$\lambda$"}
_CSV_HEADER = (
    "model",
    "measure",
    "mean",
    "sd",
    "published",
    "seeds",
    "trainable_parameters",
    "training_seconds",
)


class _Cell(NamedTuple):
    column: str
    mean: float | None
    standard_deviation: float | None
    published: float | None
    placeholder: str
    """Shown if `mean` is None."""
    is_difference: bool = False

    def __str__(self) -> str:
        format_spec = "+.2f" if self.is_difference else ".2f"
        parts = [
            self.placeholder if self.mean is None else format(self.mean, format_spec),
            "" if self.standard_deviation is None else f"± {self.standard_deviation:.2f}",
            "" if self.published is None else f"[{self.published:{format_spec}}]",
        ]
        return " ".join(filter(None, parts))


def summarize_results(results: SuiteResults) -> Summary:
    """Return the suite's table. Its notes start with the paired tests, if there are any."""
    notes = [*_iter_comparison_notes(results), *results["notes"]]
    return Summary(results["title"], *_build_table(results), notes)


def format_markdown_page(summary: Summary) -> str:
    """Return a Markdown document with the title, table and notes of `summary`."""
    title = f"# {_escape_markdown(summary.title)}"
    table = format_markdown_table(summary.header, summary.rows)
    return "\n\n".join([title, table, *map(_escape_markdown, summary.notes)]) + "\n"


def format_markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Return a GitHub-flavored table, escaping Markdown syntax in `rows`."""
    escaped_rows = [list(map(_escape_markdown, row)) for row in rows]
    return tabulate(escaped_rows, header, "github", disable_numparse=True)


def format_latex(results: SuiteResults) -> str:
    """Return a booktabs table, preceded by the title and notes as comments."""
    header, rows = _build_table(results)
    table = tabulate(rows, header, "latex_booktabs", disable_numparse=True)
    comments = (f"% {' '.join(line.split())}\n" for line in (results["title"], *results["notes"]))
    return "".join(comments) + table.translate(str.maketrans(_LATEX_SYMBOLS)) + "\n"


def format_csv(results: SuiteResults) -> str:
    """Return one CSV record per table cell, with unrounded numbers."""
    records = (
        [
            _format_row_name(row, results),
            cell.column,
            cell.placeholder if cell.mean is None else cell.mean,
            cell.standard_deviation,
            cell.published,
            len(row["runs"]),
            row["trainable_parameters"],
            row["training_seconds"],
        ]
        for row in results["rows"]
        for cell in _iter_cells(row, results)
    )
    return format_spreadsheet([_CSV_HEADER, *records])


def format_paired_test(test: PairedTest) -> str:
    """Return the difference, its 95% interval and its p-value."""
    lower, upper = test["interval"]
    return f"{test['difference']:+.2f} ({lower:+.2f} to {upper:+.2f}), p = {test['p']:.3f}"


def format_seed_mean(scores_by_seed: Mapping[int, float]) -> str:
    """Return the mean, with the standard deviation if there are several seeds."""
    scores = list(scores_by_seed.values())
    if len(scores) < 2:
        return f"{scores[0]:.2f}" if scores else NOT_RUN
    return f"{statistics.fmean(scores):.2f} ± {statistics.stdev(scores):.2f}"


def format_seed_difference(
    scores_by_seed: Mapping[int, float], baseline_by_seed: Mapping[int, float]
) -> str:
    """Return the mean difference over shared seeds, with a paired t-test's p-value if defined."""
    from scipy.stats import ttest_1samp

    seeds = [seed for seed in scores_by_seed if seed in baseline_by_seed]
    differences = [scores_by_seed[seed] - baseline_by_seed[seed] for seed in seeds]
    if len(set(differences)) < 2:
        return f"{differences[0]:+.2f}" if differences else NOT_RUN
    return f"{statistics.fmean(differences):+.2f} (p = {ttest_1samp(differences, 0).pvalue:.3f})"


def _escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_|<>$&]|\](?=[(\[])", r"\\\g<0>", " ".join(text.split()))


def _build_table(results: SuiteResults) -> tuple[list[str], list[list[str]]]:
    score_columns = [cell.column for cell in _iter_cells(results["rows"][0], results)]
    rows = [
        [_format_row_name(row, results), *map(str, _iter_cells(row, results)), *_format_costs(row)]
        for row in results["rows"]
    ]
    return ["Model", *score_columns, "Parameters", "Minutes", "Seeds"], rows


def _format_costs(row: RowResults) -> list[str]:
    parameter_count, seconds = row["trainable_parameters"], row["training_seconds"]
    if parameter_count is None or seconds is None:
        return ["", "", ""] if row["is_quoted"] else [NOT_RUN, NOT_RUN, "0"]
    return [f"{parameter_count / 1e6:.2f}M", f"{seconds / 60:.1f}", str(len(row["runs"]))]


def _iter_comparison_notes(results: SuiteResults) -> Iterator[str]:
    for row in results["rows"]:
        for run in row["runs"]:
            for metric, test in run["scores"].get("comparison", {}).items():
                label = METRIC_LABELS.get(metric, "% of triples missing")
                yield (
                    f"{row['name']} minus the first row, seed {run['seed']}, "
                    f"{label}: {format_paired_test(test)}."
                )


def _format_row_name(row: RowResults, results: SuiteResults) -> str:
    is_difference = results["kind"] == "by_size" and row is not results["rows"][0]
    return f"{row['name']} (difference)" if is_difference else row["name"]


def _iter_cells(row: RowResults, results: SuiteResults) -> Iterator[_Cell]:
    placeholder = "" if row["is_quoted"] else "missing" if row["runs"] else NOT_RUN

    def build_cell(column: str, score: AggregateScore | None, published_key: str) -> _Cell:
        mean, deviation = (score["mean"], score["sd"]) if score else (None, None)
        return _Cell(column, mean, deviation, row["published"].get(published_key), placeholder)

    if results["kind"] != "by_size":
        for metric, label in METRIC_LABELS.items():
            yield build_cell(label, row["scores"][metric], metric)
        if results["by_seen"]:
            for group in ("seen", "unseen"):
                yield build_cell(f"BLEU {group}", row["by_seen"].get(group), group)
        return
    baseline_row = results["rows"][0]
    for size in _TRIPLE_COUNTS:
        column = "1 triple" if size == "1" else f"{size} triples"
        score, baseline_score = row["by_size"].get(size), baseline_row["by_size"].get(size)
        cell = build_cell(column, score, size)
        if row["runs"] and size not in row["runs"][0]["scores"]["by_size"]:
            cell = cell._replace(placeholder="no graphs")
        if row is not baseline_row:
            mean = score["mean"] - baseline_score["mean"] if score and baseline_score else None
            cell = cell._replace(mean=mean, is_difference=True)
        yield cell

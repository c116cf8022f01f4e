"""The intervals, breakdowns and faithfulness measures of an evaluation report."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any, TypedDict

from grasame_dgl.data.example import Example
from grasame_dgl.fact_checking.base import FactChecker
from grasame_dgl.scoring.faithfulness import WorstCase, measure_faithfulness
from grasame_dgl.scoring.protocols import METRIC_LABELS
from grasame_dgl.scoring.scorer import CorpusScorer

# Not a TypedDict: metric names are among the keys, and `register_metric` adds more.
Report = dict[str, Any]


class ReportDetails(TypedDict):
    """The part of a report that `build_report` computes. docs/scoring.md describes the keys."""

    count: int
    intervals: dict[str, list[float]]
    unavailable: dict[str, str]
    by_size: dict[str, Report]
    by_category: dict[str, Report]
    by_seen: dict[str, Report]
    faithfulness: dict[str, float]
    worst: list[WorstCase]


def build_report(
    scorer: CorpusScorer,
    texts: Sequence[str],
    examples: Sequence[Example],
    seen_categories: Collection[str],
    checker: FactChecker,
) -> ReportDetails:
    """Compute the details that accompany a system's overall scores.

    Args:
        scorer: The scorer of `texts`.
        texts: One text for each example.
        examples: The graphs, each with at least one reference.
        seen_categories: The categories of the training data. If empty, `by_seen` is empty.
        checker: Finds omissions and hallucinations.
    """

    def classify_category(example: Example) -> str | None:
        if not seen_categories or example.category is None:
            return None
        return "seen" if example.category in seen_categories else "unseen"

    faithfulness, worst_cases = measure_faithfulness(texts, examples, checker)
    return {
        "count": scorer.text_count,
        "intervals": scorer.compute_intervals(),
        "unavailable": scorer.unavailable,
        "by_size": _score_groups(scorer, (len(example.triples) for example in examples)),
        "by_category": _score_groups(scorer, (example.category for example in examples)),
        "by_seen": _score_groups(scorer, map(classify_category, examples)),
        "faithfulness": faithfulness,
        "worst": worst_cases,
    }


def build_score_table(report: Report) -> tuple[list[str], list[list[str]]]:
    """Format a report as a header and rows: overall scores, intervals, then each breakdown."""
    metric_names = [
        name for name in METRIC_LABELS if name in report["intervals"] | report["unavailable"]
    ]

    def format_row(label: str, scores: Report) -> list[str]:
        cells = (
            "missing" if scores[name] is None else f"{scores[name]:.2f}" for name in metric_names
        )
        return [label, str(scores["count"]), *cells]

    intervals = (report["intervals"].get(name) for name in metric_names)
    interval_cells = ("{:.1f}-{:.1f}".format(*bounds) if bounds else "" for bounds in intervals)
    rows = [
        format_row("all", report),
        ["95% interval", "", *interval_cells],
        *(format_row(f"{name} categories", scores) for name, scores in report["by_seen"].items()),
        *(format_row(f"size {size}", scores) for size, scores in report["by_size"].items()),
        *(format_row(name, scores) for name, scores in report["by_category"].items()),
    ]
    return ["", "graphs", *(METRIC_LABELS[name] for name in metric_names)], rows


def _score_groups(
    scorer: CorpusScorer, group_keys: Iterable[str | int | None]
) -> dict[str, Report]:
    """Score each group of texts that share a key. Texts whose key is None are in no group."""
    indices_by_key = defaultdict(list)
    for index, key in enumerate(group_keys):
        if key is not None:
            indices_by_key[key].append(index)
    return {
        str(key): {
            **scorer.compute_scores(indices),
            "count": len(indices),
            "intervals": scorer.compute_intervals(indices),
        }
        for key, indices in sorted(indices_by_key.items())
    }

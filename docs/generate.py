"""Regenerates the parts of the docs that derive from the code or from `benchmarks/measured`.

Usage, from the repository root: python -m docs.generate

A generated table stands between `<!-- kind: argument -->` and `<!-- end -->`, where `kind` is a key
of `_TABLE_FORMATTERS`. The API reference and the figures are generated entirely.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import yaml
from pydantic import BaseModel

from docs.api_reference import build_api_reference
from grasame_dgl import viz
from grasame_dgl.benchmarks.fusion import summarize_fusion_results
from grasame_dgl.benchmarks.open_domain.measurements import GRAPH_DIRECTORY
from grasame_dgl.benchmarks.open_domain.runner import format_figure
from grasame_dgl.benchmarks.results import RowResults
from grasame_dgl.benchmarks.speed.comparison import build_speed_table
from grasame_dgl.benchmarks.tables import (
    NOT_RUN,
    format_markdown_table,
    format_paired_test,
    format_seed_difference,
    format_seed_mean,
)
from grasame_dgl.bert_mk.settings import EmbeddingSettings, PretrainingSettings, TaskSettings
from grasame_dgl.data.mixture import Mixture, MixtureComponent
from grasame_dgl.graph_to_text.settings import GraphToTextSettings
from grasame_dgl.scoring.protocols import METRIC_LABELS
from grasame_dgl.scoring.report import Report
from grasame_dgl.training.settings import TrainerSettings

_ROOT = Path(__file__).parent.parent
_API_PAGE = _ROOT / "docs/api.md"
_BLOCK_PATTERN = re.compile(r"(?s)(<!-- (\w+): ([\w -]+) -->\n).*?(?=<!-- end -->)")
_SETTINGS_SCHEMAS: dict[str, type[BaseModel]] = {
    "train": GraphToTextSettings,
    "embed": EmbeddingSettings,
    "pretrain": PretrainingSettings,
    "fine-tune": TaskSettings,
    "mixture": Mixture,
    "mixture-dataset": MixtureComponent,
}
_EXAMPLE_GRAPH = [
    ("Győr", "country", "Hungary"),
    ("Hungary", "capital", "Budapest"),
    ("Győr", "river", "Rába"),
]


def _load_measurement(name: str) -> Any:
    return json.loads((_ROOT / f"benchmarks/measured/{name}.json").read_bytes())


def _load_first_seed_reports(name: str) -> dict[str, Report | None]:
    rows = _load_measurement(name)["rows"]
    return {row["name"]: row["runs"][0]["scores"] if row["runs"] else None for row in rows}


def _format_settings(command: str) -> str:
    """List a command's settings. BERT-MK's tables omit those that are the same for `train`."""
    lines = ["| Setting | Default | Meaning |", "|---|---|---|"]
    for key, field in _SETTINGS_SCHEMAS[command].model_fields.items():
        base_field = TrainerSettings.model_fields.get(key)
        if (
            command != "train"
            and base_field
            and (base_field.default, base_field.description) == (field.default, field.description)
        ):
            continue
        choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
        alternatives = ", ".join(f"`{choice}`" for choice in choices if choice != field.default)
        value = "required" if field.is_required() else field.get_default(call_default_factory=True)
        default = yaml.safe_dump(value).partition("\n")[0]
        default_cell = f"`{default}` (or {alternatives})" if alternatives else f"`{default}`"
        description = " ".join((field.description or "").split())
        lines.append(f"| `{key}` | {default_cell} | {description} |")
    return "\n".join(lines)


def _format_reports(reports: dict[str, Report | None]) -> str:
    def iter_cells(report: Report) -> Iterator[str]:
        for metric in METRIC_LABELS:
            yield "{:.2f} ({:.1f}-{:.1f})".format(report[metric], *report["intervals"][metric])
        yield f"{report['faithfulness']['triples_missing']:.2f}%"

    columns = [*METRIC_LABELS.values(), "Triples missing"]
    rows = [
        [name, *(iter_cells(report) if report else [NOT_RUN] * len(columns))]
        for name, report in reports.items()
    ]
    return format_markdown_table(["Model", *columns], rows)


def _format_differences(name: str) -> str:
    _, *other_rows = _load_first_seed_reports(name).items()
    rows = [
        [
            row,
            *(map(format_paired_test, report["comparison"].values()) if report else [NOT_RUN] * 2),
        ]
        for row, report in other_rows
    ]
    return format_markdown_table(["Minus the default", "BLEU", "% of triples missing"], rows)


def _format_by_size(name: str) -> str:
    reports = _load_first_seed_reports(name)
    groups = next(filter(None, reports.values()))["by_size"]
    rows = [
        [row, *(f"{report['by_size'][size]['bleu']:.2f}" if report else NOT_RUN for size in groups)]
        for row, report in reports.items()
    ]
    graph_counts = ["Graphs", *(str(group["count"]) for group in groups.values())]
    return format_markdown_table(["BLEU by triples", *groups], [graph_counts, *rows])


def _format_variants(name: str) -> str:
    def get_scores_by_seed(row: RowResults) -> tuple[dict[int, float], dict[int, float]]:
        reports = {run["seed"]: run["scores"] for run in row["runs"]}
        return (
            {seed: report["bleu"] for seed, report in reports.items()},
            {seed: report["faithfulness"]["triples_missing"] for seed, report in reports.items()},
        )

    def iter_cells(row: RowResults, control_row: RowResults) -> Iterator[str]:
        metrics = zip(get_scores_by_seed(row), get_scores_by_seed(control_row), strict=True)
        for scores, control_scores in metrics:
            yield format_seed_mean(scores)
            yield "" if row is control_row else format_seed_difference(scores, control_scores)

    rows = _load_measurement(name)["rows"]
    header = ["Model", "BLEU", "Minus the control", "% of triples missing", "Minus the control"]
    return format_markdown_table(header, [[row["name"], *iter_cells(row, rows[0])] for row in rows])


def _format_link_prediction(names: str) -> str:
    rows = [
        [report["data"], label, *(f"{value:.3f}" for value in report[model].values())]
        for report in (_load_measurement(f"embed-{name}") for name in names.split())
        for model, label in (("transe", "TransE"), ("contextual", "contextual"))
    ]
    return format_markdown_table(["Graph", "Model", "MRR", "Hits@1", "Hits@3", "Hits@10"], rows)


def _format_text_tasks(names: str) -> str:
    rows = []
    for name in names.split():
        measurement = _load_measurement(f"bert-mk-{name}")
        report = measurement["scores"]
        scores = (report.get(metric) for metric in ("precision", "recall", "f1", "accuracy"))
        cells = ("" if score is None else f"{score:.2f}" for score in scores)
        minutes = f"{measurement['training_seconds'] / 60:.0f}"
        rows.append([report["task"], report["data"], *cells, minutes])
    header = ["Task", "Data", "Precision", "Recall", "F1", "Accuracy", "Minutes"]
    return format_markdown_table(header, rows)


def _format_fusion(name: str) -> str:
    summary = summarize_fusion_results(_load_measurement(name))
    return format_markdown_table(summary.header, summary.rows)


def _format_open_domain(parts: str) -> str:
    rows = [
        [label, format_figure(value)]
        for part in parts.split()
        for label, value in _load_measurement(f"open-domain-{part}")["figures"].items()
    ]
    return format_markdown_table(["Figure", "Value"], rows)


def _format_judged_texts(split: str) -> str:
    records = list(map(json.loads, (GRAPH_DIRECTORY / f"{split}.jsonl").read_bytes().splitlines()))
    rows = []
    for system in records[0]["outputs"]:
        outputs = [record["outputs"][system] for record in records]
        counts = (sum(o[key] for o in outputs) for key in ("wrong", "grammatical", "natural"))
        rows.append([system, *(f"{count} ({count / len(outputs):.1%})" for count in counts)])
    return format_markdown_table(
        [f"{len(records)} graphs", "Wrong", "Grammatical", "Natural"], rows
    )


def _format_speed(names: str) -> str:
    records = [record for name in names.split() for record in _load_measurement(name)["rows"]]
    header, rows = build_speed_table(records)
    columns = [index for index in range(len(header)) if any(row[index] for row in rows)]
    return format_markdown_table(
        [header[index] for index in columns], [[row[index] for index in columns] for row in rows]
    )


_TABLE_FORMATTERS = {
    "settings": _format_settings,
    "built_in": lambda name: _format_reports({name: _load_measurement(name)["scores"]}),
    "scores": lambda name: _format_reports(_load_first_seed_reports(name)),
    "differences": _format_differences,
    "by_size": _format_by_size,
    "variants": _format_variants,
    "link_prediction": _format_link_prediction,
    "text_tasks": _format_text_tasks,
    "fusion": _format_fusion,
    "open_domain": _format_open_domain,
    "judged": _format_judged_texts,
    "speed": _format_speed,
}


def regenerate_page(page: Path) -> str:
    """Return the content of `page` with its generated parts brought up to date."""
    if page == _API_PAGE:
        return build_api_reference()
    return _BLOCK_PATTERN.sub(
        lambda match: f"{match[1]}{_TABLE_FORMATTERS[match[2]](match[3])}\n",
        page.read_text(encoding="utf-8"),
    )


def main() -> None:
    """Rewrite every generated table, the API reference, and the figures."""
    model_cards = _ROOT.glob("grasame_dgl/**/*_model/README.md")
    for page in {_ROOT / "README.md", *model_cards, _API_PAGE, *_ROOT.glob("docs/*.md")}:
        content = regenerate_page(page)
        if not page.exists() or page.read_text(encoding="utf-8") != content:
            page.write_text(content, encoding="utf-8")
    results = _load_measurement("graph-laptop") | {"kind": "by_size"}
    viz.save_figure(viz.suite_figure(results), _ROOT / "docs/by-size.svg")
    viz.save_figure(viz.draw_graph(_EXAMPLE_GRAPH), _ROOT / "docs/graph.svg")


if __name__ == "__main__":
    main()

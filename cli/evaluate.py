"""The `evaluate` command."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

from grasame_dgl.cli.options import (
    PATH_OR_NAME,
    add_selection_options,
    json_option,
    make_set_option,
    metrics_option,
    open_data,
    required_data_option,
    split_option,
)
from grasame_dgl.cli.terminal import ProgressBar, format_table
from grasame_dgl.observer import logger
from grasame_dgl.utils.hub import BUILT_IN_NAME

if TYPE_CHECKING:
    from grasame_dgl.data.selection import Selection
    from grasame_dgl.scoring.faithfulness import WorstCase
    from grasame_dgl.scoring.report import Report

_MAX_DISPLAYED_CASES = 3


@click.command("evaluate")
@required_data_option
@split_option
@click.option(
    "--run",
    "run_names",
    multiple=True,
    type=PATH_OR_NAME,
    metavar="RUN",
    help=f"A run to score. Repeatable.  [default: {BUILT_IN_NAME}]",
)
@click.option(
    "--hypotheses",
    "hypothesis_files",
    multiple=True,
    type=PATH_OR_NAME,
    metavar="FILE",
    help="Texts to score, one per line. Repeatable.",
)
@click.option(
    "--protocol", default="webnlg2020", show_default=True, help="webnlg2020, jointgt or ribeiro."
)
@metrics_option
@click.option(
    "--out",
    "output_directory",
    type=PATH_OR_NAME,
    metavar="DIR",
    help="The directory for a run's texts and scores.  [default: RUN/outputs]",
)
@click.option(
    "--verify/--no-verify",
    default=None,
    help="Judge every text with the fact checker.  [default: unless --metrics is given]",
)
@json_option
@make_set_option("Override a run's generation settings, as for `generate`.")
@add_selection_options
def evaluate_command(
    data: str,
    split: str | None,
    run_names: tuple[str, ...],
    hypothesis_files: tuple[str, ...],
    protocol: str,
    metrics: list[str] | None,
    output_directory: str | None,
    verify: bool | None,
    as_json: bool,
    settings: Mapping[str, object],
    selection: "Selection",
) -> None:
    """Score runs or files of texts.

    Each system is compared with the first one. Runs come before files.

    \b
    Example:
      grasame-dgl evaluate --data webnlg --protocol jointgt
      grasame-dgl evaluate --data webnlg --hypotheses theirs.txt --hypotheses ours.txt
    """
    from grasame_dgl.graph_to_text.evaluation import Evaluator
    from grasame_dgl.graph_to_text.run import GraphToTextRun

    if not run_names and not hypothesis_files:
        run_names = (BUILT_IN_NAME,)
    if settings and not run_names:
        raise click.UsageError("--set overrides a run's generation settings, so it requires --run.")
    runs = [GraphToTextRun.open(name) for name in run_names]
    corpus = open_data(data, selection)
    verify = metrics is None if verify is None else verify
    evaluator = Evaluator(corpus, split, protocol, metrics, observer=ProgressBar(), verify=verify)
    # Files are read first, so that an error in one is reported before any generation.
    loaded = [evaluator.load_hypotheses(file, selection.encoding) for file in hypothesis_files]
    generated = [evaluator.generate_hypotheses(run, settings, output_directory) for run in runs]
    report = evaluator.build_report([*generated, *loaded])
    for metric, reason in report["unavailable"].items():
        logger.warning("%s is missing: %s.", metric, reason)
    if as_json:
        click.echo(json.dumps(report, ensure_ascii=False))
    else:
        system_reports = (report, *report.get("others", ()))
        click.echo("\n\n".join(map(_format_report, system_reports)))
    for run in runs:
        if not output_directory and run.is_writable():
            from grasame_dgl.viz.run_report import write_run_report

            write_run_report(Path(run.name).expanduser())


def _format_report(report: "Report") -> str:
    from grasame_dgl.scoring.protocols import METRIC_LABELS
    from grasame_dgl.scoring.report import build_score_table

    sections = [
        "\n".join(_iter_provenance_lines(report)),
        format_table(*build_score_table(report)),
        _format_rates("Faithfulness", report["faithfulness"]),
        *("\n".join(_iter_case_lines(case)) for case in report["worst"][:_MAX_DISPLAYED_CASES]),
    ]
    if verification := report.get("verification"):
        sections.append(_format_rates("Fact checker", verification["rates"]))
        sections += (
            "\n  ".join([f"Rejected: {case['text']}", *case["errors"]])
            for case in verification["rejected"][:_MAX_DISPLAYED_CASES]
        )
    if comparison := report.get("comparison"):
        header = [f"{report['model']} minus the first", "difference", "95% interval", "p"]
        rows = [
            [
                METRIC_LABELS[metric],
                f"{test['difference']:+.2f}",
                "{:+.2f} to {:+.2f}".format(*test["interval"]),
                f"{test['p']:.3f}",
            ]
            for metric, test in comparison.items()
        ]
        sections.append(format_table(header, rows))
    return "\n\n".join(sections)


def _format_rates(title: str, rates: Mapping[str, float]) -> str:
    rows = [[name.replace("_", " "), f"{value:.2f}"] for name, value in rates.items()]
    return format_table([title, "%"], rows)


def _iter_provenance_lines(report: "Report") -> Iterator[str]:
    yield f"Model: {report['model']}"
    if "trained_on" in report:
        yield f"Trained from {report['base_model']} on {', '.join(report['trained_on'])}"
        if (overlap_count := report["graphs_trained_on"]) is not None:
            yield f"It was trained on {overlap_count} of these {report['count']} graphs."
        assignments = (f"{key}={value}" for key, value in report["decoding"].items())
        yield f"Decoding: {', '.join(assignments)}"
    yield f"Signature: {report['signature']}"


def _iter_case_lines(case: "WorstCase") -> Iterator[str]:
    yield f"Among the least faithful: {case['text']}"
    for triple in case["triples"]:
        suffix = "   (missing)" if tuple(triple) in case["missing"] else ""
        yield f"  {' | '.join(triple)}{suffix}"
    if case["invented"]:
        yield f"  Not in the graph: {', '.join(case['invented'])}"

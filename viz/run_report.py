"""The HTML report of a run: its settings, training curves, scores and least faithful outputs."""

import json
from pathlib import Path

from grasame_dgl.data.readers.objects import convert_to_example
from grasame_dgl.fact_checking.lexical import LexicalFactChecker
from grasame_dgl.graph_to_text.run import GraphToTextManifest, GraphToTextRun
from grasame_dgl.scoring.faithfulness import WorstCase, measure_faithfulness
from grasame_dgl.scoring.report import build_score_table
from grasame_dgl.storage.run_directory import DEV_OUTPUTS_FILE, METRICS_FILE
from grasame_dgl.utils.files import write_atomically
from grasame_dgl.viz.pages import render_page
from grasame_dgl.viz.result_figures import training_curves


def write_run_report(run_directory: Path) -> Path:
    """Write `report.html` into a graph-to-text run, finished or not, and return its path.

    Raises:
        GrasameError: `run_directory` is not a graph-to-text run, or is not writable.
    """
    run = GraphToTextRun.open(run_directory)
    report_paths = sorted(run_directory.glob("outputs/*.texts.*.json"))
    reports = [json.loads(path.read_bytes()) for path in report_paths]
    for report in reports:  # Reports that version 0.3 stored also list texts without errors.
        report["worst"] = [case for case in report["worst"] if case["missing"] or case["invented"]]
    page = render_page(
        "run.html",
        name=run_directory.resolve().name,
        summary=_summarize_manifest(run.manifest),
        curves=training_curves(run.read_records(METRICS_FILE)),
        evaluations=[(report, build_score_table(report)) for report in reports],
        worst_dev_cases=[] if reports else _find_worst_dev_cases(run),
        settings=run.settings.model_dump(),
    )
    page_path = run_directory / "report.html"
    write_atomically(page_path, page)
    return page_path


def _summarize_manifest(manifest: GraphToTextManifest) -> dict[str, object]:
    progress = manifest.progress
    training, dev_bleu = "in progress", "none yet"
    if progress.step:
        training = f"{progress.training_seconds / 60:.1f} minutes on {manifest.hardware}"
    if progress.best_score is not None:
        dev_bleu = f"{progress.best_score:.2f}, at epoch {progress.best_epoch}"
    return {
        "Base model": manifest.base_model,
        "Data": f"{', '.join(manifest.datasets)}: {manifest.graphs:,} graphs",
        **{f"Excluded: {reason}": count for reason, count in manifest.left_out.items()},
        "Trainable parameters": f"{manifest.trainable_parameters:,}",
        "Training": training,
        "Dev BLEU (webnlg2020)": dev_bleu,
        "Finished": "yes" if manifest.finished else "no",
    }


def _find_worst_dev_cases(run: GraphToTextRun) -> list[WorstCase]:
    records = run.read_records(DEV_OUTPUTS_FILE)
    if not records:
        return []
    texts = [record["text"] for record in records]
    examples = [convert_to_example(record) for record in records]
    _, worst_cases = measure_faithfulness(texts, examples, LexicalFactChecker())
    return worst_cases

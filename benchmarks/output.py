"""Writes a suite's results as JSON, tables, figures and an HTML report."""

from pathlib import Path

from grasame_dgl.benchmarks import tables
from grasame_dgl.benchmarks.results import SuiteResults
from grasame_dgl.utils.files import write_atomically, write_json
from grasame_dgl.viz.figures import save_figure
from grasame_dgl.viz.pages import render_page
from grasame_dgl.viz.result_figures import suite_figure, training_curves


def write_results(results: SuiteResults, output_directory: Path) -> None:
    """Write `SUITE-SCALE.{json,md,tex,csv,html}`, plus `.svg` and `.pdf` if BLEU was computed."""

    def build_path(suffix: str) -> Path:
        return output_directory / f"{results['name']}-{results['scale']}.{suffix}"

    summary = tables.summarize_results(results)
    write_json(build_path("json"), results)
    write_atomically(build_path("md"), tables.format_markdown_page(summary))
    write_atomically(build_path("tex"), tables.format_latex(results))
    write_atomically(build_path("csv"), tables.format_csv(results))
    trained_rows = [row for row in results["rows"] if row["runs"]]
    figure = suite_figure(results) if any(row["scores"]["bleu"] for row in trained_rows) else None
    if figure:
        save_figure(figure, build_path("svg"))
        save_figure(figure, build_path("pdf"))
    page = render_page(
        "suite.html",
        results=results,
        header=summary.header,
        rows=summary.rows,
        figure=figure,
        trained_rows=[(row, training_curves(row["runs"][0]["metrics"])) for row in trained_rows],
    )
    write_atomically(build_path("html"), page)

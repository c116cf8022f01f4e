"""Plots of training curves and of benchmark suite results."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, NullFormatter

from grasame_dgl.errors import GrasameError
from grasame_dgl.viz.figures import NotebookFigure
from grasame_dgl.viz.style import PALETTE, apply_plot_style

JsonObject = Mapping[str, Any]
"""A parsed JSON object, as users load it from a run's or a suite's files."""

_MAX_CURVE_POINTS = 200
_SERIES_OFFSET = 0.09


@apply_plot_style()
def training_curves(records: Sequence[JsonObject]) -> Figure:
    """Plot the training loss and the dev BLEU against the step.

    Args:
        records: The parsed lines of a run's `metrics.jsonl`.

    Returns:
        A figure with two axes. Consecutive losses are averaged into at most 200 points.
    """
    figure = NotebookFigure((7.2, 2.4), layout="constrained")
    loss_axes, score_axes = figure.subplots(1, 2, sharex=True)
    if losses := [(record["step"], record["loss"]) for record in records if "loss" in record]:
        windows = np.array_split(np.array(losses), min(len(losses), _MAX_CURVE_POINTS))
        means = np.array([window.mean(0) for window in windows])
        loss_axes.plot(*means.T, color=PALETTE[0], linewidth=1)
    validations = [record for record in records if "dev_bleu" in record]
    score_axes.plot(
        [record["step"] for record in validations],
        [record["dev_bleu"] for record in validations],
        "o-",
        color=PALETTE[1],
    )
    loss_axes.set(xlabel="step", ylabel="training loss")
    score_axes.set(xlabel="step", ylabel="dev BLEU (webnlg2020)")
    loss_axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return figure


@apply_plot_style()
def suite_figure(results: JsonObject) -> Figure:
    """Plot a suite's BLEU scores with their 95% confidence intervals.

    Args:
        results: The parsed JSON file that `grasame-dgl benchmark` writes.

    Returns:
        A figure that depends on the suite's `kind`: BLEU against trainable parameters and training
        time (`table`), against the triple count (`by_size`), or against λ (`sweep`).

    Raises:
        GrasameError: No row has a BLEU score.
    """
    rows = [row for row in results["rows"] if row["runs"] and row["scores"].get("bleu")]
    if not rows:
        raise GrasameError("`results` has no row with a BLEU score. Run the suite with BLEU first.")
    figure = NotebookFigure((7.2, 3.2), layout="constrained")
    plotters = {"table": _plot_by_cost, "by_size": _plot_by_size, "sweep": _plot_sweep}
    plotters[results["kind"]](figure, rows)
    figure.axes[0].set_ylabel(f"{results['split']} BLEU ({results['protocol']}), 95% interval")
    if results["kind"] != "sweep":
        figure.legend(
            *figure.axes[0].get_legend_handles_labels(),
            loc="outside lower center",
            ncols=3 if len(rows) > 4 else 2,
        )
    return figure


def _plot_by_cost(figure: Figure, rows: Sequence[JsonObject]) -> None:
    parameter_axes, time_axes = figure.subplots(1, 2, sharey=True)
    for row, style in zip(rows, _cycle_styles(), strict=False):
        scores = [row["scores"]["bleu"]]
        legend_style = style | {"label": row["name"], "linestyle": "none"}
        _plot_scores(parameter_axes, [row["trainable_parameters"]], scores, legend_style)
        _plot_scores(time_axes, [row["training_seconds"] / 60], scores, style)
    parameter_axes.set(xlabel="trainable parameters", xscale="log")
    min_exponent, max_exponent = np.log10(parameter_axes.get_xlim())
    parameter_axes.set_xlim(10 ** np.floor(min_exponent), 10 ** np.ceil(max_exponent))
    parameter_axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    parameter_axes.xaxis.set_minor_formatter(NullFormatter())
    time_axes.set(xlabel="minutes of training", xlim=(0, 1.05 * time_axes.get_xlim()[1]))
    time_axes.xaxis.set_major_locator(MaxNLocator(5))


def _plot_by_size(figure: Figure, rows: Sequence[JsonObject]) -> None:
    axes = figure.subplots()
    for index, (row, style) in enumerate(zip(rows, _cycle_styles(), strict=False)):
        # Offset each series horizontally, so that confidence intervals do not overlap.
        offset = _SERIES_OFFSET * (index - (len(rows) - 1) / 2)
        x_values = [int(triple_count) + offset for triple_count in row["by_size"]]
        _plot_scores(axes, x_values, list(row["by_size"].values()), style | {"label": row["name"]})
    axes.set_xlabel("triples in the graph")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _plot_sweep(figure: Figure, rows: Sequence[JsonObject]) -> None:
    axes = figure.subplots()
    weights = [row["runs"][0]["settings"]["reconstruction_weight"] for row in rows]
    scores = [row["scores"]["bleu"] for row in rows]
    _plot_scores(axes, range(len(rows)), scores, next(_cycle_styles()))
    axes.set_xticks(range(len(rows)), [f"{weight:g}" for weight in weights])
    axes.set_xlabel("λ, the weight of the reconstruction loss")


def _plot_scores(
    axes: Axes, x_values: Sequence[float], scores: Sequence[JsonObject], style: Mapping[str, str]
) -> None:
    means = [score["mean"] for score in scores]
    (line,) = axes.plot(x_values, means, linewidth=1, markersize=4.5, color=style["color"])
    line.set(**style)
    lower_bounds, upper_bounds = np.array([score["interval"] for score in scores]).T
    axes.vlines(x_values, lower_bounds, upper_bounds, color=style["color"], linewidth=0.9)


def _cycle_styles() -> Iterator[dict[str, str]]:
    for color, marker in zip(cycle(PALETTE), cycle("osD^vPX*"), strict=False):
        yield {"color": color, "marker": marker}

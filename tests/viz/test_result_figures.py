import json
from pathlib import Path

import pytest

from grasame_dgl import GrasameError
from grasame_dgl.viz import suite_figure, training_curves

RESULTS_PATH = Path(__file__).parents[2] / "benchmarks/measured/graph-laptop.json"


def test_training_curves_average_losses_into_200_points():
    records = [{"step": step, "loss": 2.0 * step} for step in range(400)]
    records.append({"step": 399, "dev_bleu": 42.0})
    loss_axes, score_axes = training_curves(records=records).axes
    expected_points = [[step + 0.5, 2 * step + 1] for step in range(0, 400, 2)]
    assert loss_axes.lines[0].get_xydata().tolist() == expected_points
    assert score_axes.lines[0].get_xydata().tolist() == [[399, 42]]


def test_suite_figure_plots_bleu_against_parameter_count():
    results = json.loads(RESULTS_PATH.read_text())
    lines = suite_figure(results=results).axes[0].lines
    assert [(line.get_label(), *line.get_xydata()[0]) for line in lines] == [
        (row["name"], row["trainable_parameters"], row["scores"]["bleu"]["mean"])
        for row in results["rows"]
    ]


def test_suite_figure_rejects_results_without_bleu():
    with pytest.raises(GrasameError, match="no row with a BLEU score"):
        suite_figure({"rows": [{"runs": [], "scores": {}}]})

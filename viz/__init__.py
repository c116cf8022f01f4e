"""Figures and HTML reports."""

from grasame_dgl.viz.drawing import Drawing, draw_attention, draw_graph
from grasame_dgl.viz.figures import save_figure
from grasame_dgl.viz.result_figures import suite_figure, training_curves
from grasame_dgl.viz.subgraph import draw_subgraph

__all__ = [
    "Drawing",
    "draw_attention",
    "draw_graph",
    "draw_subgraph",
    "save_figure",
    "suite_figure",
    "training_curves",
]

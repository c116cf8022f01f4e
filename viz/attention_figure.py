"""Heat maps of encoder self-attention with and without the GNN, and of their difference."""

from typing import NamedTuple

import numpy as np
from matplotlib.colors import CenteredNorm, PowerNorm
from matplotlib.figure import Figure
from numpy.typing import NDArray

from grasame_dgl.graph.labeled_graph import WORD_START, LabeledGraph
from grasame_dgl.viz.figures import NotebookFigure
from grasame_dgl.viz.style import (
    MIN_FONT_SIZE,
    apply_plot_style,
    select_font_families,
    truncate_text,
)

_MAX_TICK_COUNT = 17
_MAX_TICK_LABEL_LENGTH = 16


class AttentionMaps(NamedTuple):
    """Attention weights averaged over heads, each of shape (layer_count, query, key).

    The field names are the keys of `attention` in the JSON output.
    """

    with_graph: NDArray[np.float32]
    without_graph: NDArray[np.float32]


@apply_plot_style()
def plot_attention(graph: LabeledGraph, attention: AttentionMaps) -> Figure:
    """Return a figure with one row per encoder layer and three columns of heat maps."""
    layer_count = len(attention.with_graph)
    figure = NotebookFigure((7.4, 2.1 * layer_count + 1.4), layout="constrained")
    grid = figure.subplots(layer_count, 3, squeeze=False)
    difference = attention.with_graph - attention.without_graph
    weight_norm = PowerNorm(0.5, 0, max(float(maps.max()) for maps in attention))
    difference_norm = CenteredNorm(0, max(float(np.abs(difference).max()), 1e-6))
    columns = (
        ("With the graph", attention.with_graph, "Greys", weight_norm),
        ("Without it", attention.without_graph, "Greys", weight_norm),
        ("Difference", difference, "RdBu_r", difference_norm),
    )
    ticks, tick_labels = _select_ticks(graph)
    font = {"size": MIN_FONT_SIZE, "family": select_font_families("".join(tick_labels))}
    for column_axes, (title, maps, colormap, norm) in zip(grid.T, columns, strict=True):
        column_axes[0].set_title(title)
        for axes, layer_map in zip(column_axes, maps, strict=True):
            image = axes.imshow(layer_map, interpolation="none", cmap=colormap, norm=norm)
            axes.set(xticks=[], yticks=[])
            axes.spines[:].set(visible=True, linewidth=0.4)
        column_axes[-1].set_xticks(ticks, tick_labels, rotation=90, **font)
        label = "change in weight" if maps is difference else "weight, mean over heads"
        figure.colorbar(
            image, ax=column_axes, location="bottom", aspect=18, pad=0.01, shrink=0.9, label=label
        )
    for layer_number, axes in enumerate(grid[:, 0], 1):
        axes.set_yticks(ticks, tick_labels, **font)
        axes.set_ylabel(f"Layer {layer_number}: query")
    return figure


def _select_ticks(graph: LabeledGraph) -> tuple[list[int], list[str]]:
    """Return tick positions and labels: every token of a short graph, otherwise triple starts."""
    token_count = len(graph.tokens)
    if token_count <= _MAX_TICK_COUNT:
        positions = list(range(token_count))
        labels = [token.removeprefix(WORD_START) for token in graph.tokens]
    else:
        positions, labels = [0], ["prompt"]
        for head, relation in zip(graph.fields[::3], graph.fields[1::3], strict=True):
            if head.marker_position - positions[-1] >= token_count / _MAX_TICK_COUNT:
                positions.append(head.marker_position)
                labels.append(relation.text)
    return positions, [truncate_text(label, _MAX_TICK_LABEL_LENGTH) for label in labels]

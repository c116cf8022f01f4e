import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from support import GRAPHS, MADRID

from grasame_dgl import GrasameError
from grasame_dgl.graph.labeled_graph import LabeledGraph
from grasame_dgl.viz.attention_figure import AttentionMaps, plot_attention


def plot_random_maps(graph, layer):
    """Plot three layers, of which the second differs most. Return the maps and the panels."""
    shape = (3, len(graph.tokens), len(graph.tokens))
    without_graph = np.random.default_rng(0).random(shape, np.float32)
    maps = AttentionMaps(without_graph * np.float32([0.9, 0.2, 0.7])[:, None, None], without_graph)
    return maps, [axes for axes in plot_attention(graph, maps, layer).axes if axes.images]


@pytest.mark.parametrize(("layer", "expected_layers"), [(None, [2]), (3, [3]), ("all", [1, 2, 3])])
def test_layer_selects_plotted_maps(t5_vocabulary, layer, expected_layers):
    maps, panels = plot_random_maps(LabeledGraph.from_triples(MADRID, t5_vocabulary), layer)
    images = {axes.get_title(): axes.images[0].get_array() for axes in panels}
    assert len(images) == 3 * len(expected_layers)
    for number in expected_layers:
        with_graph, without_graph = (weights[number - 1] for weights in maps)
        assert (images[f"Layer {number} of 3: with the graph"] == with_graph).all()
        assert (images[f"Layer {number} of 3: without the graph"] == without_graph).all()
        assert (images[f"Layer {number} of 3: difference"] == with_graph - without_graph).all()


@pytest.mark.parametrize("layer", [0, 4, -1, "last"])
def test_unknown_layer_is_rejected(t5_vocabulary, layer):
    with pytest.raises(GrasameError, match="expected 1 to 3"):
        plot_random_maps(LabeledGraph.from_triples(MADRID, t5_vocabulary), layer)


def test_every_token_of_seven_triples_has_legible_label(t5_vocabulary):
    triples = [*GRAPHS[0], *GRAPHS[1], *GRAPHS[2], ("$5", "costs", "$6")]
    graph = LabeledGraph.from_triples(triples, t5_vocabulary)
    _, (axes, *_) = plot_random_maps(graph, None)
    renderer = FigureCanvasAgg(axes.figure).get_renderer()
    for labels in (axes.get_xticklabels(), axes.get_yticklabels()):
        expected_texts = [token.removeprefix("▁") or token for token in graph.tokens]
        assert [label.get_text() for label in labels] == expected_texts
        assert not any(label.get_parse_math() for label in labels)
        boxes = [label.get_window_extent(renderer) for label in labels]
        assert all(box.count_overlaps(boxes) == 1 and min(box.min) >= 0 for box in boxes)


def test_graph_over_200_tokens_is_labeled_by_relation(t5_vocabulary):
    triples = [(f"part {index}", "supplier", "Acme") for index in range(40)]
    _, (axes, *_) = plot_random_maps(LabeledGraph.from_triples(triples, t5_vocabulary), None)
    assert {label.get_text() for label in axes.get_xticklabels()} == {"prompt", "supplier"}

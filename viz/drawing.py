"""The token graph of one example, with an optional model's output, in every export format."""

import io
import json
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Self

import networkx as nx
from matplotlib.figure import Figure

from grasame_dgl.data.readers.objects import convert_to_example
from grasame_dgl.errors import GrasameError
from grasame_dgl.graph.labeled_graph import LabeledGraph
from grasame_dgl.graph.token_graph import EDGE_TYPES, LinearizedGraph
from grasame_dgl.graph.vocabulary import Vocabulary
from grasame_dgl.observer import logger
from grasame_dgl.utils.files import write_atomically
from grasame_dgl.utils.hub import DEFAULT_BASE_MODEL
from grasame_dgl.viz.attention_figure import (
    AttentionMaps,
    LayerChoice,
    plot_attention,
    select_layers,
)
from grasame_dgl.viz.entity_layout import add_entity_view
from grasame_dgl.viz.figures import IMAGE_FORMATS, get_output_format, render_scene, save_figure
from grasame_dgl.viz.pages import render_page
from grasame_dgl.viz.scene import MARGIN, Scene
from grasame_dgl.viz.style import replace_control_characters
from grasame_dgl.viz.token_layout import TokenLayout

if TYPE_CHECKING:
    from grasame_dgl.graph_to_text.pipeline import GraphToText

DRAWING_FORMATS = (*IMAGE_FORMATS, "html", "json", "graphml")

# Lengths are in points.
_ENTITY_VIEW_GAP = 24
_PAGE_ROW_WIDTH = 480
"""Including the margins, about the text width of a paper."""
_SLIDE_WIDTH, _SLIDE_HEIGHT = 960, 540
_SLIDE_ROW_WIDTHS = range(_PAGE_ROW_WIDTH, 1300, 20)
_MAX_SLIDE_TRIPLES = 12
_load_vocabulary = lru_cache(maxsize=4)(Vocabulary.load)


@dataclass(frozen=True)
class Drawing:
    """A token graph to export, with a model's text and attention maps if a model was given."""

    graph: LabeledGraph
    has_entity_view: bool = False
    text: str | None = None
    attention: AttentionMaps | None = None
    layer: LayerChoice = None

    @classmethod
    def of(
        cls,
        graph: object,
        model: "GraphToText | None" = None,
        *,
        edges: Collection[str] = tuple(EDGE_TYPES),
        tokenizer: str = DEFAULT_BASE_MODEL,
        entities: bool = False,
        layer: LayerChoice = None,
    ) -> Self:
        """Build the token graph that a model receives.

        Args:
            graph: A list of triples, a JSON Lines record, an `Example` or a networkx graph.
            model: If given, its tokenizer and `edges` setting are used, and its generated text and
                attention maps are added.
            edges: The edge types to include, from `r1` to `r5`.
            tokenizer: The hub id or directory of a T5, used only without `model`.
            entities: Whether to add the entity-relation view next to the token graph.
            layer: The encoder layer of the attention figure, as in `draw_attention`.

        Raises:
            GrasameError: `graph` is malformed or has more than 200 triples, `edges` contains an
                unknown type, or the model has no such `layer`.
        """
        triples = convert_to_example(graph).triples
        if model is None:
            vocabulary = _load_vocabulary(tokenizer)
            return cls(LabeledGraph.from_triples(triples, vocabulary, edges), entities)

        from grasame_dgl.model.t5.attention_maps import compute_attention_maps

        network, settings = model.generator.model, model.run.settings
        is_one_way = settings.edges == "one_way"
        has_edges = settings.gnn != "none" and settings.edges != "none"
        labeled_graph = LabeledGraph.from_triples(
            triples, network.vocabulary, edges if has_edges else (), is_one_way
        )
        if not has_edges:
            logger.warning(
                "Run '%s' does not use the graph's edges; none are drawn.", model.run.name
            )
        if not model.generator.is_within_limits(tuple(labeled_graph.triples)):
            logger.warning(
                "The graph exceeds the model's input limits. It is drawn as one graph, but its "
                "text is generated from subgraphs."
            )
        attention = None
        if settings.gnn != "none":
            linearized_graph = LinearizedGraph(labeled_graph.triples, network.vocabulary)
            token_graph = linearized_graph.build_token_graph(is_one_way)
            attention = AttentionMaps(
                with_graph=compute_attention_maps(network, token_graph, use_gnn=True),
                without_graph=compute_attention_maps(network, token_graph, use_gnn=False),
            )
            select_layers(attention, layer)  # Rejects `layer` before any file is written.
        return cls(labeled_graph, entities, model.generate([triples])[0], attention, layer)

    def save(self, path: str | Path) -> list[Path]:
        """Write the drawing to a file.

        Args:
            path: A file ending in `.svg`, `.png`, `.pdf`, `.html`, `.json` or `.graphml`.

        Returns:
            The files written. For an image format, attention maps go into a second file whose
            stem ends in `-attention`.

        Raises:
            GrasameError: The suffix of `path` is not supported.
        """
        path = Path(path)
        output_format = get_output_format(path, DRAWING_FORMATS)
        if output_format not in IMAGE_FORMATS:
            serializers = {
                "html": self._format_html,
                "json": self._format_json,
                "graphml": self._format_graphml,
            }
            write_atomically(path, serializers[output_format]())
            return [path]
        save_figure(self.render_figure(), path)
        if self.attention is None:
            return [path]
        attention_path = path.with_stem(f"{path.stem}-attention")
        save_figure(plot_attention(self.graph, self.attention, self.layer), attention_path)
        return [path, attention_path]

    def build_scene(self) -> Scene:
        """Lay out the figure with the row width at which it is largest on a 16:9 slide.

        A graph with too many triples for a slide has the width of a page.
        """
        fits_slide = len(self.graph.triples) <= _MAX_SLIDE_TRIPLES
        row_widths = _SLIDE_ROW_WIDTHS if fits_slide else [_PAGE_ROW_WIDTH]
        scenes = (self._build_rows(width, include_captions=True) for width in row_widths)
        return max(scenes, key=_compute_slide_scale)

    def render_figure(self) -> Figure:
        """Return the token graph as a matplotlib figure."""
        return render_scene(self.build_scene())

    def _build_rows(self, max_row_width: float, include_captions: bool) -> Scene:
        """Lay out the graph; `include_captions` adds the legend and the generated text."""
        layout = TokenLayout(self.graph, max_row_width)
        right, _ = layout.scene.compute_extent()
        if include_captions:
            layout.add_legend()
            if self.text is not None:
                layout.add_generated_text(self.text)
        if self.has_entity_view:
            add_entity_view(layout.scene, self.graph.triples, right + _ENTITY_VIEW_GAP, MARGIN)
        return layout.scene

    def _format_html(self) -> str:
        edge_types = sorted({edge_type for *_, edge_type in self.graph.edges})
        return render_page(
            "graph.html",
            drawing=self,
            scene=self._build_rows(_PAGE_ROW_WIDTH, include_captions=False),
            edge_types={edge_type: EDGE_TYPES[edge_type] for edge_type in edge_types},
            attention_figure=self.attention
            and plot_attention(self.graph, self.attention, self.layer),
        )

    def _format_json(self) -> str:
        record: dict[str, object] = {
            "tokens": self.graph.tokens,
            "edges": self.graph.edges,
            "pieces": self.graph.model_tokens,
            "triples": self.graph.triples,
        }
        if self.text is not None:
            record["text"] = self.text
        if self.attention:
            record["attention"] = {
                name: maps.astype(float).round(5).tolist()
                for name, maps in self.attention._asdict().items()
            }
        return json.dumps(record, ensure_ascii=False) + "\n"

    def _format_graphml(self) -> str:
        lines = (replace_control_characters(" | ".join(triple)) for triple in self.graph.triples)
        digraph = nx.DiGraph(triples="\n".join(lines))
        if self.text is not None:
            digraph.graph["text"] = replace_control_characters(self.text)
        token_pairs = zip(self.graph.tokens, self.graph.model_tokens, strict=True)
        for node, (token, model_token) in enumerate(token_pairs):
            digraph.add_node(node, label=replace_control_characters(token), piece=model_token)
        for source, target, edge_type in self.graph.edges:
            digraph.add_edge(source, target, type=edge_type)
        buffer = io.BytesIO()
        nx.write_graphml(digraph, buffer)
        return buffer.getvalue().decode()


def _compute_slide_scale(scene: Scene) -> float:
    width, height = scene.compute_size()
    return min(_SLIDE_WIDTH / width, _SLIDE_HEIGHT / height)


def draw_graph(
    graph: object,
    model: "GraphToText | None" = None,
    *,
    edges: Collection[str] = tuple(EDGE_TYPES),
    tokenizer: str = DEFAULT_BASE_MODEL,
    entities: bool = False,
) -> Figure:
    """Draw the token graph that a model receives.

    Args:
        graph: A list of triples, a JSON Lines record, an `Example` or a networkx graph.
        model: If given, its tokenizer and `edges` setting are used, and its generated text is
            shown below the graph.
        edges: The edge types to draw, from `r1` to `r5`.
        tokenizer: The hub id or directory of a T5, used only without `model`.
        entities: Whether to add the entity-relation view next to the token graph.

    Raises:
        GrasameError: `graph` is malformed or has more than 200 triples, or `edges` contains an
            unknown type.
    """
    drawing = Drawing.of(graph, model, edges=edges, tokenizer=tokenizer, entities=entities)
    return drawing.render_figure()


def draw_attention(graph: object, model: "GraphToText", *, layer: LayerChoice = None) -> Figure:
    """Plot an encoder layer's attention with the GNN, without it, and the difference.

    Args:
        graph: A list of triples, a JSON Lines record, an `Example` or a networkx graph.
        model: A model that has a GNN.
        layer: A layer number from 1, or "all" for one row per layer. The default is the layer
            whose attention the GNN changes most.

    Raises:
        GrasameError: `model` was trained with `gnn: none` or has no such `layer`, or `graph` is
            malformed.
    """
    drawing = Drawing.of(graph, model, layer=layer)
    if drawing.attention is None:
        raise GrasameError(
            f"Run '{model.run.name}' has gnn=none. Attention maps require a model with a GNN."
        )
    return plot_attention(drawing.graph, drawing.attention, layer)

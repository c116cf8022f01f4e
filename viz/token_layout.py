"""Layout of the token graph in the style of the paper's Figure 1, wrapped into rows.

Edges are routed through a label-free channel above each row. Edges between rows continue along a
margin: r1 edges on the left, and r5 edges on the right, with one track per entity.
"""

from collections import defaultdict
from collections.abc import Sequence

from grasame_dgl.graph.labeled_graph import WORD_START, LabeledGraph
from grasame_dgl.graph.token_graph import EDGE_TYPES, FieldSpan
from grasame_dgl.viz.scene import (
    BOX_HEIGHT,
    MARGIN,
    Box,
    Label,
    Line,
    PathSegment,
    Point,
    Scene,
    add_arrowhead,
    build_rounded_path,
    measure_box_width,
)
from grasame_dgl.viz.style import (
    EDGE_COLORS,
    MIN_FONT_SIZE,
    SECONDARY_COLOR,
    TEXT_COLOR,
    measure_text_width,
    truncate_text,
)

_CONTENT_LEFT = MARGIN + 8
_TOKEN_GAP, _FIELD_GAP, _TRIPLE_GAP, _PADDING = 2.0, 9.0, 7.0, 4.0
_MIN_FIELD_WIDTH = 30.0
_TRACK_SPACING = 5.0
_ROOT_EDGE_HEIGHT, _TOKEN_Y_OFFSET, _ARC_DEPTH = 34.0, 32.0, 11.0
_MAX_TOKEN_LENGTH, _MAX_CAPTION_LENGTH = 60, 600
_ROOT_FILL_COLOR, _MARKER_FILL_COLOR, _TOKEN_FILL_COLOR = "#333333", "#E2E2E2", "#FFFFFF"


class TokenLayout:
    """Positions every token and routes every edge of `graph`. The result is `scene`.

    Args:
        graph: The token graph.
        max_row_width: The width in points at which rows wrap. A wider triple increases it.
    """

    def __init__(self, graph: LabeledGraph, max_row_width: float) -> None:
        self.graph, self.scene = graph, Scene()
        self._token_texts = [
            truncate_text(token.removeprefix(WORD_START) or token, _MAX_TOKEN_LENGTH)
            for token in graph.tokens
        ]
        self._boxes: dict[int, Box] = {}
        self._row_by_marker: dict[int, int] = {}
        self._channel_tops: list[float] = []
        self._track_y: dict[tuple[int, str], float] = {}
        """The y of the horizontal r5 track for each (row, entity)."""
        self._entity_by_marker = {field.marker_position: field.text for field in graph.fields}
        self._r5_markers = {
            node for *endpoints, edge_type in graph.edges if edge_type == "r5" for node in endpoints
        }

        top = MARGIN + BOX_HEIGHT + _ROOT_EDGE_HEIGHT
        for row, triple_indices in enumerate(self._assign_rows(max_row_width)):
            top = self._add_row(row, triple_indices, top) + _TRIPLE_GAP
        self._content_right = max(panel.right for panel in self.scene.panels)
        self._track_x = self._assign_margin_tracks()
        self._add_prompt_and_root()
        for edge in graph.edges:
            source, target, edge_type = edge
            if graph.one_way or source < target:
                segments = self._route_edge(source, target, edge_type)
                segments = add_arrowhead(segments) if graph.one_way else segments
                self.scene.lines.append(Line(segments, EDGE_COLORS[edge_type], edge))

    def add_legend(self) -> None:
        """Add a legend of the graph's edge types below the scene."""
        right, bottom = self.scene.compute_extent()
        left, top = _CONTENT_LEFT, bottom + 7
        for edge_type in sorted({edge_type for *_, edge_type in self.graph.edges}):
            text = f"{edge_type}: {EDGE_TYPES[edge_type]}"
            if left > _CONTENT_LEFT and left + 18 + measure_text_width(text, MIN_FONT_SIZE) > right:
                left, top = _CONTENT_LEFT, top + 11
            box = self.scene.add_text(text, left + 18, top, MIN_FONT_SIZE)
            swatch = build_rounded_path([(left, box.center_y), (left + 14, box.center_y)])
            self.scene.lines.append(Line(swatch, EDGE_COLORS[edge_type]))
            left = box.right + 12

    def add_generated_text(self, text: str) -> None:
        """Add `text` below the scene, wrapped to its width."""
        right, bottom = self.scene.compute_extent()
        heading = self.scene.add_text(
            "Generated text", _CONTENT_LEFT, bottom + 9, MIN_FONT_SIZE, SECONDARY_COLOR
        )
        self.scene.add_paragraph(text, _CONTENT_LEFT, heading.bottom + 1, right - _CONTENT_LEFT, 9)

    def _assign_rows(self, max_row_width: float) -> list[list[int]]:
        """Return the triple indices of each row. The last triple reserves space for `</s>`."""
        widths = [self._measure_triple(index) for index in range(len(self.graph.triples))]
        widths[-1] += _TRIPLE_GAP + self._measure_token(-1)
        max_width, row_width = max(max_row_width, *widths), float("inf")
        rows: list[list[int]] = []
        for triple_index, width in enumerate(widths):
            if row_width + width > max_width:
                rows.append([])
                row_width = 0
            rows[-1].append(triple_index)
            row_width += width + _TRIPLE_GAP
        return rows

    def _get_fields(self, triple_index: int) -> Sequence[FieldSpan]:
        return self.graph.fields[3 * triple_index : 3 * triple_index + 3]

    def _measure_token(self, node: int) -> float:
        return measure_box_width(self._token_texts[node])

    def _measure_field_tokens(self, field: FieldSpan) -> float:
        widths = (self._measure_token(node) + _TOKEN_GAP for node in field.token_positions)
        return sum(widths) - _TOKEN_GAP

    def _measure_field(self, field: FieldSpan) -> float:
        return max(self._measure_field_tokens(field), _MIN_FIELD_WIDTH)

    def _measure_triple(self, triple_index: int) -> float:
        field_widths = map(self._measure_field, self._get_fields(triple_index))
        return sum(field_widths) + 2 * _FIELD_GAP + 2 * _PADDING

    def _add_row(self, row: int, triple_indices: list[int], top: float) -> float:
        """Add a row and its routing channel, and return the y of its bottom edge."""
        markers = [
            field.marker_position for index in triple_indices for field in self._get_fields(index)
        ]
        self._row_by_marker |= dict.fromkeys(markers, row)
        self._channel_tops.append(top)
        repeated_entities = dict.fromkeys(
            self._entity_by_marker[marker] for marker in markers if marker in self._r5_markers
        )
        for entity in repeated_entities:
            top += _TRACK_SPACING
            self._track_y[row, entity] = top
        top += 8 + _PADDING
        left, bottom, spans = _CONTENT_LEFT, top, []
        for triple_index in triple_indices:
            width = self._measure_triple(triple_index)
            bottom = max(bottom, self._add_triple(triple_index, left, top, width))
            spans.append((left, width))
            left += width + _TRIPLE_GAP
        if triple_indices[-1] == len(self.graph.triples) - 1:
            eos_node = len(self._token_texts) - 1
            eos_top = top + _TOKEN_Y_OFFSET
            self._add_token(eos_node, left, eos_top, _TOKEN_FILL_COLOR, SECONDARY_COLOR)
        height = bottom - top + 1.5 * _PADDING
        self.scene.panels += (Box(x, top - _PADDING, width, height) for x, width in spans)
        return bottom + _PADDING

    def _add_triple(self, triple_index: int, left: float, top: float, width: float) -> float:
        """Add a triple's markers, tokens and caption, and return the y of its bottom edge."""
        field_left, token_top = left + _PADDING, top + _TOKEN_Y_OFFSET
        for field in self._get_fields(triple_index):
            field_width, marker = self._measure_field(field), field.marker_position
            marker_left = field_left + (field_width - self._measure_token(marker)) / 2
            self._add_token(marker, marker_left, top, _MARKER_FILL_COLOR)
            x = field_left + (field_width - self._measure_field_tokens(field)) / 2
            for node in field.token_positions:
                x = self._add_token(node, x, token_top, _TOKEN_FILL_COLOR).right + _TOKEN_GAP
            field_left += field_width + _FIELD_GAP
        return self.scene.add_paragraph(
            truncate_text(" | ".join(self.graph.triples[triple_index]), _MAX_CAPTION_LENGTH),
            left + _PADDING,
            token_top + BOX_HEIGHT + _ARC_DEPTH / 2 + 3,
            width - 2 * _PADDING,
            MIN_FONT_SIZE,
            SECONDARY_COLOR,
        )

    def _add_prompt_and_root(self) -> None:
        """Add the first line: the prompt's tokens, which have no edges, and `<Graph>`."""
        left, root = _CONTENT_LEFT, self.graph.root_position
        for node in range(root):
            box = self._add_token(node, left, MARGIN, _TOKEN_FILL_COLOR, SECONDARY_COLOR)
            left = box.right + _TOKEN_GAP
        centered_left = (_CONTENT_LEFT + self._content_right - self._measure_token(root)) / 2
        root_left = max(centered_left, left + _FIELD_GAP)
        self._add_token(root, root_left, MARGIN, _ROOT_FILL_COLOR, "#FFFFFF")

    def _add_token(
        self, node: int, left: float, top: float, fill_color: str, text_color: str = TEXT_COLOR
    ) -> Box:
        self._boxes[node] = box = Box(left, top, self._measure_token(node), BOX_HEIGHT)
        text = self._token_texts[node]
        self.scene.labels.append(
            Label(text, box, text_color=text_color, fill_color=fill_color, node=node)
        )
        return box

    def _assign_margin_tracks(self) -> dict[str, float]:
        """Return the x of each multi-row entity's track. Disjoint row ranges share a track."""
        rows_by_entity = defaultdict(list)
        for row, entity in self._track_y:
            rows_by_entity[entity].append(row)
        track_x = {}
        last_row_by_track: dict[int, int] = defaultdict(lambda: -1)
        for entity, (first_row, *later_rows) in rows_by_entity.items():
            if later_rows:
                tracks = range(len(rows_by_entity))
                track = next(track for track in tracks if last_row_by_track[track] < first_row)
                track_x[entity] = self._content_right + _TRACK_SPACING * (track + 1)
                last_row_by_track[track] = later_rows[-1]
        return track_x

    def _route_edge(self, source: int, target: int, edge_type: str) -> list[PathSegment]:
        first_node, second_node = sorted((source, target))
        first, second = self._boxes[first_node], self._boxes[second_node]
        if edge_type == "r4":
            start = (first.center_x + 1.5, first.bottom)
            control = ((first.center_x + second.center_x) / 2, first.bottom + _ARC_DEPTH)
            return [("M", (start,)), ("Q", (control, (second.center_x - 1.5, second.bottom)))]
        if edge_type == "r1":
            points = self._route_from_root(second_node)
        elif edge_type == "r2":
            points = [(first.right, first.center_y), (second.left, second.center_y)]
        elif edge_type == "r3":
            points = [(first.center_x, first.bottom), (second.center_x, second.top)]
        else:
            points = self._route_between_mentions(first_node, second_node)
        return build_rounded_path(points if source == first_node else points[::-1])

    def _route_from_root(self, marker: int) -> list[Point]:
        root_box, box = self._boxes[self.graph.root_position], self._boxes[marker]
        row = self._row_by_marker[marker]
        x, channel_y = box.center_x - 3 * (marker in self._r5_markers), self._channel_tops[row]
        margin_points = [(MARGIN, self._channel_tops[0] - 12), (MARGIN, channel_y)] if row else []
        return [(root_box.center_x, root_box.bottom), *margin_points, (x, channel_y), (x, box.top)]

    def _route_between_mentions(self, first_marker: int, second_marker: int) -> list[Point]:
        entity = self._entity_by_marker[first_marker]
        first, second = self._boxes[first_marker], self._boxes[second_marker]
        first_y = self._track_y[self._row_by_marker[first_marker], entity]
        second_y = self._track_y[self._row_by_marker[second_marker], entity]
        margin_points = []
        if first_y != second_y:
            margin_points = [(self._track_x[entity], first_y), (self._track_x[entity], second_y)]
        return [
            (first.center_x + 3, first.top),
            (first.center_x + 3, first_y),
            *margin_points,
            (second.center_x + 3, second_y),
            (second.center_x + 3, second.top),
        ]

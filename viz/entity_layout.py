"""Layout of the entity view: a box per entity, an arrow per relation, and a row per triple."""

from collections.abc import Sequence

import networkx as nx

from grasame_dgl.data.example import Triple
from grasame_dgl.data.normalization import normalize_entity
from grasame_dgl.viz.scene import (
    BOX_HEIGHT,
    Box,
    Label,
    Line,
    Point,
    Scene,
    add_arrowhead,
    build_rounded_path,
    measure_box_width,
)
from grasame_dgl.viz.style import ENTITY_FILL_COLOR, MIN_FONT_SIZE, SECONDARY_COLOR, truncate_text

_ROW_HEIGHT = 25.0
_INDENT = 6.0
_TRACK_SPACING = 6.0
_MAX_NAME_LENGTH = 70


def add_entity_view(scene: Scene, triples: Sequence[Triple], left: float, top: float) -> None:
    """Add `triples` to `scene` as an indented tree whose top left corner is (`left`, `top`).

    An edge to an entity that is already drawn is routed along a vertical track on the right.
    """
    graph = nx.MultiDiGraph()
    for head, relation, tail in triples:
        for name in (head, tail):
            if (entity := normalize_entity(name)) not in graph:
                graph.add_node(entity, name=truncate_text(name, _MAX_NAME_LENGTH))
        graph.add_edge(normalize_entity(head), normalize_entity(tail), key=relation)

    boxes: dict[str, Box] = {}
    non_tree_edges: list[tuple[list[Point], str]] = []
    right = left

    def add_entity(entity: str, x: float) -> Box:
        name = graph.nodes[entity]["name"]
        boxes[entity] = Box(x, top, measure_box_width(name), BOX_HEIGHT)
        scene.labels.append(Label(name, boxes[entity], fill_color=ENTITY_FILL_COLOR))
        return boxes[entity]

    def add_arrow(points: list[Point]) -> None:
        scene.lines.append(Line(add_arrowhead(build_rounded_path(points, 5)), SECONDARY_COLOR))

    # Edges leave a box at the bottom, so that its right side stays free for non-tree edges.
    for head, tail, relation in nx.edge_dfs(graph, sorted(graph, key=graph.in_degree)):
        if head not in boxes:
            right = max(right, add_entity(head, left).right)
            top += _ROW_HEIGHT
        x, y = boxes[head].left + _INDENT, top + BOX_HEIGHT / 2
        relation_box = scene.add_text(
            truncate_text(relation, _MAX_NAME_LENGTH), x + 8, y - 11, MIN_FONT_SIZE, SECONDARY_COLOR
        )
        points = [(x, boxes[head].bottom), (x, y)]
        if tail in boxes:
            non_tree_edges.append((points, tail))
        else:
            add_arrow([*points, (add_entity(tail, relation_box.right + 10).left, y)])
        right = max(right, relation_box.right, boxes[tail].right)
        top += _ROW_HEIGHT

    targets = dict.fromkeys(tail for _, tail in non_tree_edges)
    track_x = {tail: right + 6 + _TRACK_SPACING * number for number, tail in enumerate(targets, 1)}
    for points, tail in non_tree_edges:
        x, box = track_x[tail], boxes[tail]
        add_arrow([*points, (x, points[-1][1]), (x, box.center_y), (box.right, box.center_y)])

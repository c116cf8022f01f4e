"""BERT-MK's input for one entity: its subgraph, node sequence, position index and mask."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from grasame_dgl.utils.files import write_json
from grasame_dgl.viz.figures import IMAGE_FORMATS, get_output_format, render_scene, save_figure
from grasame_dgl.viz.scene import (
    BOX_HEIGHT,
    MARGIN,
    Box,
    Label,
    Line,
    Scene,
    add_arrowhead,
    build_rounded_path,
    measure_box_width,
)
from grasame_dgl.viz.style import (
    ENTITY_FILL_COLOR,
    MIN_FONT_SIZE,
    PALETTE,
    PANEL_COLOR,
    SECONDARY_COLOR,
    truncate_text,
)

if TYPE_CHECKING:
    from grasame_dgl.bert_mk.kg.labeled_subgraph import LabeledSubgraph

SUBGRAPH_FORMATS = (*IMAGE_FORMATS, "json")

_NODE_CELLS = ((0, 0), (1, 0), (0, 2), (1, 2), (2, 1), (3, 0), (4, 0), (3, 2), (4, 2))
"""The (column, row) of each node of the sequence."""
_COLUMN_COUNT = 5
_FILL_COLORS = (ENTITY_FILL_COLOR, "#FBE8C8")
"""Entities have even node indices, and relations odd ones."""
_COLUMN_GAP = 16.0
_ROW_HEIGHT = 16.0
_MASK_CELL_SIZE = 16.0
_MAX_NAME_LENGTH = 36
_TITLE_FONT_SIZE = 9


def draw_subgraph(subgraph: "LabeledSubgraph") -> Figure:
    """Draw an entity's subgraph above its node sequence, attention mask and position index."""
    return render_scene(build_subgraph_scene(subgraph))


def save_subgraph(subgraph: "LabeledSubgraph", path: str | Path) -> None:
    """Write `subgraph` to `path`, as an image or as JSON.

    Raises:
        GrasameError: The suffix of `path` is not in `SUBGRAPH_FORMATS`.
    """
    if get_output_format(path, SUBGRAPH_FORMATS) == "json":
        write_json(Path(path), asdict(subgraph))
    else:
        save_figure(draw_subgraph(subgraph), path)


def build_subgraph_scene(subgraph: "LabeledSubgraph") -> Scene:
    """Lay out the figure that `draw_subgraph` renders."""
    scene = Scene()
    names = {
        node: truncate_text(name, _MAX_NAME_LENGTH)
        for node, name in enumerate(subgraph.nodes)
        if name
    }

    def add_title(title: str, top: float) -> float:
        return scene.add_text(title, MARGIN, top, _TITLE_FONT_SIZE).bottom + 4

    _add_nodes_and_edges(scene, names, subgraph.positions, add_title("Subgraph", MARGIN))
    mask_title = "Node sequence and attention mask: a row's node sees the marked columns"
    _add_mask(scene, names, subgraph.mask, add_title(mask_title, scene.compute_extent()[1] + 14))
    add_title(f"Position index P = {subgraph.positions}", scene.compute_extent()[1] + 10)
    return scene


def _add_nodes_and_edges(
    scene: Scene, names: dict[int, str], positions: list[list[int]], top: float
) -> None:
    boxes, left = {}, MARGIN
    for column in range(_COLUMN_COUNT):
        nodes = [node for node in names if _NODE_CELLS[node][0] == column]
        width = max((measure_box_width(names[node]) for node in nodes), default=-_COLUMN_GAP)
        for node in nodes:
            boxes[node] = Box(left, top + _ROW_HEIGHT * _NODE_CELLS[node][1], width, BOX_HEIGHT)
            scene.labels.append(Label(names[node], boxes[node], fill_color=_FILL_COLORS[node % 2]))
        left += width + _COLUMN_GAP
    for head, relation, tail in positions:
        for source, target in ((boxes[head], boxes[relation]), (boxes[relation], boxes[tail])):
            bend_x = source.right + 0.4 * _COLUMN_GAP
            points = [
                (source.right, source.center_y),
                (bend_x, source.center_y),
                (bend_x, target.center_y),
                (target.left, target.center_y),
            ]
            scene.lines.append(Line(add_arrowhead(build_rounded_path(points, 3)), SECONDARY_COLOR))


def _add_mask(scene: Scene, names: dict[int, str], mask: list[list[int]], top: float) -> None:
    name_width = max(map(measure_box_width, [*names.values(), "padding"]))
    grid_left = MARGIN + _MASK_CELL_SIZE + name_width + 6
    for node, mask_row in enumerate(mask):
        row_top = top + (node + 1) * _MASK_CELL_SIZE
        for x, y in ((MARGIN, row_top), (grid_left + node * _MASK_CELL_SIZE, top)):
            box = Box(x, y, BOX_HEIGHT, BOX_HEIGHT)
            scene.labels.append(Label(str(node), box, MIN_FONT_SIZE, SECONDARY_COLOR))
        box = Box(MARGIN + _MASK_CELL_SIZE, row_top, name_width, BOX_HEIGHT)
        fill_color = _FILL_COLORS[node % 2] if node in names else PANEL_COLOR
        scene.labels.append(Label(names.get(node, "padding"), box, fill_color=fill_color))
        for column, is_visible in enumerate(mask_row):
            box = Box(grid_left + column * _MASK_CELL_SIZE, row_top, BOX_HEIGHT, BOX_HEIGHT)
            scene.labels.append(
                Label("", box, fill_color=PALETTE[0] if is_visible else PANEL_COLOR)
            )

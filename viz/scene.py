"""A backend-independent diagram, rendered by both matplotlib and the HTML templates.

Coordinates are in points, with the origin at the top left and y increasing downward.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from grasame_dgl.viz.style import (
    TEXT_COLOR,
    measure_text_width,
    replace_control_characters,
    wrap_text,
)

Point = tuple[float, float]
PathSegment = tuple[str, tuple[Point, ...]]
"""An SVG path command (M, L or Q) and its points."""

MARGIN = 6.0
BOX_HEIGHT = 14.0

_LABEL_FONT_SIZE = 8.0
_LINE_SPACING = 1.4
_ARROWHEAD_LENGTH = 4
_ARROWHEAD_RADIANS = 0.45


class Box(NamedTuple):
    """An axis-aligned rectangle."""

    left: float
    top: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height

    @property
    def center_x(self) -> float:
        return self.left + self.width / 2

    @property
    def center_y(self) -> float:
        return self.top + self.height / 2


class Label(NamedTuple):
    """Text centered in a box. The box itself is drawn only if `fill_color` is set."""

    text: str
    box: Box
    font_size: float = _LABEL_FONT_SIZE
    text_color: str = TEXT_COLOR
    fill_color: str | None = None
    node: int | None = None
    """The index of the token that the label shows, if any."""

    @property
    def baseline(self) -> float:
        return self.box.center_y + 0.33 * self.font_size


class Line(NamedTuple):
    """A stroked path."""

    segments: list[PathSegment]
    color: str
    edge: tuple[int, int, str] | None = None
    """The (source, target, edge type) that the line shows, if any."""


@dataclass
class Scene:
    """The shapes of one diagram. `panels` are background rectangles."""

    labels: list[Label] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    panels: list[Box] = field(default_factory=list)

    def compute_extent(self) -> Point:
        """Return the largest x and y of any shape."""
        boxes = (*self.panels, *(label.box for label in self.labels))
        points = [(box.right, box.bottom) for box in boxes]
        for line in self.lines:
            points += get_path_points(line.segments)
        return max(x for x, _ in points), max(y for _, y in points)

    def compute_size(self) -> Point:
        """Return the width and height, including margins."""
        right, bottom = self.compute_extent()
        return right + MARGIN, bottom + MARGIN

    def add_text(
        self, text: str, left: float, top: float, font_size: float, color: str = TEXT_COLOR
    ) -> Box:
        """Add one line of text and return its bounding box."""
        text = replace_control_characters(text)
        box = Box(left, top, measure_text_width(text, font_size), font_size * _LINE_SPACING)
        self.labels.append(Label(text, box, font_size, color))
        return box

    def add_paragraph(
        self,
        text: str,
        left: float,
        top: float,
        max_width: float,
        font_size: float,
        color: str = TEXT_COLOR,
    ) -> float:
        """Add text wrapped at `max_width` and return the y of its bottom edge."""
        for line in wrap_text(text, font_size, max_width):
            top = self.add_text(line, left, top, font_size, color).bottom
        return top


def measure_box_width(text: str) -> float:
    """Return the width of a label's box for `text`, including padding."""
    return max(measure_text_width(text, _LABEL_FONT_SIZE) + 6, 11)


def get_path_points(segments: Sequence[PathSegment]) -> list[Point]:
    """Return the end and control points of `segments`, in order."""
    return [point for _, points in segments for point in points]


def build_rounded_path(points: Sequence[Point], radius: float = 9) -> list[PathSegment]:
    """Return a polyline through `points` whose corners are rounded to at most `radius`."""

    def offset_corner(corner: Point, neighbor: Point) -> Point:
        distance = math.dist(corner, neighbor)
        fraction = min(radius / distance, 0.5) if distance else 0
        (x, y), (neighbor_x, neighbor_y) = corner, neighbor
        return x + fraction * (neighbor_x - x), y + fraction * (neighbor_y - y)

    segments: list[PathSegment] = [("M", (points[0],))]
    for previous, corner, following in zip(points, points[1:], points[2:], strict=False):
        segments.append(("L", (offset_corner(corner, previous),)))
        segments.append(("Q", (corner, offset_corner(corner, following))))
    return [*segments, ("L", (points[-1],))]


def add_arrowhead(segments: list[PathSegment]) -> list[PathSegment]:
    """Return a copy of `segments` with an arrowhead at the last point."""
    *_, previous, tip = get_path_points(segments)
    direction = math.atan2(previous[1] - tip[1], previous[0] - tip[0])
    start, end = (
        (tip[0] + _ARROWHEAD_LENGTH * math.cos(angle), tip[1] + _ARROWHEAD_LENGTH * math.sin(angle))
        for angle in (direction - _ARROWHEAD_RADIANS, direction + _ARROWHEAD_RADIANS)
    )
    return [*segments, ("M", (start,)), ("L", (tip,)), ("L", (end,))]

"""Rendering of scenes to matplotlib figures, and of figures to files."""

import io
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.patches import BoxStyle, PathPatch
from matplotlib.path import Path as MatplotlibPath
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

from grasame_dgl.errors import GrasameError
from grasame_dgl.utils.files import write_atomically
from grasame_dgl.viz.scene import Box, PathSegment, Scene, get_path_points
from grasame_dgl.viz.style import (
    OUTLINE_COLOR,
    PANEL_COLOR,
    apply_plot_style,
    select_font_families,
    warn_about_missing_glyphs,
)

IMAGE_FORMATS = ("svg", "png", "pdf")
POINTS_PER_INCH = 72

_PATH_CODES = {"M": MatplotlibPath.MOVETO, "L": MatplotlibPath.LINETO, "Q": MatplotlibPath.CURVE3}
# Omitting the timestamp makes the output reproducible.
_METADATA_BY_FORMAT = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_MAX_DPI = 220
_MAX_PIXEL_COUNT = 40e6
_MAX_SIDE_PIXELS = 2**15
_ROUNDED_BOX_STYLE = BoxStyle.Round(pad=0, rounding_size=3)


class NotebookFigure(Figure):
    """A figure that Jupyter displays even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        return encode_figure(self, "png")


@apply_plot_style()
def render_scene(scene: Scene) -> Figure:
    """Return a figure of `scene`, and warn about characters that no installed font supports."""
    warn_about_missing_glyphs(label.text for label in scene.labels)
    width, height = scene.compute_size()
    figure = NotebookFigure((width / POINTS_PER_INCH, height / POINTS_PER_INCH), facecolor="white")
    transform = Affine2D().scale(1 / width, -1 / height).translate(0, 1) + figure.transFigure

    def add_patch(path: MatplotlibPath, **style: object) -> None:
        figure.add_artist(PathPatch(path, transform=transform, **style))

    # Shapes of one color share a patch, because rendering time grows with the artist count.
    if scene.panels:
        add_patch(_convert_boxes(scene.panels), facecolor=PANEL_COLOR, linewidth=0)
    segments_by_color: dict[str, list[PathSegment]] = defaultdict(list)
    for line in scene.lines:
        segments_by_color[line.color] += line.segments
    for color, segments in segments_by_color.items():
        path = _convert_segments(segments)
        add_patch(path, edgecolor=color, fill=False, linewidth=0.9, snap=False)

    boxes_by_color: dict[str, list[Box]] = defaultdict(list)
    for label in scene.labels:
        if label.fill_color:
            boxes_by_color[label.fill_color].append(label.box)
        text = Text(
            label.box.center_x,
            label.baseline,
            label.text,
            color=label.text_color,
            horizontalalignment="center",
            size=label.font_size,
            family=select_font_families(label.text),
            transform=transform,
            parse_math=False,
        )
        figure.add_artist(text)
    for color, boxes in boxes_by_color.items():
        add_patch(_convert_boxes(boxes), facecolor=color, edgecolor=OUTLINE_COLOR, linewidth=0.5)
    return figure


@apply_plot_style()
def encode_figure(figure: Figure, image_format: str) -> bytes:
    """Return the bytes of `figure` in `image_format`, lowering the DPI of very large figures."""
    size_inches = figure.get_size_inches()
    dpi = min(
        _MAX_DPI,
        (_MAX_PIXEL_COUNT / size_inches.prod()) ** 0.5,
        _MAX_SIDE_PIXELS / size_inches.max(),
    )
    buffer = io.BytesIO()
    metadata = _METADATA_BY_FORMAT.get(image_format)
    figure.savefig(buffer, format=image_format, dpi=dpi, metadata=metadata)
    return buffer.getvalue()


def save_figure(figure: Figure, path: str | Path) -> None:
    """Write a figure atomically. Text stays selectable in SVG and PDF.

    Args:
        figure: A matplotlib figure.
        path: The output file. Its suffix selects the format, such as `.svg`, `.pdf` or `.png`.

    Raises:
        GrasameError: matplotlib does not support the suffix.
    """
    image_format = get_output_format(path, figure.canvas.get_supported_filetypes())
    write_atomically(Path(path), encode_figure(figure, image_format))


def get_output_format(path: str | Path, supported_formats: Collection[str]) -> str:
    """Return the suffix of `path` in lowercase, without the dot.

    Raises:
        GrasameError: The suffix is not in `supported_formats`.
    """
    output_format = Path(path).suffix[1:].lower()
    if output_format not in supported_formats:
        raise GrasameError(
            f"Output file '{path}' must end in one of .{', .'.join(supported_formats)}."
        )
    return output_format


def _convert_segments(segments: list[PathSegment]) -> MatplotlibPath:
    codes = [_PATH_CODES[command] for command, points in segments for _ in points]
    return MatplotlibPath(get_path_points(segments), codes)


def _convert_boxes(boxes: Iterable[Box]) -> MatplotlibPath:
    return MatplotlibPath.make_compound_path(*(_ROUNDED_BOX_STYLE(*box, 1) for box in boxes))

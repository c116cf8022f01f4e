"""Rendering of self-contained HTML pages. Every template value is HTML-escaped."""

import base64
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from grasame_dgl.data.example import Triple
from grasame_dgl.viz import style
from grasame_dgl.viz.entity_layout import add_entity_view
from grasame_dgl.viz.figures import encode_figure
from grasame_dgl.viz.scene import MARGIN, PathSegment, Scene

_MAX_DISPLAYED_TRIPLES = 30


def render_page(template_name: str, **context: object) -> str:
    """Render `templates/<template_name>` with the variables in `context`."""
    return _create_environment().get_template(template_name).render(**context)


@cache
def _create_environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: round(value, 2) if isinstance(value, float) else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "format_svg_path": _format_svg_path,
        "encode_data_url": _encode_data_url,
        "build_entity_scene": _build_entity_scene,
    }
    environment.globals["style"] = style
    return environment


def _format_svg_path(segments: list[PathSegment]) -> str:
    return "".join(
        command + " ".join(f"{x:.1f},{y:.1f}" for x, y in points) for command, points in segments
    )


def _encode_data_url(figure: Figure) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(encode_figure(figure, "svg")).decode()


def _build_entity_scene(triples: Sequence[Triple]) -> Scene:
    scene = Scene()
    add_entity_view(scene, triples[:_MAX_DISPLAYED_TRIPLES], MARGIN, MARGIN)
    if len(triples) > _MAX_DISPLAYED_TRIPLES:
        note = f"and {len(triples) - _MAX_DISPLAYED_TRIPLES} more triples"
        scene.add_text(note, MARGIN, scene.compute_extent()[1] + MARGIN, style.MIN_FONT_SIZE)
    return scene

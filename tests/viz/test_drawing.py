import json
import shutil
from itertools import pairwise
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest
from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from support import GRAPHS, MADRID

from grasame_dgl import GraphToText, GrasameError, open_corpus
from grasame_dgl.graph.token_graph import LinearizedGraph
from grasame_dgl.viz import Drawing, draw_attention, draw_graph, save_figure

MARKUP_TRIPLES = [("$5", "a_b", "<b>"), ("Győr", "costs $5 or $6", "</script>")]
MARKUP_VALUES = [value for triple in MARKUP_TRIPLES for value in triple]


@pytest.fixture(scope="module")
def demo_triples():
    return [triple for example in open_corpus("demo").read("train") for triple in example.triples]


def get_figure_text(figure):
    return " ".join(text.get_text() for text in figure.findobj(Text))


def assert_labels_are_legible(figure):
    """Every label is at least 7 points, inside the figure, and overlaps no other label."""
    renderer = FigureCanvasAgg(figure).get_renderer()
    texts = [text for text in figure.findobj(Text) if text.get_text()]
    extents = np.array([text.get_window_extent(renderer).extents for text in texts])
    assert min(text.get_fontsize() for text in texts) >= 7
    assert (extents[:, :2] >= 0).all()
    assert (extents[:, 2:] <= figure.bbox.size).all()
    starts_before_end = (extents[:, None, :2] < extents[:, 2:]).all(-1)
    overlapping_pairs = np.argwhere(np.triu(starts_before_end & starts_before_end.T, 1))
    assert [(texts[first], texts[second]) for first, second in overlapping_pairs] == []


def assert_no_edge_crosses_label(scene):
    boxes = [label.box for label in scene.labels]
    interiors = np.array([(box.left, box.top, box.right, box.bottom) for box in boxes])
    interiors += (0.3, 0.3, -0.3, -0.3)
    t, curves = np.linspace(0, 1, 40)[:, None], []
    for line in scene.lines:
        for (_, previous_points), (command, points) in pairwise(line.segments):
            if command != "M":
                start, control, end = np.array([previous_points[-1], points[0], points[-1]])
                curves.append((1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end)
    samples = np.unique(np.concatenate(curves), axis=0)[:, None]
    assert not ((samples > interiors[:, :2]) & (samples < interiors[:, 2:])).all(-1).any()


@pytest.mark.parametrize("triple_count", [1, 3, 7, 20])
@pytest.mark.parametrize("entities", [False, True])
def test_layout_is_legible_and_wraps_wide_graphs(demo_triples, triple_count, entities):
    drawing = Drawing.of(demo_triples[-triple_count:], entities=entities)
    figure = drawing.render_figure()
    assert_labels_are_legible(figure)
    assert_no_edge_crosses_label(drawing.build_scene())
    assert entities or figure.get_figwidth() < 7.6


def test_layout_is_legible_for_all_seven_triple_webnlg_test_graphs(public_data):
    examples = open_corpus(public_data / "webnlg/release_v2.1").read("test")
    graphs = [example for example in examples if len(example.triples) == 7]
    assert len(graphs) == 21
    for graph in graphs:
        assert_labels_are_legible(draw_graph(graph))
        assert_no_edge_crosses_label(Drawing.of(graph).build_scene())


def test_json_and_graphml_contain_model_input_graph(run_cli, tmp_path, t5_vocabulary):
    token_graph = LinearizedGraph(GRAPHS[2], t5_vocabulary).build_token_graph()
    expected_edges = sorted(
        (source, target, f"r{type_index + 1}")
        for source, target, type_index in token_graph.edges.tolist()
    )
    triple_options = [f"--triple={' | '.join(triple)}" for triple in GRAPHS[2]]
    for filename in ("a.json", "a.graphml"):
        run_cli("draw-graph", *triple_options, "-o", filename)
    record = json.loads((tmp_path / "a.json").read_text())
    assert record["tokens"] == list(map(t5_vocabulary.get_token, token_graph.token_ids))
    assert sorted(map(tuple, record["edges"])) == expected_edges
    assert sorted(nx.read_graphml(tmp_path / "a.graphml", int).edges(data="type")) == expected_edges

    run_cli("draw-graph", *triple_options, "--edges", "r5,R2", "-o", "a.json")
    edges = json.loads((tmp_path / "a.json").read_text())["edges"]
    assert {edge_type for *_, edge_type in edges} == {"r2", "r5"}


def test_values_with_markup_are_shown_verbatim(tmp_path):
    drawing = Drawing.of(MARKUP_TRIPLES)
    for suffix in ("svg", "graphml", "json", "pdf", "png"):
        drawing.save(tmp_path / f"a.{suffix}")
    figure = drawing.render_figure()
    outputs = [(tmp_path / "a.json").read_text(), get_figure_text(figure)]
    for filename in ("a.svg", "a.graphml"):
        outputs.append(" ".join(ElementTree.parse(tmp_path / filename).getroot().itertext()))
    assert all(value in output for output in outputs for value in MARKUP_VALUES)
    assert not any(text.get_parse_math() for text in figure.findobj(Text))
    assert "▁Győr" in "".join(drawing.graph.tokens)
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.filterwarnings("error")
def test_missing_glyphs_cause_one_warning(tmp_path, caplog, monkeypatch):
    manager = font_manager.fontManager
    latin_fonts = [font for font in manager.ttflist if font.name == "DejaVu Sans"]
    monkeypatch.setattr(manager, "ttflist", latin_fonts)
    Drawing.of([("鹿児島", "twin", "釧路")]).save(tmp_path / "a.png")
    (record,) = caplog.records
    assert "鹿" in record.message


def test_model_adds_text_and_attention(run_cli, tiny_run, tmp_path):
    model = GraphToText.load(tiny_run, verify=False)
    drawing = Drawing.of(graph=MADRID, model=model)
    with_graph, without_graph = drawing.attention
    assert drawing.text == model.generate([MADRID])[0]
    assert with_graph.shape == (2, len(drawing.graph.tokens), len(drawing.graph.tokens))
    assert np.allclose(with_graph.sum(-1), 1, atol=1e-5)
    assert np.abs(with_graph - without_graph).max() > 0.01
    assert sum(len(axes.images) for axes in draw_attention(graph=MADRID, model=model).axes) == 6
    assert_labels_are_legible(drawing.render_figure())

    result = run_cli("draw-graph", "--triple", "a|b|c", "--run", tiny_run, "-o", "a.svg")
    assert result.stdout.split() == ["a.svg", "a-attention.svg"]
    assert "Generated text" in (tmp_path / "a.svg").read_text()
    (page_path,) = drawing.save(path=tmp_path / "a.html")
    assert "data:image/svg+xml" in page_path.read_text()


def test_draw_graph_accepts_documented_keyword_arguments():
    figure = draw_graph(graph=MADRID, model=None, edges=["r2"], tokenizer="t5-small", entities=True)
    text = get_figure_text(figure)
    assert ("r2:" in text, "r1:" in text) == (True, False)
    assert text.count("Spain") == 3  # The token, the caption, and the entity view.


def test_save_figure_rejects_unknown_suffix(tmp_path):
    with pytest.raises(GrasameError, match="must end in"):
        save_figure(figure=draw_graph(MADRID), path=tmp_path / "a.docx")
    assert list(tmp_path.iterdir()) == []


def test_html_page_highlights_neighbors_and_escapes_values(tmp_path):
    from playwright.sync_api import sync_playwright

    browser_paths = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    browser_path = next(filter(None, browser_paths), None)
    if not browser_path:
        pytest.skip("Chromium is not installed")
    drawing = Drawing.of([*MARKUP_TRIPLES, ("Győr", "x", "<img src=a onerror=alert(1)>")])
    (page_path,) = drawing.save(tmp_path / "a.html")
    marker = drawing.graph.fields[3].marker_position

    def get_neighborhood(*hidden_types):
        return {marker} | {
            target
            for source, target, edge_type in drawing.graph.edges
            if source == marker and edge_type not in hidden_types
        }

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=browser_path, args=["--disable-quic"])
        page, events = browser.new_page(), []
        for event_name in ("request", "pageerror", "dialog"):
            page.on(event_name, lambda event: events.append(event))
        page.goto(page_path.as_uri())
        highlighted_nodes = page.locator(".node.highlighted")

        def hover_and_get_highlighted():
            page.hover(f'[data-node="{marker}"]')
            return {int(node.get_attribute("data-node")) for node in highlighted_nodes.all()}

        assert hover_and_get_highlighted() == get_neighborhood()
        page.uncheck('input[value="r5"]')
        assert highlighted_nodes.count() == 0
        r5_edge = page.locator('.edge[data-type="r5"]')
        assert r5_edge.evaluate("edge => getComputedStyle(edge).display") == "none"
        assert hover_and_get_highlighted() == get_neighborhood("r5") != get_neighborhood()
        assert all(value in page.text_content("#graph") for value in MARKUP_VALUES)
        assert [event.url for event in events] == [page_path.as_uri()]

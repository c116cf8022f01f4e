from dataclasses import replace
from pathlib import Path

import pytest
from support import GRAPHS, TINY_SETTINGS, extract_code_blocks, read_losses

from grasame_dgl import GraphToText, train
from grasame_dgl.benchmarks.suite import Scale, Suite
from grasame_dgl.data.formats import READERS
from grasame_dgl.model.settings import GNN_LAYERS
from grasame_dgl.runtime.hardware import Hardware
from grasame_dgl.scoring.protocols import METRIC_LABELS, PROTOCOLS

PAGE = Path(__file__).parent.parent / "docs" / "extending.md"


@pytest.fixture
def registered_extensions(tmp_path, monkeypatch):
    """Run the examples of the page. Their own assertions check the reader and the metric."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(PAGE.with_name("examples"))
    registries = [GNN_LAYERS, READERS, METRIC_LABELS, *PROTOCOLS.values()]
    snapshots = [dict(registry) for registry in registries]
    try:
        for code_block in extract_code_blocks(PAGE, "python"):
            exec(code_block, {})
        yield
    finally:
        for registry, snapshot in zip(registries, snapshots, strict=True):
            registry.clear()
            registry.update(snapshot)


def test_custom_layer_gives_equal_results_in_both_layouts(registered_extensions, monkeypatch):
    settings = TINY_SETTINGS | {"gnn": "gin", "gnn_lr": 0.01}
    sparse_run = train(out="sparse", settings=settings)
    pipeline = GraphToText.load(sparse_run, verify=False)
    convolution = pipeline.generator.model.gnn_adapters[0].convolutions[0]
    assert convolution.layer.apply_func[-1].weight.any()

    from_settings = Hardware.from_settings
    monkeypatch.setattr(
        Hardware,
        "from_settings",
        lambda values: replace(from_settings(values), use_dense_layout=True),
    )
    dense_run = train(out="dense", settings=settings)
    assert read_losses(dense_run) == pytest.approx(read_losses(sparse_run), rel=1e-4)
    assert GraphToText.load(sparse_run, verify=False).generate(GRAPHS) == pipeline.generate(GRAPHS)


def test_documented_suite_loads(tmp_path):
    (tmp_path / "depth.yaml").write_text(*extract_code_blocks(PAGE, "yaml"))
    rows = Suite.load(tmp_path / "depth.yaml").rows
    assert [Scale.load("laptop").resolve_settings(row, {}).depth for row in rows] == [1, 2]

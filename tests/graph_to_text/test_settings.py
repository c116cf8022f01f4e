import pytest

from grasame_dgl import GrasameError
from grasame_dgl.graph_to_text.job import resolve_settings
from grasame_dgl.graph_to_text.settings import PRESETS, GraphToTextSettings
from grasame_dgl.utils.config import parse_overrides


def test_overrides_take_precedence_over_config_file_and_defaults(tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text("epochs: 4\ngnn_lr: 1e-3\npatience: 2\ngnn: gat\n")
    overrides = parse_overrides(["epochs = 2", "patience=null", "edges=none"])
    expected = GraphToTextSettings(epochs=2, gnn_lr=0.001, gnn="gat", edges="none")
    assert resolve_settings(config, overrides) == expected


def test_presets_are_distinct_and_include_the_defaults():
    presets = {name: resolve_settings(name, {}) for name in PRESETS}
    assert presets["default"] == GraphToTextSettings()
    assert len(set(presets.values())) == len(PRESETS)


def test_paper_preset_has_published_hyperparameters():
    paper = resolve_settings("paper", {})
    assert (paper.model, paper.tuning, paper.depth) == ("google-t5/t5-large", "frozen", 3)
    assert (paper.gnn_lr, paper.batch_size) == (5e-5, 10)


def test_unknown_preset_error_lists_presets():
    with pytest.raises(GrasameError, match=r"'papr' not found.*lora, open-domain, paper"):
        resolve_settings("papr", {})


@pytest.mark.parametrize(("pair_count", "expected_epochs"), [(5, 12), (300, 4), (10_000, 2)])
def test_auto_epochs_target_120_steps_within_bounds(pair_count, expected_epochs):
    assert GraphToTextSettings(batch_size=10).resolve_epochs(pair_count) == expected_epochs


@pytest.mark.parametrize(
    ("assignments", "message"),
    [
        (["epoch=1"], "Unknown setting `epoch`. Did you mean epochs"),
        (
            ["epochs=0"],
            "`epochs` cannot be '0': it should be greater than or equal to 1, or 'auto'",
        ),
        (["gnn=gcn"], "'sage', 'gat', 'rgcn' or 'none'"),
        (["gnn_lr=nan"], "`gnn_lr` cannot be"),
        (["precision=fp16"], "Use bf16 or fp32"),
        (["gnn=none", "tuning=frozen"], "no parameters to train"),
    ],
)
def test_invalid_setting_error_names_the_cause(assignments, message):
    with pytest.raises(GrasameError, match=message):
        resolve_settings(None, parse_overrides(assignments))

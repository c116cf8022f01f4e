import pytest

from grasame_dgl import GrasameError
from grasame_dgl.utils.config import parse_overrides, read_config


def test_parse_overrides_splits_at_first_equals_sign_and_converts_null():
    assert parse_overrides(["model = a=b", "patience=null"]) == {"model": "a=b", "patience": None}


def test_parse_overrides_rejects_assignment_without_value():
    with pytest.raises(GrasameError, match="KEY=VALUE"):
        parse_overrides(["epochs"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("epochs: 1\nepochs: 2", "duplicate key `epochs` at line 2"),
        ("epochs: [", "not valid YAML"),
        ("- epochs", "key: value"),
        ("model: !!python/object/apply:os.getcwd []", "not valid YAML"),
    ],
)
def test_read_config_rejects_invalid_file(tmp_path, content, message):
    (tmp_path / "config.yaml").write_text(content)
    with pytest.raises(GrasameError, match=message):
        read_config(tmp_path / "config.yaml")

import pytest

from grasame_dgl import GrasameError
from grasame_dgl.utils.hub import (
    BUILT_IN_NAME,
    canonicalize_model_name,
    find_model_file,
    is_hub_id,
    refresh_model_file,
)


def test_missing_path_under_existing_directory_is_not_hub_id(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert is_hub_id("runs/first")
    (tmp_path / "runs").mkdir()
    assert not is_hub_id("runs/first")


def test_canonical_model_name_is_independent_of_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model").mkdir()
    assert canonicalize_model_name("model") == str(tmp_path.resolve() / "model")
    assert canonicalize_model_name("t5-small") == "google-t5/t5-small"


def test_find_model_file_returns_none_for_absent_file():
    assert find_model_file(BUILT_IN_NAME, "config.yaml").is_file()
    assert find_model_file(BUILT_IN_NAME, "absent.json") is None


def test_file_cached_as_absent_needs_no_network(mock_hub):
    mock_hub.add_commit("team/model", {"config.json": b"{}"})
    assert find_model_file("team/model", "config.json")
    assert find_model_file("team/model", "optional.json") is None
    mock_hub.is_offline = True
    mock_hub.start_new_process()
    assert find_model_file("team/model", "optional.json") is None


def test_file_outside_the_cached_snapshot_is_absent_in_offline_mode(mock_hub, monkeypatch):
    mock_hub.add_commit("team/model", {"config.json": b"{}"})
    assert find_model_file("team/model", "config.json")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    mock_hub.is_offline = True
    assert find_model_file("team/model", "optional.json") is None


def test_files_come_from_one_revision(mock_hub):
    mock_hub.add_commit("team/model", {"a": b"old", "b/c": b"old"})
    refresh_model_file("team/model", "a")
    mock_hub.add_commit("team/model", {"a": b"new", "b/c": b"new"})
    refresh_model_file("team/model", "a")
    assert find_model_file("team/model", "b/c").read_bytes() == b"old"
    mock_hub.start_new_process()
    refresh_model_file("team/model", "a")
    assert find_model_file("team/model", "b/c").read_bytes() == b"new"
    mock_hub.is_offline = True
    mock_hub.start_new_process()
    refresh_model_file("team/model", "a")
    assert find_model_file("team/model", "a").read_bytes() == b"new"


def test_gated_model_error_says_to_log_in(mock_hub):
    mock_hub.gated_repositories.add("team/gated")
    with pytest.raises(GrasameError, match=r"is gated.*hf auth login"):
        find_model_file("team/gated", "config.json")

import errno

import pytest

from grasame_dgl import GrasameError
from grasame_dgl.utils.files import atomic_output_path, write_json_lines


def test_write_json_lines_creates_parent_directory_and_writes_utf8(tmp_path):
    path = tmp_path / "outputs" / "a.jsonl"
    write_json_lines(path, [{"text": "Győr"}, 1])
    assert path.read_bytes() == '{"text": "Győr"}\n1\n'.encode()


def test_failed_write_keeps_previous_content_and_removes_temporary_file(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("previous")
    with (
        pytest.raises(GrasameError, match=r"Cannot write .*a\.txt: No space"),
        atomic_output_path(path) as temporary_path,
    ):
        temporary_path.write_text("partial")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "previous"

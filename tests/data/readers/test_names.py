import pytest

from grasame_dgl import GrasameError
from grasame_dgl.data.readers.names import read_names


@pytest.mark.parametrize(
    "content",
    ["q1\tOslo\nq1\tChristiania\n", "Name,note,ID\nOslo,,q1\nChristiania,former,q1\n"],
    ids=["headerless", "reordered-header"],
)
def test_names_are_grouped_by_id_in_file_order(tmp_path, content):
    (tmp_path / "names.txt").write_text(content)
    assert read_names(tmp_path / "names.txt", None) == {"q1": ["Oslo", "Christiania"]}


def test_unquoted_delimiter_in_name_is_rejected(tmp_path):
    (tmp_path / "names.csv").write_text("id,name\nq2,Norway, Kingdom of\n")
    with pytest.raises(GrasameError, match="line 2 has 3 columns"):
        read_names(tmp_path / "names.csv", None)

import pytest

from grasame_dgl import GrasameError
from grasame_dgl.data.splits import find_split_files


@pytest.fixture
def find_splits(tmp_path):
    def create_files_and_find_splits(filenames, **options):
        for filename in filenames.split():
            (tmp_path / filename).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / filename).touch()
        files_by_split = find_split_files(tmp_path, lambda path: path.suffix == ".txt", **options)
        return {
            split: " ".join(path.relative_to(tmp_path).as_posix() for path in paths)
            for split, paths in files_by_split.items()
        }

    return create_files_and_find_splits


@pytest.mark.parametrize(
    ("filenames", "expected"),
    [
        ("valid.txt my-train.txt test.pdf", {"train": "my-train.txt", "dev": "valid.txt"}),
        ("Train/1/a.txt test.txt", {"train": "Train/1/a.txt"}),
        ("en/xml/test/a.txt", {"test": "en/xml/test/a.txt"}),
        ("a.txt more/b.txt README.txt .hidden.txt", {"all": "a.txt more/b.txt"}),
        ("TrainStations.txt", {"all": "TrainStations.txt"}),
    ],
)
def test_files_are_assigned_by_directory_or_file_name(find_splits, filenames, expected):
    assert find_splits(filenames) == expected


def test_split_camel_case_finds_split_inside_word(find_splits):
    assert find_splits("CDR_TestSet.txt", split_camel_case=True) == {"test": "CDR_TestSet.txt"}


def test_unassigned_file_is_logged_or_rejected(find_splits, caplog):
    assert find_splits("train.txt notes.txt") == {"train": "train.txt"}
    assert "notes.txt" in caplog.text
    with pytest.raises(GrasameError, match=r"No split name in .*notes\.txt"):
        find_splits("train.txt notes.txt", on_unassigned="error")


def test_excluded_file_is_ignored(find_splits, tmp_path):
    assert find_splits("kg.txt names.txt", excluded=[tmp_path / "names.txt"]) == {"all": "kg.txt"}


@pytest.mark.parametrize("recursive", [True, False])
def test_directory_of_folds_error_lists_subdirectories(find_splits, recursive):
    with pytest.raises(GrasameError, match=r"Specify one of.*: 1, 2\."):
        find_splits("1/train.txt 2/train.txt", recursive=recursive)

import pytest

from grasame_dgl import GrasameError, Selection, open_corpus


def test_open_corpus_accepts_documented_keyword_arguments():
    selection = Selection(entities=["Győr"], hops=1, keep=["river"], drop=[], names=None)
    (example,) = open_corpus(data="demo", selection=selection).read(split="test")
    assert example.triples == (("Győr", "river", "Rába"),)


def test_missing_split_error_lists_available_splits(tmp_path):
    for filename in ("my-train.txt", "validation.txt"):
        (tmp_path / filename).write_text("a | b | c\n")
    with pytest.raises(GrasameError, match="no test split, only train, dev"):
        open_corpus(tmp_path).read("test")


@pytest.mark.parametrize("relative_path", [".", "missing"])
def test_empty_or_missing_directory_error_describes_layout(tmp_path, relative_path):
    with pytest.raises(GrasameError, match=r"train, dev and test.*gitlab.com") as error_info:
        open_corpus(tmp_path / relative_path)
    assert str(tmp_path / relative_path) in str(error_info.value)


def test_files_differing_only_in_suffix_are_rejected(tmp_path):
    for filename in ("train.csv", "train.txt"):
        (tmp_path / filename).write_text("a | b | c\n")
    with pytest.raises(GrasameError, match=r"train\.csv and train\.txt may be the same data"):
        open_corpus(tmp_path).read("train")

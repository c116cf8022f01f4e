import pytest

from grasame_dgl import GrasameError, open_corpus
from grasame_dgl.data.corpus import Corpus, read_train_and_dev, subsample_examples


def build_record(head, *references):
    return {"triples": [(head, "r", "t")], "references": references}


def test_holdout_is_seeded_and_keeps_duplicates_together():
    corpus = open_corpus([build_record(f"e{index % 50}", f"Text {index}.") for index in range(100)])
    train, dev = read_train_and_dev(corpus, seed=1)
    assert (len(train), len(dev)) == (90, 10)
    assert {example.triples for example in train}.isdisjoint(example.triples for example in dev)
    assert read_train_and_dev(corpus, seed=1)[1] == dev != read_train_and_dev(corpus, seed=2)[1]


def test_holdout_drops_unreferenced_duplicates_of_dev_graph():
    records = [build_record(head, *references) for head in "ab" for references in (["Text."], [])]
    train, dev = read_train_and_dev(open_corpus(records), seed=0)
    assert [example.references for example in dev] == [("Text.",)]
    assert len(train) == 2
    assert dev[0].triples not in {example.triples for example in train}


def test_holdout_requires_two_graphs_with_references():
    corpus = open_corpus([build_record("a", "Text."), build_record("b")])
    with pytest.raises(GrasameError, match=r"two or more distinct graphs.* has 1.*`text` column"):
        read_train_and_dev(corpus, seed=0)


def test_dev_split_is_used_without_its_unreferenced_graphs(caplog):
    splits = {
        "train": [build_record("a", "A.")],
        "validation": [build_record("b", "B."), build_record("c")],
    }
    train, dev = read_train_and_dev(open_corpus(splits), seed=0)
    assert [example.references for example in (*train, *dev)] == [("A.",), ("B.",)]
    assert "1 graphs in the dev split" in caplog.text


@pytest.mark.parametrize(
    ("splits", "requested", "expected"),
    [
        (["all"], None, "all"),
        (["all"], "test", "all"),
        (["train"], None, "train"),
        (["train", "test"], None, "test"),
        (["train", "dev"], "validation", "dev"),
    ],
)
def test_resolve_split_applies_defaults_and_aliases(splits, requested, expected):
    assert Corpus("corpus", dict.fromkeys(splits, list)).resolve_split(requested) == expected


def test_empty_split_error_uses_item_name():
    with pytest.raises(GrasameError, match="The dev split of notes has no texts"):
        Corpus("notes", {"dev": list}, item_name="texts").read("dev")


def test_subsample_is_deterministic_and_preserves_order():
    items = list(range(100))
    sample = subsample_examples(items, 10)
    assert len(set(sample)) == 10
    assert sample == sorted(sample) == subsample_examples(items, 10) != items[:10]
    assert subsample_examples(items, None) == subsample_examples(items, 200) == items

import datasets
import pytest

from grasame_dgl import open_corpus

TRIPLES = (("Oslo", "country", "Norway"), ("Oslo", "founded", "1040"))
LINES = [" | ".join(triple) for triple in TRIPLES]
TEXTS = ("One.", "Two.")
ROWS_BY_SCHEMA = {
    "native": [{"triples": TRIPLES, "references": TEXTS}],
    "web_nlg": [
        {
            "modified_triple_sets": {"mtriple_set": [LINES]},
            "lex": {"text": TEXTS},
            "test_category": "",
        },
        {
            "modified_triple_sets": {"mtriple_set": [LINES]},
            "lex": {"text": ["x"]},
            "test_category": "semantic-parsing-test",
        },
    ],
    "gem-test": [{"input": LINES, "target": TEXTS[0], "references": TEXTS}],
    "gem-train": [{"input": LINES, "target": text, "references": []} for text in TEXTS],
    "gem-dart": [{"tripleset": TRIPLES, "target": text, "references": []} for text in TEXTS],
}


def read_contents(data, split=None):
    return [(example.triples, example.references) for example in open_corpus(data).read(split)]


@pytest.mark.parametrize("schema", ROWS_BY_SCHEMA)
def test_dataset_object_parquet_and_saved_directory_are_equivalent(schema, tmp_path):
    dataset = datasets.Dataset.from_list(ROWS_BY_SCHEMA[schema])
    expected = [(TRIPLES, TEXTS)]
    assert read_contents(dataset) == expected
    assert read_contents(datasets.DatasetDict(validation=dataset), "dev") == expected
    for root, path in (("a", "en/train/0000.parquet"), ("b", "data/train-00000-of-00001.parquet")):
        dataset.to_parquet(tmp_path / root / path)
        assert read_contents(tmp_path / root, "train") == expected
    dataset.save_to_disk(tmp_path / "saved")
    assert read_contents(tmp_path / "saved") == expected


@pytest.fixture
def load_dataset_calls(monkeypatch):
    calls = []

    def load_dataset(*arguments, **options):
        calls.append((arguments, options))
        return datasets.DatasetDict(train=datasets.Dataset.from_list(ROWS_BY_SCHEMA["gem-train"]))

    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
    return calls


def test_repository_with_loading_script_is_read_from_parquet_conversion(load_dataset_calls):
    assert read_contents("GEM/web_nlg", "train") == [(TRIPLES, TEXTS)]
    ((_, options),) = load_dataset_calls
    expected_url = "hf://datasets/GEM/web_nlg@refs/convert/parquet/en/train/*.parquet"
    assert options["data_files"]["train"] == expected_url


def test_hub_id_suffix_selects_configuration(load_dataset_calls):
    open_corpus("owner/facts:english")
    assert load_dataset_calls == [(("owner/facts", "english"), {})]

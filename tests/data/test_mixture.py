import json
from collections import Counter

import pytest
import yaml

from grasame_dgl import GrasameError, open_corpus
from grasame_dgl.data.mixture import COMPOSED_NAME
from grasame_dgl.data.normalization import normalize_relation
from grasame_dgl.data.open_domain.synthesis import read_written_examples


def write_graphs(path, relation, count):
    records = (
        {"triples": [[f"Unit {i}", relation, "Oslo"]], "references": [f"Unit {i} is in Oslo."]}
        for i in range(count)
    )
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))


@pytest.fixture
def open_mixture(tmp_path):
    write_graphs(tmp_path / "a/train.jsonl", "site", 10)
    write_graphs(tmp_path / "a/dev.jsonl", "dev site", 6)
    write_graphs(tmp_path / "b.jsonl", "homeCity", 10)

    def write_and_open(*datasets, **fields):
        path = tmp_path / "mixture.yaml"
        path.write_text(yaml.safe_dump({"datasets": list(datasets), "graphs": 20, **fields}))
        return open_corpus(path)

    return write_and_open


def test_datasets_are_drawn_by_weight_and_graphs_repeat_evenly(open_mixture):
    corpus = open_mixture({"data": "a", "weight": 3}, {"data": "b.jsonl", "weight": 1}, graphs=800)
    examples = corpus.read("train")
    counts = Counter(example for example in examples if example.triples[0][1] == "site")
    assert len(examples) == 800
    assert counts.total() == pytest.approx(600, abs=40)
    assert max(counts.values()) - min(counts.values()) <= 1


def test_sample_depends_only_on_the_seed(open_mixture):
    datasets = [{"data": name, "weight": 1, "augment": 0.5} for name in ("a", COMPOSED_NAME)]
    first, second, other = (open_mixture(*datasets, seed=s).read("train") for s in (1, 1, 2))
    assert first == second != other


def test_dev_graphs_are_limited_and_never_augmented(open_mixture, tmp_path):
    dev = open_mixture({"data": "a", "weight": 1, "augment": 1, "dev_graphs": 4}).read("dev")
    assert len(dev) == 4
    assert set(dev) < set(open_corpus(tmp_path / "a").read("dev"))
    assert "dev" not in open_mixture({"data": "a", "weight": 1, "dev_graphs": 0}).splits


def test_excluded_relations_stay_out_in_every_spelling(open_mixture, tmp_path):
    def list_labels(examples):
        return [normalize_relation(t[1]).lower() for example in examples for t in example.triples]

    excluded = set(list_labels(read_written_examples("train"))[::8])
    triples = [["a", label.upper().replace(" ", "_"), "b"] for label in sorted(excluded)]
    (tmp_path / "held_out.jsonl").write_text(json.dumps({"triples": triples}))
    datasets = [{"data": n, "weight": 1, "augment": 0.8} for n in ("open-domain", COMPOSED_NAME)]
    assert excluded & set(list_labels(open_mixture(*datasets, graphs=300).read("train")))
    corpus = open_mixture(*datasets, graphs=300, exclude_relations_of=["held_out.jsonl"])
    examples = corpus.read("train")
    assert len(examples) == 300
    assert excluded.isdisjoint(list_labels(examples))


def test_faithful_only_drops_texts_that_omit_or_add(open_mixture, tmp_path):
    references = [
        "Acme owns Bolt.",
        "Acme owns it.",
        "Acme owns Bolt of Oslo.",
        "Acme owns 2 Bolt.",
    ]
    record = {"triples": [["Acme", "owns", "Bolt"]], "references": references}
    (tmp_path / "c.jsonl").write_text(json.dumps(record))
    examples = open_mixture({"data": "c.jsonl", "weight": 1, "faithful_only": True}).read("train")
    assert {example.references for example in examples} == {("Acme owns Bolt.",)}


@pytest.mark.parametrize(
    ("dataset", "fields", "expected_message"),
    [
        ({"data": "absent", "weight": 1}, {}, "absent does not exist"),
        ({"data": "mixture.yaml", "weight": 1}, {}, "cannot contain the mixture"),
        ({"data": "a", "weight": 0}, {}, "greater than 0"),
        ({"data": "a"}, {}, "`datasets.0.weight` is required"),
        ({"data": "a", "weight": 1, "augmnet": 1}, {}, "augmnet"),
        ({"data": "a", "weight": 1}, {"graphs": 10**9}, "`graphs`"),
        ({"data": "b.jsonl", "weight": 1}, {"exclude_relations_of": ["b.jsonl"]}, "adds no graph"),
    ],
)
def test_invalid_mixture_error_names_the_cause(open_mixture, dataset, fields, expected_message):
    with pytest.raises(GrasameError, match=expected_message):
        open_mixture(dataset, **fields).read("train")

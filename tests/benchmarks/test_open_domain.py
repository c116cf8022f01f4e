import json

import pytest

from grasame_dgl import open_corpus
from grasame_dgl.benchmarks.open_domain.measurements import GRAPH_DIRECTORY
from grasame_dgl.benchmarks.rebuild import write_mixture
from grasame_dgl.data.normalization import normalize_relation


def collect_relations(examples):
    return {normalize_relation(t[1]).lower() for example in examples for t in example.triples}


@pytest.mark.parametrize(("split", "graph_count"), [("dev", 200), ("test", 300)])
def test_evaluation_graphs_are_not_in_the_corpus(split, graph_count):
    corpus = open_corpus("open-domain")
    trained = corpus.read("train") + corpus.read("dev")
    examples = open_corpus(GRAPH_DIRECTORY / f"{split}.jsonl").read()
    assert len(examples) == graph_count
    assert not {e.category for e in examples} & {e.category for e in trained}
    assert not {e.compute_fingerprint() for e in examples} & {
        e.compute_fingerprint() for e in trained
    }


def test_benchmark_writes_the_figures_of_a_part(run_cli, tmp_path):
    result = run_cli("benchmark", "open-domain", "--scale", "smoke", "--out", "out")
    figures = json.loads((tmp_path / "out/open-domain-generation-smoke.json").read_text())[
        "figures"
    ]
    assert figures["Graphs"] == 6
    assert "Wrong texts that it rejects" in result.stdout


def test_part_without_its_data_is_rejected(run_cli):
    result = run_cli("benchmark", "open-domain", "--set", "parts=rel2text", expect_success=False)
    assert "--data" in result.stderr


def test_rebuild_mixture_excludes_held_out_relations(public_data, tmp_path):
    path = write_mixture(public_data, tmp_path)
    path.write_text(path.read_text().replace("graphs: 41000", "graphs: 2000"))
    examples = open_corpus(path).read("train")
    rel2text = open_corpus(public_data / "rel2text")
    assert len(examples) == 2000
    held_out = collect_relations(rel2text.read("dev") + rel2text.read("test"))
    assert not collect_relations(examples) & held_out

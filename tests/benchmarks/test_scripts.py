import torch
from safetensors.torch import load_file
from support import MADRID

from grasame_dgl import GraphToText, open_corpus
from grasame_dgl.benchmarks.large_graphs import format_tail_coverage, sample_large_graphs
from grasame_dgl.benchmarks.ship import export_fp16_run
from grasame_dgl.graph_to_text.run import GraphToTextRun


def test_large_graphs_have_30_to_50_distinct_triples():
    graphs = list(sample_large_graphs(open_corpus("demo").read("train"), seed=0))
    assert len(graphs) == 30
    assert all(30 <= len(set(graph)) == len(graph) <= 50 for graph in graphs)


def test_tail_coverage_counts_reworded_date_as_matched_but_not_verbatim():
    graphs = [[*MADRID, ("Madrid", "founded", "1907-07-11")], MADRID, MADRID]
    texts = ["Madrid, in Spain, was founded on 11 July 1907.", "Madrid is a city.", "In Spain."]
    assert format_tail_coverage(graphs, texts) == "4 tails: 75.0% matched, 50.0% verbatim"


def test_exported_run_has_fp16_weights_and_loads(tiny_run, tmp_path):
    export_fp16_run(GraphToTextRun.open(tiny_run), tmp_path)
    original, exported = (load_file(run / "model.safetensors") for run in (tiny_run, tmp_path))
    torch.testing.assert_close(exported, {key: tensor.half() for key, tensor in original.items()})
    assert (
        GraphToText.load(tmp_path, verify=False).run.manifest
        == GraphToTextRun.open(tiny_run).manifest
    )

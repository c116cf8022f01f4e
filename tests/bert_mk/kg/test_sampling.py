import numpy as np
import pytest
import torch
from bert_mk_support import CPU, collect_edges, triple_lists
from hypothesis import given
from hypothesis import strategies as st

from grasame_dgl.bert_mk.kg.labeled_subgraph import LabeledSubgraph
from grasame_dgl.bert_mk.kg.readers import read_graph
from grasame_dgl.bert_mk.kg.sampling import (
    CENTER_POSITION,
    NO_TRIPLE,
    TRIPLE_POSITIONS,
    BernoulliNegativeSampler,
    SubgraphSampler,
)
from grasame_dgl.bert_mk.kg.tasks import ContextualTask, TransETask
from grasame_dgl.bert_mk.settings import EmbeddingSettings
from grasame_dgl.training.task import SeededStep

SETTINGS = EmbeddingSettings(width=8)


def test_subgraph_matches_the_example_in_the_paper():
    triples = [("e1", "r1", "e"), ("e2", "r2", "e"), ("e", "r3", "e3"), ("e", "r4", "e4")]
    subgraph = LabeledSubgraph.from_graph(read_graph(triples), "e")
    assert subgraph.nodes == "e1 r1 e2 r2 e r3 e3 r4 e4".split()
    assert subgraph.positions == [[0, 1, 4], [2, 3, 4], [4, 5, 6], [4, 7, 8]]
    attended = [np.flatnonzero(row).tolist() for row in subgraph.mask]
    assert attended == [[0], [0, 1], [2], [2, 3], [1, 3, 4], [4, 5], [5, 6], [4, 7], [7, 8]]


def test_both_tasks_corrupt_heads_at_the_bernoulli_rate():
    one_to_four = [(f"h{index // 4}", "has", f"t{index}") for index in range(8)]
    three_to_one = [(f"t{index}", "in", "whole") for index in range(3)]
    holdout = [("h0", "in", "whole")]
    graph = read_graph({"train": one_to_four + three_to_one, "dev": holdout, "test": holdout})
    probabilities = BernoulliNegativeSampler(graph).head_probabilities
    assert probabilities == pytest.approx([4 / 5, 1 / 4, 1 / 5, 3 / 4])

    batch = TransETask(graph, SETTINGS, CPU).prepare_batch(SeededStep(np.tile([0, 8], 4096), 0))
    frequencies = batch.relations.flatten().bincount() / 4096
    assert frequencies.tolist() == pytest.approx([1 / 5, 3 / 4, 4 / 5, 1 / 4], abs=0.03)

    centers = np.full(4096, graph.entities.index("whole"), np.int32)
    batch = ContextualTask(graph, SETTINGS, CPU).prepare_batch(SeededStep(centers, 0))
    is_changed = batch.positives.nodes != batch.negatives.nodes
    assert is_changed.sum(1).max() == 1
    assert is_changed.gather(1, batch.corrupted_positions[:, ::2]).sum() == is_changed.sum()
    # `whole` is the tail of `in`, whether or not the sampled edge is inverted.
    assert is_changed[:, CENTER_POSITION].sum() / is_changed.sum() == pytest.approx(3 / 4, abs=0.03)


@given(triple_lists, triple_lists, st.integers(0, 99))
def test_subgraphs_contain_only_training_triples_and_leak_no_target(train, test, seed):
    graph = read_graph({"train": [*train, ("x", "r", "a")], "test": test})
    training_edges = collect_edges(graph, graph.train)
    assert training_edges.isdisjoint(collect_edges(graph, graph.dev, graph.test))
    task = ContextualTask(graph, SETTINGS, CPU)
    positives, _, _, contexts = task.prepare_batch(
        SeededStep(np.repeat(task.sampler.edges[:, 0], 2), seed)
    )
    for nodes, triple_mask in (positives, contexts):
        triples = torch.nn.functional.pad(nodes, (0, 4))[:, TRIPLE_POSITIONS][triple_mask]
        assert set(map(tuple, triples.tolist())) <= training_edges
    out_edges = positives.nodes[:, TRIPLE_POSITIONS[2:]][positives.triple_mask[:, 2:]]
    assert out_edges[:, 2].equal(contexts.nodes[:, CENTER_POSITION])
    is_target_edge = (contexts.nodes[:, TRIPLE_POSITIONS[:2]] == out_edges[:, None]).all(-1)
    assert not (is_target_edge & contexts.triple_mask[:, :2]).any()


@given(triple_lists, st.integers(0, 99))
def test_dgl_sampling_is_reproducible_and_grouped_by_seed_node(triples, seed):
    graph = read_graph(triples)
    sampler = SubgraphSampler(graph, CPU)
    centers = np.random.default_rng(seed).integers(len(graph.entities), size=30, dtype=np.int32)
    edge_ids = sampler.sample_in_edges(centers, 3, np.random.default_rng(seed))
    assert (edge_ids == sampler.sample_in_edges(centers, 3, np.random.default_rng(seed))).all()
    for center, row in zip(centers, edge_ids, strict=True):
        sampled_ids = row[row != NO_TRIPLE]
        assert len(set(sampled_ids)) == min(3, sampler.degrees[center])
        assert (sampler.edges[sampled_ids, 2] == center).all()

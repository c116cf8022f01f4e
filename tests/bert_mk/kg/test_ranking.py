import pytest
import torch
from bert_mk_support import collect_edges, triple_lists
from hypothesis import given
from hypothesis import strategies as st

from grasame_dgl.bert_mk.kg.ranking import RankBasedEvaluator
from grasame_dgl.bert_mk.kg.readers import read_graph
from grasame_dgl.bert_mk.kg.scoring_functions import LinkPredictor


def assert_ranks_match_brute_force(train, test, seed, norm):
    graph = read_graph({"train": train, "test": test})
    generator = torch.Generator().manual_seed(seed)
    # Small integer coordinates produce many exact ties.
    entities = torch.randint(3, (len(graph.entities), 2), generator=generator).float()
    offsets = torch.randint(3, (2 * len(graph.relations), 2), generator=generator).float()
    predictor = LinkPredictor(
        entities, lambda heads, relations: entities[heads] + offsets[relations], norm
    )
    true_edges = collect_edges(graph, graph.train, graph.dev, graph.test)
    expected_ranks = []
    for head, relation, tail in graph.add_inverses(graph.test[graph.is_seen(graph.test)]).tolist():
        distances = ((entities[head] + offsets[relation] - entities).abs() ** norm).sum(1)
        is_negative = [(head, relation, index) not in true_edges for index in range(len(entities))]
        differences = distances[torch.tensor(is_negative)] - distances[tail]
        expected_ranks.append(1 + int((differences < 0).sum()) + int((differences == 0).sum()) / 2)
    evaluator = RankBasedEvaluator(graph, graph.test)
    assert evaluator.compute_ranks(predictor).tolist() == expected_ranks
    expected_mrr = sum(1 / rank for rank in expected_ranks) / (2 * len(set(test)))
    assert evaluator.compute_metrics(predictor)["mrr"] == pytest.approx(expected_mrr)


@given(triple_lists, triple_lists, st.integers(0, 99), st.sampled_from([1, 2]))
def test_filtered_ranks_match_brute_force(train, test, seed, norm):
    assert_ranks_match_brute_force([*train, ("x", "r", "a")], test, seed, norm)


def test_filtered_ranks_match_brute_force_across_chunks():
    # 4,001 entities and 600 queries exceed one chunk of candidates and one chunk of queries.
    train = [(f"e{index}", "r", f"e{index + 1}") for index in range(4000)]
    test = [(f"e{index}", "r", f"e{index + 7}") for index in range(300)]
    assert_ranks_match_brute_force(train, test, seed=0, norm=1)

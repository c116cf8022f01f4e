import torch
from hypothesis import given
from hypothesis import strategies as st

from grasame_dgl.bert_mk import Knowledge
from grasame_dgl.bert_mk.kg.graph import KnowledgeGraph


def build_knowledge(edges, max_tails):
    holdout = [("unseen", "r", "other")]
    train = [(head, "r", tail) for head, tail in edges]
    graph = KnowledgeGraph.from_splits({"train": train, "dev": holdout, "test": holdout})
    return Knowledge(graph.entities, [], {}, torch.from_numpy(graph.build_tail_table(max_tails)))


@given(st.lists(st.tuples(*[st.sampled_from("abcdef")] * 2), min_size=1, unique=True))
def test_reachable_ids_are_those_within_two_hops(edges):
    one_hop = {tail for head, tail in edges if head == "a"}
    two_hops = {tail for head, tail in edges if head in one_hop}
    assert build_knowledge(edges, 8).find_reachable_ids("a") == (one_hop | two_hops) - {"a"}
    assert len(build_knowledge(edges, 1).find_reachable_ids("a")) <= 2
    assert build_knowledge(edges, 8).find_reachable_ids("unseen") == set()


def test_shuffled_control_permutes_the_contextual_vectors(embedding_run):
    knowledge = Knowledge.load(embedding_run)
    original = knowledge.vectors["contextual"]
    shuffled = knowledge.select_vectors("shuffled").vectors["shuffled"]
    assert sorted(original.tolist()) == sorted(shuffled.tolist())
    assert (original == shuffled).all(1).float().mean() < 0.1

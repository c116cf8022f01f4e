import pytest
import torch
from bert_mk_support import CPU
from torch.testing import assert_close

from grasame_dgl.bert_mk.kg.readers import read_graph
from grasame_dgl.bert_mk.kg.sampling import CENTER_POSITION, Subgraphs
from grasame_dgl.bert_mk.kg.scoring_functions import TransE
from grasame_dgl.bert_mk.kg.tasks import ContextualTask
from grasame_dgl.bert_mk.kg.transformer import KnowledgeTransformer
from grasame_dgl.bert_mk.settings import EmbeddingSettings

SETTINGS = EmbeddingSettings(width=8)


@pytest.mark.parametrize(
    ("triple_mask", "position", "ancestors"),
    [
        ([1, 1, 1, 1], 0, {0}),
        ([1, 1, 1, 1], 3, {2, 3}),
        ([1, 1, 1, 1], CENTER_POSITION, {0, 1, 2, 3, 4}),
        ([1, 1, 1, 1], 8, {0, 1, 2, 3, 4, 7, 8}),
        ([1, 0, 1, 0], 6, {0, 1, 4, 5, 6}),
        ([0, 0, 1, 1], CENTER_POSITION, {4}),
    ],
)
def test_node_output_depends_on_exactly_its_ancestors(triple_mask, position, ancestors):
    torch.manual_seed(0)
    model = KnowledgeTransformer(10, 5, SETTINGS)
    for parameter in model.parameters():
        parameter.data += 0.3 * torch.randn_like(parameter)
    # Row i replaces node i, and the last row is the reference.
    nodes = torch.arange(9).repeat(10, 1)
    nodes[:9].fill_diagonal_(9)
    for is_training in (True, False):  # torch uses a different kernel for inference.
        with torch.set_grad_enabled(is_training):
            model.train(is_training)
            states = model(Subgraphs(nodes, torch.tensor([triple_mask] * 10).bool()))[:, position]
        is_changed = (states[:9] - states[9]).abs().amax(1) > 1e-5
        assert set(is_changed.nonzero()[:, 0].tolist()) == ancestors


def test_initial_transformer_equals_transe():
    graph = read_graph("demo")
    transe, task = TransE(graph, SETTINGS), ContextualTask(graph, SETTINGS, CPU)
    task.model.copy_embeddings(transe)
    actual, expected = task.model.build_predictor(task.sampler, 2, 0), transe.build_predictor()
    heads, relations, _ = graph.add_inverses(graph.test).T
    assert_close(actual.entity_vectors, expected.entity_vectors)
    assert_close(
        list(actual.score_tails(heads, relations)), list(expected.score_tails(heads, relations))
    )

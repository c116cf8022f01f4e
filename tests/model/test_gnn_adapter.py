from dataclasses import replace

import pytest
import torch
from model_support import GNN_NAMES, build_model, build_token_graphs, encode_graphs

from grasame_dgl.model.gnn_adapter import GnnAdapter
from grasame_dgl.model.settings import ModelSettings

GRAPH = build_token_graphs()[1]


@pytest.mark.parametrize("gnn", GNN_NAMES)
@pytest.mark.parametrize("edges", ["both", "none"])
def test_removing_an_edge_changes_the_output_unless_edges_are_disabled(gnn, edges):
    model = build_model(gnn=gnn, edges=edges)
    pruned_graph = replace(GRAPH, edges=GRAPH.edges[:-1])
    is_unchanged = torch.equal(encode_graphs(model, GRAPH), encode_graphs(model, pruned_graph))
    assert is_unchanged == (edges == "none")


@pytest.mark.parametrize("guide", ["q", "kv", "qkv"])
def test_only_the_selected_projections_receive_the_gnn_output(guide):
    model, tensors = build_model(guide=guide), {}
    layer = model.t5.encoder.block[0].layer[0]
    layer.layer_norm.register_forward_hook(lambda *call: tensors.update(normalized=call[2]))
    model.gnn_adapters[0].register_forward_hook(lambda *call: tensors.update(gnn=call[2]))
    for name in "qkv":
        layer.SelfAttention.get_submodule(name).register_forward_pre_hook(
            lambda _, args, name=name: tensors.update({name: args[0]})
        )
    encode_graphs(model, GRAPH)
    assert not torch.equal(tensors["gnn"], tensors["normalized"])
    for name in "qkv":
        assert torch.equal(tensors[name], tensors["gnn" if name in guide else "normalized"])


def test_random_initialization_differs_from_plain_t5():
    random_states, plain_states = (
        encode_graphs(build_model(perturb=False, start=start), GRAPH)
        for start in ("random", "zero")
    )
    assert not torch.allclose(random_states, plain_states, atol=0.01)


@pytest.mark.parametrize(("gnn", "millions"), [("sage", 151.1), ("gat", 75.7), ("rgcn", 453.1)])
def test_depth_three_matches_the_published_parameter_counts(gnn, millions):
    with torch.device("meta"):
        adapter = GnnAdapter(1024, ModelSettings(gnn=gnn, depth=3))
    parameter_count = 24 * sum(parameter.numel() for parameter in adapter.parameters())
    assert round(parameter_count / 1e6, 1) == millions

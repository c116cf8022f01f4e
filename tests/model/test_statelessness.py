"""Modules hold no per-call state, so deep copies and concurrent calls give the same outputs."""

from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from functools import partial
from threading import Barrier

import pytest
import torch
from model_support import (
    GNN_NAMES,
    VOCABULARY,
    build_model,
    build_samples,
    build_token_graphs,
    compute_losses_and_gradients,
    encode_graphs,
    get_base_model,
    perturb_parameters,
)
from support import GRAPHS
from torch.testing import assert_close

from grasame_dgl import GraphToText
from grasame_dgl.generation.beam_search import run_beam_search
from grasame_dgl.graph.packing import pack_batch
from grasame_dgl.model.t5.attention_maps import compute_attention_maps
from grasame_dgl.model.t5.decoder import InferenceDecoder
from grasame_dgl.model.t5.inference import optimize_encoder_for_inference
from grasame_dgl.runtime.matmul import prepack_fp16_weight, prepack_weight

TOKEN_GRAPHS = build_token_graphs()
SAMPLES = build_samples()
assert_identical = partial(assert_close, rtol=0, atol=0)


def build_inference_model(prepack_function=prepack_weight, **settings):
    model, prepack = build_model(**settings), partial(prepack_function, dtype=torch.float32)
    optimize_encoder_for_inference(model, prepack)
    return model, InferenceDecoder(model, prepack)


def run_interleaved(model, function, arguments):
    """Call `function` in two threads that synchronize before each encoder key projection.

    Both threads have therefore run the GNN of a layer before either finishes its attention.
    """
    barrier = Barrier(2, timeout=30)

    def wait_for_other_thread(*_):
        barrier.wait()

    for block in model.t5.encoder.block:
        block.layer[0].SelfAttention.k.register_forward_pre_hook(wait_for_other_thread)
    with ThreadPoolExecutor(2) as executor:
        return list(executor.map(function, arguments))


@pytest.mark.parametrize("gnn", GNN_NAMES)
@pytest.mark.parametrize("guide", ["q", "kv"])
def test_deep_copy_of_training_model_is_equal_and_independent(gnn, guide):
    model, batches = build_model(gnn=gnn, guide=guide).train(), [pack_batch([SAMPLES])]
    expected = compute_losses_and_gradients(model, batches)
    model_copy = deepcopy(model)
    perturb_parameters(model, seed=1)
    assert_identical(compute_losses_and_gradients(model_copy, batches), expected)
    assert not torch.equal(compute_losses_and_gradients(model, batches)[0], expected[0])


@pytest.mark.parametrize("architecture", ["t5", "flan"])
@pytest.mark.parametrize("prepack_function", [prepack_weight, prepack_fp16_weight])
@torch.no_grad()
def test_deep_copy_of_inference_model_is_equal_and_independent(
    tmp_path, architecture, prepack_function
):
    base_model = get_base_model(architecture, tmp_path)
    model, decoder = build_inference_model(prepack_function, model=base_model, guide="qkv")
    expected_states = encode_graphs(model, *TOKEN_GRAPHS)
    expected_hypotheses = run_beam_search(model, decoder, TOKEN_GRAPHS, 3, 6)
    model_copy, decoder_copy = deepcopy((model, decoder))
    perturb_parameters(model.gnn_adapters, seed=1)
    assert_identical(encode_graphs(model_copy, *TOKEN_GRAPHS), expected_states)
    assert run_beam_search(model_copy, decoder_copy, TOKEN_GRAPHS, 3, 6) == expected_hypotheses
    assert not torch.equal(encode_graphs(model, *TOKEN_GRAPHS), expected_states)


@pytest.mark.parametrize("fast", [False, True])
def test_deep_copy_of_pipeline_generates_the_same_descriptions(tiny_run, fast):
    pipeline = GraphToText.load(tiny_run, fast=fast, max_target_tokens=12, verify=False)
    assert deepcopy(pipeline).describe(GRAPHS) == pipeline.describe(GRAPHS)


def test_deep_copy_of_vocabulary_encodes_special_tokens_as_text():
    assert deepcopy(VOCABULARY).encode("a <pad> b") == VOCABULARY.encode("a <pad> b")


@pytest.mark.parametrize("gnn", GNN_NAMES)
def test_concurrent_training_passes_equal_sequential_ones(gnn):
    model = build_model(gnn=gnn, guide="qkv").train()
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]

    def run_pass(sample):
        losses = torch.stack(model(pack_batch([[sample]])))
        return losses.detach(), torch.autograd.grad(losses.sum(), parameters)

    expected = list(map(run_pass, SAMPLES[:2]))
    assert_identical(run_interleaved(model, run_pass, SAMPLES[:2]), expected)


def test_concurrent_beam_searches_equal_sequential_ones():
    model, decoder = build_inference_model(guide="qkv")
    search = partial(run_beam_search, model, decoder, beam_count=3, max_tokens=12)
    batches = [TOKEN_GRAPHS[:2], TOKEN_GRAPHS[2:]]
    expected = list(map(search, batches))
    assert run_interleaved(model, search, batches) == expected


def test_concurrent_attention_maps_equal_sequential_ones():
    model, _ = build_inference_model()
    compute_maps = partial(compute_attention_maps, model, use_gnn=True)
    expected = list(map(compute_maps, TOKEN_GRAPHS[:2]))
    assert_identical(run_interleaved(model, compute_maps, TOKEN_GRAPHS[:2]), expected)

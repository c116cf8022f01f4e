from functools import partial

import pytest
import torch
from model_support import build_model, build_token_graphs, save_tiny_flan
from support import GRAPHS
from transformers.modeling_outputs import BaseModelOutput

from grasame_dgl.generation.beam_search import run_beam_search
from grasame_dgl.graph.packing import pack_sources
from grasame_dgl.graph.token_graph import LinearizedGraph
from grasame_dgl.graph.vocabulary import EOS_ID
from grasame_dgl.model.t5.decoder import InferenceDecoder
from grasame_dgl.model.t5.inference import optimize_encoder_for_inference
from grasame_dgl.runtime.matmul import prepack_fp16_weight


@torch.no_grad()
def generate_with_transformers(model, graph, beam_count, max_tokens):
    sources = pack_sources([[graph]], len(graph))
    encoder_states = model.encode_sources(sources, model.build_structure(sources))
    sequences = model.t5.generate(
        encoder_outputs=BaseModelOutput(encoder_states),
        num_beams=beam_count,
        num_return_sequences=beam_count,
        max_new_tokens=max_tokens,
    )[:, 1:].tolist()
    return [ids[: ids.index(EOS_ID) + 1] if EOS_ID in ids else ids for ids in sequences]


def assert_search_equals_transformers(model, beam_count, max_tokens):
    graphs = [LinearizedGraph(triples, model.vocabulary).build_token_graph() for triples in GRAPHS]
    results = run_beam_search(model, InferenceDecoder(model), graphs, beam_count, max_tokens)
    for graph, hypotheses in zip(graphs, results, strict=True):
        expected = generate_with_transformers(model, graph, beam_count, max_tokens)
        assert [hypothesis.token_ids for hypothesis in hypotheses] == expected
    return [hypotheses[0] for hypotheses in results]


@pytest.mark.parametrize("beam_count", [1, 4])
def test_beam_search_equals_transformers_on_t5_small(small_model, beam_count):
    hypotheses = assert_search_equals_transformers(small_model.generator.model, beam_count, 20)
    # Different lengths show that finished graphs left the batch early.
    assert len({len(hypothesis.token_ids) for hypothesis in hypotheses}) > 2


@pytest.mark.parametrize("dense", [False, True])
def test_beam_search_equals_transformers_on_flan_at_the_length_limit(tmp_path, dense):
    model = build_model(dense=dense, model=save_tiny_flan(tmp_path))
    hypotheses = assert_search_equals_transformers(model, 3, 12)
    assert not all(hypothesis.has_eos for hypothesis in hypotheses)


@pytest.mark.parametrize("dense", [False, True])
def test_bf16_scores_approximate_fp32(dense):
    fp32_model, bf16_model = (
        build_model(dense=dense),
        build_model(dense=dense, dtype=torch.bfloat16),
    )
    optimize_encoder_for_inference(bf16_model, partial(prepack_fp16_weight, dtype=torch.bfloat16))

    def compute_best_scores(model):
        results = run_beam_search(model, InferenceDecoder(model), build_token_graphs(), 3, 8)
        return [hypotheses[0].score for hypotheses in results]

    expected = compute_best_scores(fp32_model)
    assert compute_best_scores(bf16_model) == pytest.approx(expected, abs=0.05)

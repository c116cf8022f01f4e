"""Tests on a real GPU. They use only the tiny local models and need no network."""

from functools import partial
from statistics import fmean

import pytest
import torch
from model_support import (
    GNN_NAMES,
    build_model,
    build_samples,
    build_token_graphs,
    compute_losses_and_gradients,
    copy_gradients,
    get_base_model,
    perturb_parameters,
)
from support import GRAPHS, TINY_SETTINGS, read_losses
from torch.testing import assert_close

from grasame_dgl import GraphToText, train
from grasame_dgl.generation.beam_search import run_beam_search
from grasame_dgl.graph.packing import BatchShape, iterate_batches, pack_batch
from grasame_dgl.model.t5.decoder import InferenceDecoder
from grasame_dgl.model.t5.inference import optimize_encoder_for_inference
from grasame_dgl.runtime.cuda_graph import WARMUP_CALL_COUNT, CudaGraphRunner
from grasame_dgl.runtime.matmul import prepack_weight

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="CUDA is not available"),
]

SHAPE = BatchShape(row_count=2, source_length=128, target_length=64)
TRAINING_SETTINGS = TINY_SETTINGS | {
    "device": "cuda",
    "epochs": 4,
    "lora_lr": 0.02,
    "gnn_lr": 0.01,
}
# GPU kernels accumulate in a different, and partly nondeterministic, order.
assert_fp32_close = partial(assert_close, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("gnn", GNN_NAMES)
@pytest.mark.parametrize("tuning", ["lora", "full"])
def test_cuda_graph_replay_equals_eager_losses_and_gradients(gnn, tuning):
    eager_model, captured_model = (
        build_model(device="cuda", gnn=gnn, tuning=tuning).train() for _ in range(2)
    )
    samples = build_samples()
    batches = [
        pack_batch([[samples[first]], [samples[second]]], SHAPE)
        for first, second in [(0, 1), (1, 2), (2, 0), (1, 0), (2, 1), (0, 2), (2, 2)]
    ]
    python_calls = []

    def run_pass(tensors):
        python_calls.append(tensors)
        losses = torch.stack(captured_model(batches[0].replace_tensors(tensors)))
        (losses.sum() / 100).backward()
        return losses.detach()

    runner = CudaGraphRunner(run_pass, captured_model.hardware.device)
    for step, batch in enumerate(batches):
        # A replay must read the current parameters as well as the current inputs.
        for model in (eager_model, captured_model):
            perturb_parameters(model, seed=step, scale=0.005)
        captured_model.zero_grad(set_to_none=False)
        actual = runner(batch.get_tensors()).cpu(), copy_gradients(captured_model)
        assert_fp32_close(actual, compute_losses_and_gradients(eager_model, [batch]))
    assert len(python_calls) == WARMUP_CALL_COUNT + 1 < len(batches)


@pytest.mark.parametrize("gnn", GNN_NAMES)
@pytest.mark.parametrize("edges", ["both", "one_way", "none"])
def test_dense_gpu_layout_equals_dgl_on_cpu(gnn, edges):
    samples = build_samples(one_way=edges == "one_way") * 2
    settings = {"gnn": gnn, "edges": edges, "depth": 2}
    gpu_model, cpu_model = build_model(device="cuda", **settings), build_model(**settings)
    assert_fp32_close(
        compute_losses_and_gradients(gpu_model, iterate_batches(samples, 0, SHAPE)),
        compute_losses_and_gradients(cpu_model, [pack_batch([samples])]),
    )


def test_gpu_equals_cpu_when_only_the_target_row_is_padded():
    samples = build_samples()[:1]
    batch = pack_batch([samples], BatchShape(1, len(samples[0].graph), 64))
    assert_fp32_close(
        compute_losses_and_gradients(build_model(device="cuda"), [batch]),
        compute_losses_and_gradients(build_model(), [pack_batch([samples])]),
    )


@pytest.mark.parametrize("architecture", ["t5", "flan"])
@pytest.mark.parametrize("beam_count", [1, 3])
def test_gpu_beam_search_equals_cpu_in_fp32(tmp_path, architecture, beam_count):
    base_model = get_base_model(architecture, tmp_path)

    def run_search(device):
        model = build_model(device=device, model=base_model)
        optimize_encoder_for_inference(model, partial(prepack_weight, dtype=torch.float32))
        decoder = InferenceDecoder(model)
        results = run_beam_search(model, decoder, build_token_graphs(), beam_count, 12)
        return zip(
            *(hypothesis for hypotheses in results for hypothesis in hypotheses), strict=True
        )

    gpu_scores, gpu_token_ids, _ = run_search("cuda")
    cpu_scores, cpu_token_ids, _ = run_search("cpu")
    assert gpu_token_ids == cpu_token_ids
    assert gpu_scores == pytest.approx(cpu_scores, abs=1e-3)


@pytest.mark.parametrize("fast", [False, True])
def test_run_trained_on_gpu_generates_the_same_texts_on_gpu_and_cpu(tmp_path, fast):
    run = train(out=tmp_path / "run", settings=TRAINING_SETTINGS | {"epochs": 12})
    gpu_texts = GraphToText.load(
        run, device="cuda", precision="fp32", fast=fast, verify=False
    ).generate(GRAPHS)
    # On a GPU, `fast` rounds no weight, and its shortlist covers the whole tiny vocabulary.
    assert gpu_texts == GraphToText.load(
        run, device="cpu", precision="fp32", verify=False
    ).generate(GRAPHS)
    assert all(gpu_texts)


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize("cuda_graph", [False, True])
def test_training_on_gpu_lowers_the_loss(tmp_path, precision, cuda_graph):
    settings = TRAINING_SETTINGS | {"precision": precision, "cuda_graph": cuda_graph}
    losses = read_losses(train(out=tmp_path / "run", settings=settings))
    assert fmean(losses[-3:]) < 0.9 * fmean(losses[:3])


def test_training_losses_are_equal_with_and_without_cuda_graph(tmp_path):
    eager_losses, replayed_losses = (
        read_losses(train(out=tmp_path / name, settings=TRAINING_SETTINGS | overrides))
        for name, overrides in [
            ("eager", {"epochs": 1, "cuda_graph": False}),
            ("replayed", {"epochs": 1, "cuda_graph": True}),
        ]
    )
    assert len(eager_losses) > WARMUP_CALL_COUNT + 1
    assert replayed_losses == pytest.approx(eager_losses, rel=1e-2)

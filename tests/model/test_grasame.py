from dataclasses import replace

import pytest
import torch
from model_support import (
    GNN_NAMES,
    REFERENCES,
    assert_equal_up_to_rounding,
    build_model,
    build_samples,
    build_token_graphs,
    compute_losses_and_gradients,
    encode_graphs,
    get_base_model,
)
from torch.testing import assert_close
from transformers import T5ForConditionalGeneration

from grasame_dgl.graph.packing import PADDING, BatchShape, Sample, iterate_batches, pack_batch
from grasame_dgl.graph.target_tree import TargetTree
from grasame_dgl.model import grasame, lora, losses

GRAPHS = build_token_graphs()
SAMPLES = build_samples()


def compute_packed_results(model, samples=SAMPLES):
    return compute_losses_and_gradients(model, [pack_batch([samples])])


@pytest.mark.parametrize("gnn", GNN_NAMES)
@pytest.mark.parametrize("depth", [1, 3])
@pytest.mark.parametrize("architecture", ["t5", "flan"])
def test_untrained_model_equals_plain_t5(tmp_path, gnn, depth, architecture):
    base_model = get_base_model(architecture, tmp_path)
    model = build_model(perturb=False, model=base_model, gnn=gnn, depth=depth, guide="qkv")
    target = [*range(3, 153), 1]  # Longer than the maximum distance of the position bias.
    batch = pack_batch([[Sample(GRAPHS[2], TargetTree.from_references([target]))]])
    expected = T5ForConditionalGeneration.from_pretrained(base_model)(
        inputs_embeds=model.embed_tokens(batch.sources.token_ids), labels=torch.tensor([target])
    )
    logits = model.t5.lm_head(model.decode_targets(batch, encode_graphs(model, GRAPHS[2])))
    assert_equal_up_to_rounding(logits, expected.logits)
    assert_equal_up_to_rounding(model(batch)[0] / len(target), expected.loss)


@pytest.mark.parametrize("gnn", GNN_NAMES)
@pytest.mark.parametrize("depth", [1, 3])
@pytest.mark.parametrize("tuning", ["lora", "frozen"])
def test_training_updates_exactly_the_trainable_parameters(gnn, depth, tuning):
    model = build_model(perturb=False, gnn=gnn, depth=depth, tuning=tuning).train()
    initial_values = {name: parameter.clone() for name, parameter in model.named_parameters()}
    optimizer = torch.optim.Adam(model.parameters(), 1e-3)
    for _ in range(3):
        compute_packed_results(model)
        optimizer.step()
    for name, parameter in model.named_parameters():
        is_trainable = not name.startswith("t5.") or "lora_" in name
        assert torch.equal(parameter, initial_values[name]) != is_trainable, name


@pytest.mark.parametrize(
    "settings",
    [*({"gnn": gnn} for gnn in GNN_NAMES), {"gnn": "none", "tuning": "full"}, {"edges": "none"}],
    ids=str,
)
def test_packed_batch_equals_separate_pairs(settings):
    model = build_model(**settings)
    pair_batches = [
        pack_batch([[Sample(sample.graph, TargetTree.from_references([reference]))]])
        for sample, references in zip(SAMPLES, REFERENCES, strict=True)
        for reference in references
    ]
    assert_equal_up_to_rounding(
        compute_packed_results(model), compute_losses_and_gradients(model, pair_batches)
    )


@pytest.mark.parametrize("gnn", GNN_NAMES)
@pytest.mark.parametrize("edges", ["both", "one_way", "none"])
def test_dense_layout_equals_dgl(gnn, edges):
    samples = build_samples(one_way=edges == "one_way") * 2
    batches = list(iterate_batches(samples, 0, BatchShape(2, 128, 64)))
    assert any((batch.sources.segment_ids == PADDING).any() for batch in batches)
    assert {
        (batch.sources.token_ids.shape, batch.target_nodes.shape, batch.labels.shape)
        for batch in batches
    } == {((2, 128), (2, 64, 3), (128, 2))}
    settings = {"gnn": gnn, "edges": edges, "depth": 2}
    assert_equal_up_to_rounding(
        compute_losses_and_gradients(build_model(dense=True, **settings), batches),
        compute_packed_results(build_model(**settings), samples),
    )


def test_dense_layout_equals_dgl_when_only_the_target_row_is_padded():
    batch = pack_batch([SAMPLES[:1]], BatchShape(1, len(SAMPLES[0].graph), 64))
    assert_equal_up_to_rounding(
        compute_losses_and_gradients(build_model(dense=True), [batch]),
        compute_packed_results(build_model(), SAMPLES[:1]),
    )


@pytest.mark.parametrize("tuning", ["lora", "frozen"])
def test_fused_and_sparse_layers_equal_peft_and_t5(monkeypatch, tuning):
    monkeypatch.setattr(losses, "_CPU_VOCABULARY_CHUNK_SIZE", 100)
    actual = compute_packed_results(build_model(tuning=tuning))
    monkeypatch.setattr(grasame, "install_sparse_feed_forward", lambda _: None)
    monkeypatch.delattr(lora.FusedLoraLinear, "forward")
    monkeypatch.setattr(
        losses._FrozenLogSumExp,
        "apply",
        lambda states, weight, _: (states @ weight.T).logsumexp(-1),
    )
    assert_equal_up_to_rounding(actual, compute_packed_results(build_model(tuning=tuning)))


def test_lora_covers_every_linear_layer_of_both_stacks():
    frozen_model, model = build_model(tuning="frozen"), build_model()
    linear_layers = [m for m in frozen_model.t5.modules() if isinstance(m, torch.nn.Linear)]
    assert frozen_model.get_lora_layers() == []
    assert len(model.get_lora_layers()) == len(linear_layers) - 1  # The output head has no LoRA.


def test_activation_checkpointing_preserves_results_with_dropout():
    results = []
    for checkpoint_activations in (False, True):
        model = build_model(dropout=0.2, guide="qkv").train()
        model.checkpoint_activations = checkpoint_activations
        results.append(compute_packed_results(model))
    assert_equal_up_to_rounding(*results)
    assert not torch.allclose(results[0][0], compute_packed_results(model.eval())[0])


@pytest.mark.parametrize("gnn", GNN_NAMES)
@pytest.mark.parametrize("dense", [False, True])
def test_bf16_approximates_fp32(gnn, dense):
    batches = list(iterate_batches(SAMPLES, 999, BatchShape(1, 128, 64) if dense else None))
    (fp32_losses, fp32_gradients), (bf16_losses, bf16_gradients) = (
        compute_losses_and_gradients(
            build_model(dense=dense, dtype=dtype, gnn=gnn, depth=2), batches
        )
        for dtype in (torch.float32, torch.bfloat16)
    )
    assert_close(bf16_losses, fp32_losses, rtol=0.02, atol=0)
    gradient_vectors = [
        torch.cat([gradient.flatten() for gradient in gradients.values()])
        for gradients in (fp32_gradients, bf16_gradients)
    ]
    assert torch.cosine_similarity(*gradient_vectors, dim=0) > 0.98


@pytest.mark.parametrize("gnn", GNN_NAMES)
def test_losses_and_gradients_are_finite_without_edges(gnn):
    graph, targets = SAMPLES[0]
    sample = Sample(replace(graph, edges=graph.edges[:0]), targets)
    loss_values, gradients = compute_packed_results(build_model(gnn=gnn), [sample])
    assert all(tensor.isfinite().all() for tensor in (loss_values, *gradients.values()))

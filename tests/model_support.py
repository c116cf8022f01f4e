"""Tiny models and batches for the tests of the model, generation and GPU code."""

import shutil

import torch
from support import GRAPHS, TINY_T5
from torch.testing import assert_close
from transformers import T5Config, T5ForConditionalGeneration

from grasame_dgl.graph.packing import Sample, pack_sources
from grasame_dgl.graph.target_tree import TargetTree
from grasame_dgl.graph.token_graph import LinearizedGraph
from grasame_dgl.graph.vocabulary import Vocabulary
from grasame_dgl.model.grasame import Grasame
from grasame_dgl.model.settings import ModelSettings
from grasame_dgl.runtime.hardware import Hardware

GNN_NAMES = ["sage", "gat", "rgcn"]
VOCABULARY = Vocabulary.load(str(TINY_T5))
REFERENCES = [
    [[5, 6, 7, 1], [5, 6, 9, 10, 1], [4, 1], [5, 6, 1]],
    [[8, 8, 1], [8, 8, 1]],
    [[*range(20, 60), 1]],
]


def build_token_graphs(one_way=False):
    return [LinearizedGraph(triples, VOCABULARY).build_token_graph(one_way) for triples in GRAPHS]


def build_samples(one_way=False):
    graphs = build_token_graphs(one_way)[: len(REFERENCES)]
    return list(map(Sample, graphs, map(TargetTree.from_references, REFERENCES)))


def build_model(
    perturb=True, device="cpu", dense=False, dtype=torch.float32, model=TINY_T5, **settings
):
    """Return a model in evaluation mode, with the same weights on every device.

    `perturb` adds noise to the trainable parameters, so that LoRA and the GNN have an effect.
    """
    torch.manual_seed(0)
    hardware = Hardware(torch.device(device), dtype, dense or device == "cuda")
    network = Grasame(
        ModelSettings(model=str(model), lora_rank=4, **settings), VOCABULARY, hardware
    )
    if perturb:
        perturb_parameters(network, seed=0)
    return network.eval()


@torch.no_grad()
def perturb_parameters(model, seed, scale=0.05):
    rng = torch.Generator().manual_seed(seed)
    for parameter in model.parameters():
        if parameter.requires_grad:
            parameter += scale * torch.randn(parameter.shape, generator=rng).to(parameter.device)


def save_tiny_flan(directory):
    """Save a T5 with gated feed-forward layers and an untied output head, like Flan-T5."""
    torch.manual_seed(0)
    config = T5Config(
        d_model=32,
        d_kv=4,
        d_ff=48,
        num_layers=2,
        num_heads=6,
        vocab_size=416,
        feed_forward_proj="gated-gelu",
        tie_word_embeddings=False,
        decoder_start_token_id=0,
    )
    t5 = T5ForConditionalGeneration(config)
    t5.lm_head.weight = torch.nn.Parameter(torch.randn(416, 32) / 4)
    t5.save_pretrained(directory)
    shutil.copy(TINY_T5 / "tokenizer.json", directory)
    return directory


def get_base_model(architecture, directory):
    return save_tiny_flan(directory) if architecture == "flan" else TINY_T5


def encode_graphs(model, *graphs):
    sources = pack_sources([graphs])
    return model.encode_sources(sources, model.build_structure(sources))


def copy_gradients(model):
    return {
        name: parameter.grad.to("cpu", copy=True)
        for name, parameter in model.named_parameters()
        if parameter.requires_grad
    }


def compute_losses_and_gradients(model, batches):
    model.zero_grad()
    losses = sum(torch.stack(model(batch)) for batch in batches)
    (losses.sum() / 100).backward()
    return losses.detach().cpu(), copy_gradients(model)


def assert_equal_up_to_rounding(actual, expected):
    assert_close(actual, expected, rtol=1e-4, atol=1e-5)

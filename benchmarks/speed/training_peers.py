"""Conventional transformers training, with peft or PyG, on padded batches sorted by length."""

from collections.abc import Callable, Iterator
from typing import NamedTuple
from unittest.mock import patch

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from grasame_dgl.benchmarks.speed.workload import PassFunction, TextWorkload
from grasame_dgl.errors import import_optional
from grasame_dgl.graph.token_graph import LinearizedGraph, TokenGraph
from grasame_dgl.graph.vocabulary import Vocabulary
from grasame_dgl.model.t5.loading import load_t5
from grasame_dgl.runtime.hardware import Hardware

_IGNORED_LABEL = -100


class _PaddedBatch(NamedTuple):
    input_ids: Tensor
    """Shape (batch_size, source_length), padded with 0."""
    labels: Tensor
    """Shape (batch_size, target_length), padded with `_IGNORED_LABEL`."""
    edge_index: Tensor
    """Shape (2, edge_count), as indices into the flattened `input_ids`."""


class _PygQueryProjection(nn.Module):
    """A query projection whose input has the output of residual SAGE convolutions added."""

    def __init__(self, projection: nn.Linear, depth: int, get_edges: Callable[[], Tensor]) -> None:
        super().__init__()
        # Importing PyG 2.8 calls `torch.jit.script`, which torch 2.16 has removed.
        with patch.object(torch.jit, "script", lambda function: function, create=True):
            sage_conv = import_optional("torch_geometric.nn", "peers").SAGEConv
        hidden_size = projection.in_features
        self.projection, self._get_edges = projection, get_edges
        self.convolutions = nn.ModuleList(sage_conv(hidden_size, hidden_size) for _ in range(depth))

    def forward(self, hidden_states: Tensor) -> Tensor:
        update = hidden_states.flatten(0, 1)
        for index, convolution in enumerate(self.convolutions):
            update = convolution(update.relu() if index else update, self._get_edges())
        return self.projection(hidden_states + update.view_as(hidden_states))


def prepare_peft(workload: TextWorkload) -> PassFunction:
    """Train LoRA only. Unlike grasame-dgl, it computes no GNN and no reconstruction loss."""
    from peft import LoraConfig, get_peft_model

    settings = workload.settings
    rank = settings.lora_rank
    config = LoraConfig(r=rank, lora_alpha=rank, target_modules="all-linear")
    model = get_peft_model(load_t5(settings.model, settings.dropout), config)
    return _prepare_training(workload, model, set_edges=lambda _: None)


def prepare_pyg(workload: TextWorkload) -> PassFunction:
    """Train PyG's SAGEConv before a frozen T5's queries, without the reconstruction loss."""
    settings = workload.settings
    t5 = load_t5(settings.model, settings.dropout).requires_grad_(False)
    current_edges = torch.empty(0)

    def set_edges(edge_index: Tensor) -> None:
        nonlocal current_edges
        current_edges = edge_index

    for block in t5.encoder.block:
        attention = block.layer[0].SelfAttention
        attention.q = _PygQueryProjection(attention.q, settings.depth, lambda: current_edges)
    return _prepare_training(workload, t5, set_edges)


def _prepare_training(
    workload: TextWorkload, model: nn.Module, set_edges: Callable[[Tensor], None]
) -> PassFunction:
    hardware = Hardware.from_settings(workload.settings)
    model.to(hardware.device).train()
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(parameters, workload.settings.gnn_lr, fused=True)
    batches = list(_iter_batches(workload))

    def run_pass() -> None:
        for batch in batches:
            input_ids, labels, edge_index = (tensor.to(hardware.device) for tensor in batch)
            set_edges(edge_index)
            mask = input_ids != 0
            with hardware.autocast():
                output = model(
                    input_ids=input_ids, attention_mask=mask, labels=labels, use_cache=False
                )
            output.loss.backward()
            nn.utils.clip_grad_norm_(parameters, workload.settings.clip)
            optimizer.step()
            optimizer.zero_grad()

    return run_pass


def _iter_batches(workload: TextWorkload) -> Iterator[_PaddedBatch]:
    vocabulary = Vocabulary.load(workload.settings.model, workload.settings.linearization)
    pairs: list[tuple[TokenGraph, list[int]]] = []
    for example in workload.examples:
        source = LinearizedGraph(example.triples, vocabulary)
        for reference in example.references:
            target_ids = vocabulary.encode(source.transliterator.transliterate_reference(reference))
            pairs.append((source.build_token_graph(), [*target_ids, vocabulary.eos_id]))
    pairs.sort(key=lambda pair: (len(pair[0]), len(pair[1])))
    for start in range(0, len(pairs), workload.batch_size):
        graphs, targets = zip(*pairs[start : start + workload.batch_size], strict=True)
        source_ids = [torch.tensor(graph.token_ids).long() for graph in graphs]
        input_ids = pad_sequence(source_ids, batch_first=True)
        labels = pad_sequence(
            list(map(torch.tensor, targets)), batch_first=True, padding_value=_IGNORED_LABEL
        )
        edges = [
            torch.tensor(graph.edges[:, :2]).long() + row * input_ids.shape[1]
            for row, graph in enumerate(graphs)
        ]
        yield _PaddedBatch(input_ids, labels, torch.cat(edges).T)

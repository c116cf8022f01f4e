"""Sequence packing: several graphs per row, each encoded once for all its references."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from grasame_dgl.graph.dgl_import import dgl
from grasame_dgl.graph.target_tree import TargetTree
from grasame_dgl.graph.token_graph import TokenGraph

PADDING = -1
NO_EDGE = -1
MIN_SOURCE_LENGTH = 256
"""The minimum length of a source row in the dense layout."""


class Sample(NamedTuple):
    """A training graph and its references."""

    graph: TokenGraph
    targets: TargetTree


class BatchShape(NamedTuple):
    """The fixed shape of every batch in the dense layout."""

    row_count: int
    source_length: int
    target_length: int


@dataclass(frozen=True)
class PackedSources:
    """Encoder inputs packed into rows.

    Attributes:
        token_ids: Shape (row_count, source_length).
        segment_ids: Graph index of each token, same shape; `PADDING` marks padding.
        block_lengths: Splits each row into blocks, between which no attention is computed.
        graph: One node per position of the flattened rows. Edge types are in `edata["type"]`.
        adjacency: Edge type or `NO_EDGE`, indexed by row, target and source, shape
            (row_count, source_length, source_length). Empty without a fixed row length.
    """

    token_ids: Tensor
    segment_ids: Tensor
    block_lengths: list[int]
    graph: dgl.DGLGraph
    adjacency: Tensor


@dataclass(frozen=True)
class PackedBatch:
    """Encoder inputs, decoder inputs and labels packed into rows.

    Attributes:
        sources: The encoder inputs.
        target_nodes: The columns of `TargetTree.nodes`, shape (row_count, target_length, 3).
        segment_ids: Graph index of each target node, shape (row_count, target_length).
        block_lengths: Splits each target row into blocks, one per source block.
        labels: Position in the flattened target rows and expected token id, shape
            (label_count, 2); `PADDING` marks padding.
        reference_counts: The number of references of each source token's graph, shape
            (row_count, source_length).
    """

    sources: PackedSources
    target_nodes: Tensor
    segment_ids: Tensor
    block_lengths: list[int]
    labels: Tensor
    reference_counts: Tensor

    def get_tensors(self) -> list[Tensor]:
        """Return every input of the dense layout that varies between batches of one shape."""
        return [
            self.sources.token_ids,
            self.sources.segment_ids,
            self.sources.adjacency,
            self.target_nodes,
            self.segment_ids,
            self.labels,
            self.reference_counts,
        ]

    def replace_tensors(self, tensors: Sequence[Tensor]) -> "PackedBatch":
        """Return a copy that holds `tensors`, given in the order of `get_tensors`."""
        token_ids, source_segment_ids, adjacency, nodes, segment_ids, labels, counts = tensors
        sources = replace(
            self.sources, token_ids=token_ids, segment_ids=source_segment_ids, adjacency=adjacency
        )
        return PackedBatch(sources, nodes, segment_ids, self.block_lengths, labels, counts)


def pack_sources(
    rows: Sequence[Sequence[TokenGraph]], row_length: int | None = None
) -> PackedSources:
    """Concatenate the graphs of each row.

    Args:
        rows: The graphs of each row.
        row_length: The padded length of each row. If None, `rows` must hold a single row, which
            gets no padding and one block per graph.
    """
    block_lengths = [row_length] if row_length else [len(graph) for graph in rows[0]]
    token_ids = np.zeros((len(rows), sum(block_lengths)), dtype=np.int64)
    segment_ids = np.full_like(token_ids, PADDING)
    dgl_graphs = []
    segment_id = 0
    for row_index, row in enumerate(rows):
        start = 0
        for graph in row:
            token_ids[row_index, start : start + len(graph)] = graph.token_ids
            segment_ids[row_index, start : start + len(graph)] = segment_id
            dgl_graphs.append(_build_dgl_graph(graph.edges, len(graph)))
            start, segment_id = start + len(graph), segment_id + 1
        if padding_length := token_ids.shape[1] - start:
            dgl_graphs.append(_build_dgl_graph(np.empty((0, 3), np.int32), padding_length))
    batched_graph = dgl.batch(dgl_graphs)
    return PackedSources(
        torch.from_numpy(token_ids),
        torch.from_numpy(segment_ids),
        block_lengths,
        batched_graph,
        _build_adjacency(batched_graph, row_length) if row_length else torch.empty(0),
    )


def pack_batch(rows: Sequence[Sequence[Sample]], shape: BatchShape | None = None) -> PackedBatch:
    """Concatenate the samples of each row.

    Args:
        rows: The samples of each row.
        shape: The padded shape. If None, `rows` must hold a single row, which gets no padding.
    """
    graphs = [[sample.graph for sample in row] for row in rows]
    sources = pack_sources(graphs, shape.source_length if shape else None)
    block_lengths = [shape.target_length] if shape else [len(sample.targets) for sample in rows[0]]
    row_length = sum(block_lengths)
    nodes = np.zeros((len(rows), row_length, 3), dtype=np.int64)
    nodes[..., 2] = np.arange(1, row_length + 1)
    segment_ids = np.full((len(rows), row_length), PADDING)
    labels = [np.empty((0, 2), dtype=np.int64)]
    reference_counts: list[int] = []
    for row_index, row in enumerate(rows):
        start = 0
        for _, targets in row:
            nodes[row_index, start : start + len(targets)] = np.add(targets.nodes, (0, 0, start))
            segment_ids[row_index, start : start + len(targets)] = len(reference_counts)
            labels.append(np.add(targets.labels, (row_index * row_length + start, 0)))
            reference_counts.append(targets.reference_count)
            start += len(targets)
    if shape:
        labels.append(np.full((len(rows) * row_length - sum(map(len, labels)), 2), PADDING))
    return PackedBatch(
        sources,
        torch.from_numpy(nodes),
        torch.from_numpy(segment_ids),
        block_lengths,
        torch.from_numpy(np.concatenate(labels)),
        # PADDING, which is -1, selects the appended zero.
        torch.tensor([*reference_counts, 0])[sources.segment_ids],
    )


def assign_rows(sizes: Sequence[tuple[int, int]], capacity: tuple[int, int]) -> list[list[int]]:
    """Assign items to rows by first-fit decreasing bin packing.

    Args:
        sizes: The source length and target length of each item.
        capacity: The source length and target length of a row.

    Returns:
        The item indices of each row. An item above `capacity` gets a row to itself.
    """
    rows: list[list[int]] = []
    remaining: list[tuple[int, int]] = []
    for item_index in sorted(range(len(sizes)), key=lambda index: -sum(sizes[index])):
        source_length, target_length = sizes[item_index]
        candidate_rows = (
            index
            for index, (free_source, free_target) in enumerate(remaining)
            if source_length <= free_source and target_length <= free_target
        )
        row_index = next(candidate_rows, len(rows))
        if row_index == len(rows):
            rows.append([])
            remaining.append(capacity)
        rows[row_index].append(item_index)
        free_source, free_target = remaining[row_index]
        remaining[row_index] = (free_source - source_length, free_target - target_length)
    return rows


def iterate_batches(
    samples: Sequence[Sample], max_tokens: int, shape: BatchShape | None
) -> Iterator[PackedBatch]:
    """Pack `samples` into micro-batches.

    Args:
        samples: The samples of one optimizer step.
        max_tokens: The limit on source tokens, and on target tokens, if `shape` is None.
        shape: The padded shape of every batch, or None for single rows without padding.
    """
    sizes = [(len(sample.graph), len(sample.targets.labels)) for sample in samples]
    capacity = (shape.source_length, shape.target_length) if shape else (max_tokens, max_tokens)
    rows = [[samples[index] for index in row] for row in assign_rows(sizes, capacity)]
    row_count = shape.row_count if shape else 1
    rows += [[] for _ in range(-len(rows) % row_count)]
    for start in range(0, len(rows), row_count):
        yield pack_batch(rows[start : start + row_count], shape)


def _build_adjacency(graph: dgl.DGLGraph, row_length: int) -> Tensor:
    source, target = graph.edges()
    edge_types = torch.full((graph.num_nodes(), row_length), NO_EDGE, dtype=torch.int8)
    edge_types[target, source % row_length] = graph.edata["type"].to(torch.int8)
    return edge_types.view(-1, row_length, row_length)


def _build_dgl_graph(edges: NDArray[np.int32], node_count: int) -> dgl.DGLGraph:
    source, target, edge_types = torch.from_numpy(np.ascontiguousarray(edges.T, dtype=np.int64))
    graph = dgl.graph((source, target), num_nodes=node_count)
    graph.edata["type"] = edge_types
    return graph

"""Batched beam search, with the scoring and the stopping rule of transformers' `generate`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from grasame_dgl.graph.packing import MIN_SOURCE_LENGTH, PADDING, assign_rows, pack_sources
from grasame_dgl.graph.target_tree import DECODER_START_ID
from grasame_dgl.graph.token_graph import TokenGraph
from grasame_dgl.model.grasame import Grasame
from grasame_dgl.model.t5.decoder import DecodingState, InferenceDecoder


class Hypothesis(NamedTuple):
    """A finished beam.

    Attributes:
        score: The mean log-probability per token.
        token_ids: The generated tokens, including `</s>`.
        has_eos: False if the length limit stopped the beam.
    """

    score: float
    token_ids: list[int]
    has_eos: bool


@torch.inference_mode()
def run_beam_search(
    model: Grasame,
    decoder: InferenceDecoder,
    graphs: Sequence[TokenGraph],
    beam_count: int,
    max_tokens: int,
) -> list[list[Hypothesis]]:
    """Decode a batch of graphs. A graph leaves the batch when its search is finished.

    Args:
        model: Encodes the graphs.
        decoder: The decoder weights of `model`.
        graphs: At least one graph.
        beam_count: The beam size.
        max_tokens: The maximum length of a hypothesis.

    Returns:
        For each graph, its hypotheses in descending order of score.
    """
    encoder_states, graph_indices = _encode_graphs(model, graphs)
    device, eos_id = encoder_states.device, model.vocabulary.eos_id
    source_lengths = torch.tensor([len(graphs[index]) for index in graph_indices], device=device)
    state = DecodingState(decoder, encoder_states, source_lengths, beam_count, max_tokens)
    source_ids = torch.from_numpy(np.concatenate([graph.token_ids for graph in graphs]))
    output_head, output_ids = decoder.build_output_head(source_ids.to(device, torch.long))
    finished: list[list[Hypothesis]] = [[] for _ in graphs]
    sequences = torch.full((len(graphs), beam_count, 1), DECODER_START_ID, device=device)
    beam_scores = torch.full((len(graphs), beam_count), -1e9, device=device)
    beam_scores[:, 0] = 0

    for length in range(1, max_tokens + 1):
        logits = output_head(state.decode_step(sequences[..., -1]))
        scores, parent_indices, next_ids = _select_candidates(logits, beam_scores)
        next_ids = next_ids if output_ids is None else output_ids[next_ids]
        prefixes = sequences.take_along_dim(parent_indices[..., None], 1)
        sequences = torch.cat([prefixes, next_ids[..., None]], 2)
        is_finished = (next_ids == eos_id) | (length == max_tokens)
        for row, rank in is_finished[:, :beam_count].nonzero().tolist():
            token_ids = sequences[row, rank, 1:].tolist()
            score = float(scores[row, rank]) / length
            hypotheses = finished[graph_indices[row]]
            hypotheses.append(Hypothesis(score, token_ids, token_ids[-1] == eos_id))
            hypotheses[:] = sorted(hypotheses, reverse=True)[:beam_count]

        beam_scores, ranks = scores.masked_fill(is_finished, -torch.inf).topk(beam_count)
        sequences = sequences.take_along_dim(ranks[..., None], 1)
        state.reorder_beams(parent_indices.gather(1, ranks))
        best_scores = (beam_scores[:, 0] / length).tolist()
        is_active = [
            len(finished[index]) < beam_count
            or (beam_count > 1 and best_score > finished[index][-1].score)
            for index, best_score in zip(graph_indices, best_scores, strict=True)
        ]
        if not any(is_active):
            break
        if not all(is_active):
            active_rows = _compact_active_rows(is_active)
            graph_indices = [graph_indices[row] for row in active_rows]
            row_indices = torch.tensor(active_rows, device=device)
            beam_scores, sequences = beam_scores[row_indices], sequences[row_indices]
            state.select_rows(row_indices)
    return finished


def _encode_graphs(model: Grasame, graphs: Sequence[TokenGraph]) -> tuple[Tensor, list[int]]:
    """Return the concatenated encoder outputs, and the indices of the graphs in that order."""
    rows, row_length = [list(range(len(graphs)))], None
    if model.hardware.use_dense_layout:
        row_length = max(MIN_SOURCE_LENGTH, *map(len, graphs))
        rows = assign_rows([(len(graph), 0) for graph in graphs], (row_length, 0))
    sources = pack_sources([[graphs[index] for index in row] for row in rows], row_length)
    encoder_states = model.encode_sources(sources, model.build_structure(sources))
    return encoder_states[sources.segment_ids != PADDING], [index for row in rows for index in row]


def _select_candidates(logits: Tensor, beam_scores: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return the cumulative scores, parent beams and logit indices of the best continuations.

    Each result has shape (graph_count, 2 * beam_count), because every beam may continue with
    `</s>`.
    """
    scores = logits.float().log_softmax(-1).add_(beam_scores[..., None])
    scores, flat_indices = scores.flatten(1).topk(2 * beam_scores.shape[1])
    return scores, flat_indices // logits.shape[-1], flat_indices % logits.shape[-1]


def _compact_active_rows(is_active: list[bool]) -> list[int]:
    """Return the active rows, ordered so that as few as possible change their index."""
    active_count = sum(is_active)
    trailing_rows = (row for row in range(active_count, len(is_active)) if is_active[row])
    return [row if is_active[row] else next(trailing_rows) for row in range(active_count)]

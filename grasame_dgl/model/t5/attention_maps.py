"""The attention weights of the encoder, with and without the GNN."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from grasame_dgl.graph.packing import pack_sources
from grasame_dgl.graph.token_graph import TokenGraph
from grasame_dgl.model.t5.position_bias import build_encoder_bias
from grasame_dgl.model.t5.protocol import GraphT5


@torch.inference_mode()
def compute_attention_maps(model: GraphT5, graph: TokenGraph, use_gnn: bool) -> NDArray[np.float32]:
    """Return the self-attention weights of each encoder layer, averaged over heads.

    Args:
        model: The model.
        graph: The encoder input.
        use_gnn: If False, the GNN is disabled in every layer.

    Returns:
        Shape (layer_count, query_count, key_count).
    """
    sources = pack_sources([[graph]], len(graph))
    records: list[tuple[Tensor, Tensor]] = []
    structure = model.build_structure(sources) if use_gnn else None
    model.encode_sources(sources, structure, query_key_records=records)
    queries, keys = (torch.cat(tensors).float() for tensors in zip(*records, strict=True))
    (bias,) = build_encoder_bias(model.t5.encoder, sources, model.hardware.device).biases
    return (queries @ keys.mT + bias).softmax(-1).mean(1).cpu().numpy()

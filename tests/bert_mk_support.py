"""Strategies and helper functions shared by the BERT-MK tests."""

import numpy as np
import torch
from hypothesis import strategies as st
from support import TINY_BERT

from grasame_dgl.bert_mk import Knowledge
from grasame_dgl.bert_mk.settings import TaskSettings
from grasame_dgl.bert_mk.text.encoding.encoder import FusedEncoder
from grasame_dgl.runtime.hardware import Hardware

CPU = torch.device("cpu")

_entities = st.sampled_from("abcdefgh")
triple_lists = st.lists(
    st.tuples(_entities, st.sampled_from("rs"), _entities), min_size=1, max_size=40
)


def collect_named_triples(graph):
    """Return the triples of all splits, with ids instead of indices."""
    return {
        (graph.entities[head], graph.relations[relation], graph.entities[tail])
        for head, relation, tail in np.concatenate([graph.train, graph.dev, graph.test])
    }


def collect_edges(graph, *splits):
    """Return the seen triples of `splits` and their inverses, as tuples of indices."""
    triples = np.concatenate(splits)
    return set(map(tuple, graph.add_inverses(triples[graph.is_seen(triples)]).tolist()))


def build_encoder(embedding_run, model=TINY_BERT, perturb_fusion=False, **options):
    """Return a seeded encoder in evaluation mode. `perturb_fusion` simulates training."""
    torch.manual_seed(0)
    knowledge = Knowledge.load(embedding_run).select_vectors("contextual")
    hardware = Hardware(CPU, torch.float32, False)
    encoder = FusedEncoder(TaskSettings(model=str(model)), knowledge, hardware, **options).eval()
    for parameter in encoder.fusions.parameters() if perturb_fusion else ():
        parameter.data += 0.1 * torch.randn_like(parameter)
    return encoder

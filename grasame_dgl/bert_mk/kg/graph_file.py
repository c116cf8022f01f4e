"""The triples and relations that an `embed` run stores for link prediction."""

import json
from pathlib import Path

import torch

from grasame_dgl.bert_mk.kg.graph import KnowledgeGraph
from grasame_dgl.errors import GrasameError
from grasame_dgl.storage.weights import load_tensors, save_tensors

_SPLITS = ("train", "dev", "test")


def save_graph(graph: KnowledgeGraph, path: Path) -> None:
    """Write the indexed triples of each split, with the relations' ids and names as metadata."""
    tensors = {split: torch.from_numpy(getattr(graph, split)) for split in _SPLITS}
    relations = {id: graph.get_relation_names(id) for id in graph.relations}
    save_tensors(path, tensors, relations=json.dumps(relations))


def load_graph(path: Path, entities: list[str]) -> KnowledgeGraph:
    """Read the output of `save_graph`, whose entity indices refer to `entities`.

    Raises:
        GrasameError: The file is corrupt.
    """
    tensors, metadata = load_tensors(path)
    try:
        names = json.loads(metadata["relations"])
        splits = {split: tensors[split].numpy() for split in _SPLITS}
    except (KeyError, ValueError) as error:
        raise GrasameError(f"File '{path}' is corrupt. Restore it.") from error
    return KnowledgeGraph(path.name, "", entities, list(names), names, **splits)

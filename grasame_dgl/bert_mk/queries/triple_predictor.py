"""Link prediction with a finished `embed` run."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from grasame_dgl.bert_mk.kg.graph import KnowledgeGraph
from grasame_dgl.bert_mk.kg.graph_file import load_graph
from grasame_dgl.bert_mk.kg.name_index import NameIndex
from grasame_dgl.bert_mk.kg.readers import GraphSource, read_graph
from grasame_dgl.bert_mk.kg.sampling import QuerySampler
from grasame_dgl.bert_mk.kg.scoring_functions import LinkPredictor, TransE
from grasame_dgl.bert_mk.kg.transformer import KnowledgeTransformer
from grasame_dgl.bert_mk.knowledge import Knowledge
from grasame_dgl.bert_mk.queries.entity_vectors import EntityVectors, VectorKind, select_top_scores
from grasame_dgl.bert_mk.runs import GRAPH_FILE, TRANSE_DIRECTORY, EmbeddingRun
from grasame_dgl.errors import GrasameError
from grasame_dgl.storage.run_directory import WEIGHTS_FILE
from grasame_dgl.storage.weights import load_trainable_tensors
from grasame_dgl.utils.hub import find_model_file


class Answer(NamedTuple):
    """An entity that completes a triple.

    Attributes:
        id: The entity's id.
        name: Its preferred name.
        score: The negative distance, which is comparable only among the answers to one query.
        is_known: Whether the graph contains the triple, in any split.
    """

    id: str
    name: str
    score: float
    is_known: bool


class TriplePredictor:
    """Ranks the entities that complete a triple, on the CPU. Threads can share an instance."""

    def __init__(
        self,
        graph: KnowledgeGraph,
        entities: NameIndex,
        build_predictor: Callable[[], LinkPredictor],
    ) -> None:
        self._entities, self._build_predictor = entities, build_predictor
        relation_names = list(map(graph.get_relation_names, graph.relations))
        self._relations = NameIndex("relation", graph.relations, relation_names)
        triples = np.concatenate([graph.train, graph.dev, graph.test])
        edges = graph.add_inverses(triples[graph.is_seen(triples)])
        self._edges = edges[edges[:, 0].argsort()]
        # The edges from entity i are `_edges[_offsets[i] : _offsets[i + 1]]`.
        self._offsets = self._edges[:, 0].searchsorted(np.arange(len(graph.entities) + 1))
        self._reflexive_relations = set(edges[edges[:, 0] == edges[:, 2], 1].tolist())

    @classmethod
    def load(
        cls, run: str | Path, vectors: VectorKind = "contextual", kg: GraphSource | None = None
    ) -> Self:
        """Load a model of an `embed` run.

        Args:
            run: A run directory or a hub id.
            vectors: The model, `contextual` or `transe`.
            kg: The graph that `embed` was given. Only a run without `graph.safetensors` needs it.

        Returns:
            A predictor for the run's entities and relations.

        Raises:
            GrasameError: `run` is not a finished `embed` run, it has no triples and `kg` is not
                given, `kg` is another graph, or `vectors` is invalid.
        """
        embedding_run = EmbeddingRun.open(run)
        knowledge = Knowledge.from_run(embedding_run)
        entity_vectors = EntityVectors(knowledge, vectors)
        graph = _open_graph(embedding_run, knowledge.ids, kg)
        if vectors == "transe":
            build_predictor = _load_transe(embedding_run, graph)
        else:
            build_predictor = _load_transformer(embedding_run, graph, entity_vectors.table)
        return cls(graph, entity_vectors.entities, build_predictor)

    def predict_tails(
        self, head: str, relation: str, count: int = 10, include_known: bool = False
    ) -> list[Answer]:
        """Rank the tails of `(head, relation, ?)`.

        Args:
            head: An entity's id or name.
            relation: A relation's id or name.
            count: The maximum number of answers.
            include_known: Also return the answers that the graph already contains.

        Returns:
            The answers, most plausible first.

        Raises:
            GrasameError: `head` or `relation` is unknown or ambiguous, or `count` is below 1.
        """
        return self._rank_answers(head, self._relations.find_index(relation), count, include_known)

    def predict_heads(
        self, tail: str, relation: str, count: int = 10, include_known: bool = False
    ) -> list[Answer]:
        """Rank the heads of `(?, relation, tail)`, in the same way as `predict_tails`."""
        inverse_index = self._relations.find_index(relation) + len(self._relations.ids)
        return self._rank_answers(tail, inverse_index, count, include_known)

    def _rank_answers(
        self, entity: str, relation_index: int, count: int, include_known: bool
    ) -> list[Answer]:
        entities, entity_index = self._entities, self._entities.find_index(entity)
        query = np.array([[entity_index], [relation_index]], dtype=np.int32)
        scores = next(self._build_predictor().score_tails(*query))[0]
        edges = self._edges[self._offsets[entity_index] : self._offsets[entity_index + 1]]
        known_indices = set(edges[edges[:, 1] == relation_index, 2].tolist())
        excluded_indices = [] if include_known else list(known_indices)
        # A short translation leaves the query entity closest to itself.
        if relation_index not in self._reflexive_relations:
            excluded_indices.append(entity_index)
        return [
            Answer(entities.ids[index], entities.names[index][0], score, index in known_indices)
            for index, score in select_top_scores(scores, count, excluded_indices)
        ]


def _open_graph(run: EmbeddingRun, entities: list[str], kg: GraphSource | None) -> KnowledgeGraph:
    dataset_name = run.manifest.datasets[-1]
    if kg is not None:
        graph = read_graph(kg)
        if graph.compute_fingerprint() != run.manifest.data_fingerprint:
            raise GrasameError(
                f"Graph '{graph.name}' differs from the graph that run '{run.name}' was trained on "
                f"({dataset_name}). Pass the same triples in the same order, or run `embed` again."
            )
        return graph
    if path := find_model_file(run.name, GRAPH_FILE):
        return load_graph(path, entities)
    raise GrasameError(
        f"Run '{run.name}' has no {GRAPH_FILE}, with the relations and triples that link "
        f"prediction needs. Pass the graph that it was trained on ({dataset_name}) with --kg. "
        "Neighbors and exports need no graph."
    )


def _load_transe(run: EmbeddingRun, graph: KnowledgeGraph) -> Callable[[], LinkPredictor]:
    model = TransE(graph, run.settings)
    load_trainable_tensors(model, run.get_file(f"{TRANSE_DIRECTORY}/{WEIGHTS_FILE}"))
    return model.build_predictor


def _load_transformer(
    run: EmbeddingRun, graph: KnowledgeGraph, entity_vectors: Tensor
) -> Callable[[], LinkPredictor]:
    """Return a factory of newly seeded predictors, so that no query depends on earlier ones."""
    settings = run.settings
    model = KnowledgeTransformer(len(graph.entities), len(graph.relations), settings)
    load_trainable_tensors(model, run.get_file(WEIGHTS_FILE))
    sampler = QuerySampler(graph, torch.device("cpu"))
    return partial(model.build_predictor, sampler, settings.samples, settings.seed, entity_vectors)

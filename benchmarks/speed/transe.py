"""The `transe-speed` benchmark: TransE training and filtered ranking, compared with PyKEEN."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import count
from typing import TYPE_CHECKING

import numpy as np
import torch

from grasame_dgl.benchmarks.catalogue import Request, Summary
from grasame_dgl.benchmarks.speed.comparison import SpeedComparison, SpeedRecord, build_speed_table
from grasame_dgl.benchmarks.speed.workload import PassFunction, Workload
from grasame_dgl.bert_mk.kg.graph import KnowledgeGraph
from grasame_dgl.bert_mk.kg.ranking import RankBasedEvaluator
from grasame_dgl.bert_mk.kg.readers import read_graph
from grasame_dgl.bert_mk.kg.scoring_functions import TransE
from grasame_dgl.bert_mk.kg.tasks import TransETask
from grasame_dgl.bert_mk.settings import EmbeddingSettings
from grasame_dgl.data.sources import DEMO_NAME
from grasame_dgl.errors import import_optional
from grasame_dgl.runtime.hardware import Hardware, configure_allocator
from grasame_dgl.training.optimizer import GroupedOptimizer
from grasame_dgl.utils.config import validate_settings
from grasame_dgl.utils.files import write_json

if TYPE_CHECKING:
    from pykeen.models import Model
    from pykeen.triples import CoreTriplesFactory

_REPEAT_COUNT = 3
_MAX_TRAINING_TRIPLES = 32_768
_MAX_RANKED_TRIPLES = 256
_RANKING_BATCH_SIZES = (1, 4, 16)


@dataclass(frozen=True, kw_only=True)
class GraphWorkload(Workload[EmbeddingSettings]):
    """A workload for training on `graph.train` or for ranking `graph.test`."""

    graph: KnowledgeGraph


class TransERunner:
    """The `Runner` for `benchmark transe-speed`.

    Raises:
        GrasameError: PyKEEN is not installed, or a setting or the data is invalid.
    """

    def __init__(self, request: Request) -> None:
        import_optional("pykeen", "peers")
        self._output_path = request.out / "transe-speed.json"
        # PyKEEN's L2 penalty uses a different formula, so it is disabled on both sides.
        overrides = {**request.settings, "regularisation": 0}
        self._settings = validate_settings(EmbeddingSettings, overrides)
        graph = read_graph(request.data or DEMO_NAME, encoding=request.selection.encoding)
        test = graph.test[graph.is_seen(graph.test)][:_MAX_RANKED_TRIPLES]
        self._graph = replace(graph, names={}, dev=graph.dev[graph.is_seen(graph.dev)], test=test)
        self._records: list[SpeedRecord] = []

    def estimate(self) -> str:
        return "Estimated time: a few minutes on two cores. Keep the machine idle."

    def run(self) -> None:
        graph, settings = self._graph, self._settings
        training_graph = replace(graph, train=graph.train[:_MAX_TRAINING_TRIPLES])
        for negative_count in dict.fromkeys((settings.negatives, 1)):
            training_settings = settings.model_copy(update={"negatives": negative_count})
            self._compare_with_pykeen(
                f"train, negatives={negative_count}",
                "training",
                GraphWorkload(settings=training_settings, graph=training_graph),
                len(training_graph.train),
                [settings.transe_batch_size],
            )
        workload = GraphWorkload(settings=settings, graph=graph)
        self._compare_with_pykeen(
            "rank", "ranking", workload, len(graph.test), _RANKING_BATCH_SIZES
        )
        results = {"settings": settings.model_dump(), "rows": self._records}
        write_json(self._output_path, results | {"notes": self.summary().notes})

    def summary(self) -> Summary:
        settings = self._settings
        notes = [
            f"{Hardware.from_settings(settings)}; {self._graph.name}; seed {settings.seed}; "
            f"torch {version('torch')}; PyKEEN {version('pykeen')}.",
            f"Both use width {settings.width}, L{settings.norm}, Adagrad, cross-entropy and "
            "Bernoulli negative sampling. grasame-dgl shares negatives within groups of triples, "
            "except with negatives=1.",
            f"Rates are medians of {_REPEAT_COUNT} passes after a warm-up pass.",
        ]
        return Summary("TransE against PyKEEN", *build_speed_table(self._records), notes)

    def _compare_with_pykeen(
        self,
        label: str,
        phase: str,
        workload: GraphWorkload,
        triple_count: int,
        batch_sizes: Sequence[int],
    ) -> None:
        """Time this module's `prepare_<phase>` and `prepare_pykeen_<phase>`."""
        comparison = SpeedComparison(label, "triples", triple_count, _REPEAT_COUNT)
        self._records.append(comparison.measure_grasame(f"transe:prepare_{phase}", workload))
        # The tuned allocator never slows PyKEEN down, so PyKEEN always gets it.
        self._records += comparison.measure_peer(
            "PyKEEN, our allocator",
            f"transe:prepare_pykeen_{phase}",
            replace(workload, use_tuned_allocator=True),
            batch_sizes,
        )


def prepare_training(workload: GraphWorkload) -> PassFunction:
    """Return a function that trains grasame-dgl's TransE for one epoch."""
    configure_allocator()
    settings = workload.settings
    task = TransETask(workload.graph, settings, Hardware.from_settings(settings).device)
    parameter_groups = task.get_parameter_groups()
    optimizer = GroupedOptimizer(task.model, parameter_groups, settings, task.steps_per_epoch)
    rng = np.random.default_rng(settings.seed)

    def run_pass() -> None:
        for step_index, step in enumerate(task.build_steps(0, rng)):
            list(task.backpropagate(task.prepare_batch(step)))
            optimizer.apply_gradients(step_index, optimizer.compute_gradient_norm())

    return run_pass


def prepare_ranking(workload: GraphWorkload) -> PassFunction:
    """Return a function that ranks the test triples with grasame-dgl."""
    configure_allocator()
    graph, settings = workload.graph, workload.settings
    model = TransE(graph, settings).to(Hardware.from_settings(settings).device)

    def run_pass() -> None:
        RankBasedEvaluator(graph, graph.test).compute_metrics(model.build_predictor())

    return run_pass


def prepare_pykeen_training(workload: GraphWorkload) -> PassFunction:
    """Return a function that trains PyKEEN's TransE for one more epoch."""
    from pykeen.training import SLCWATrainingLoop

    model, triples_factory = _build_pykeen_model(workload)
    training_loop = SLCWATrainingLoop(
        model=model,
        triples_factory=triples_factory,
        optimizer=torch.optim.Adagrad(model.parameters(), workload.settings.transe_lr),
        negative_sampler="bernoulli",
        negative_sampler_kwargs={"num_negs_per_pos": workload.settings.negatives},
        automatic_memory_optimization=False,
    )
    epochs = count(1)

    def run_pass() -> None:
        epoch = next(epochs)
        training_loop.train(
            triples_factory,
            epoch,
            workload.batch_size,
            continue_training=epoch > 1,
            use_tqdm=False,
            drop_last=False,
            pin_memory=False,
        )

    return run_pass


def prepare_pykeen_ranking(workload: GraphWorkload) -> PassFunction:
    """Return a function that ranks the test triples with PyKEEN, filtering train and dev."""
    from pykeen import evaluation

    model, triples_factory = _build_pykeen_model(workload)
    test_triples = torch.tensor(workload.graph.test).long()
    known_triples = [triples_factory.mapped_triples, torch.tensor(workload.graph.dev).long()]

    def run_pass() -> None:
        evaluation.RankBasedEvaluator(metrics=["mrr", "hits@k"], add_defaults=False).evaluate(
            model,
            test_triples,
            workload.batch_size,
            additional_filter_triples=known_triples,
            use_tqdm=False,
        )

    return run_pass


def _build_pykeen_model(workload: GraphWorkload) -> "tuple[Model, CoreTriplesFactory]":
    from pykeen import models, triples

    for logger_name in ("pykeen", "torch_max_mem"):
        logging.getLogger(logger_name).setLevel(logging.ERROR)
    graph, settings = workload.graph, workload.settings
    triples_factory = triples.CoreTriplesFactory(
        torch.tensor(graph.train).long(), len(graph.entities), len(graph.relations)
    )
    model = models.TransE(
        triples_factory=triples_factory,
        embedding_dim=settings.width,
        scoring_fct_norm=settings.norm,
        entity_constrainer=None,
        loss="crossentropy",
        random_seed=settings.seed,
    )
    return model.to(Hardware.from_settings(settings).device), triples_factory

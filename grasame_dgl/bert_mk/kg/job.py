"""The `embed` job. Modules that need torch are imported only after the input is validated."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from grasame_dgl.bert_mk.kg.graph import KnowledgeGraph
from grasame_dgl.bert_mk.kg.readers import GraphSource, read_graph
from grasame_dgl.bert_mk.model_card import TRANSE_CARD, format_embedding_card
from grasame_dgl.bert_mk.runs import (
    GRAPH_FILE,
    SCORES_FILE,
    TRANSE_DIRECTORY,
    EmbeddingReport,
    EmbeddingRun,
    TransERun,
)
from grasame_dgl.bert_mk.settings import EmbeddingSettings
from grasame_dgl.data.selection import Selection
from grasame_dgl.errors import GrasameError
from grasame_dgl.observer import NULL_OBSERVER, Observer, logger
from grasame_dgl.storage.manifest import Manifest, Progress
from grasame_dgl.storage.run_directory import WEIGHTS_FILE
from grasame_dgl.training.context import RunContext
from grasame_dgl.training.job import PreparedTask, TrainingInputs, run_training_job, train_task
from grasame_dgl.training.settings import merge_settings, resolve_resume_settings
from grasame_dgl.utils.files import write_json

if TYPE_CHECKING:
    from grasame_dgl.runtime.hardware import Hardware

type _Inputs = TrainingInputs[EmbeddingSettings, KnowledgeGraph]

_TRANSE_VALIDATION_COUNT = 5
_MIN_RELIABLE_TEST_TRIPLES = 100
_MAX_EXPORTED_TAILS = 8
"""Covers an entity's parents in a hierarchy, and bounds the size of a two-hop neighborhood."""


def embed(
    kg: GraphSource | None = None,
    out: str | Path | None = None,
    config: str | Path | None = None,
    settings: Mapping[str, object] | None = None,
    resume: bool = False,
    names: str | Path | None = None,
    encoding: str | None = None,
    observer: Observer = NULL_OBSERVER,
    selection: Selection | None = None,
) -> Path:
    """Train TransE and the knowledge graph Transformer, score both, and export their vectors.

    Args:
        kg: A path, a list of triples, a data frame, or a mapping from split names to those. By
            default, the example in the package or, when resuming, the run's original graph.
        out: The run directory; by default a new one under `runs/`.
        config: A YAML file of settings.
        settings: Settings that override `config`.
        resume: Continue the interrupted run in `out`.
        names: A table of entity ids and names.
        encoding: The text encoding of the input files; detected by default.
        observer: Receives progress updates.
        selection: How to read tables, and the triples to select. Pass it again when resuming.

    Returns:
        The run directory.

    Raises:
        GrasameError: The graph or a setting is invalid, or `out` cannot be used.
    """
    overrides = dict(settings or {})
    selection = selection or Selection()
    if names := names or selection.names:
        overrides["names"] = str(Path(names).expanduser().resolve())
    job = _EmbeddingJob(config, overrides, encoding, selection)
    return run_training_job(job, kg, out, resume, observer)


@dataclass(frozen=True)
class _EmbeddingJob:
    config: str | Path | None
    overrides: Mapping[str, object]
    encoding: str | None
    selection: Selection

    run_type = EmbeddingRun
    out_of_memory_remedy = "Set a lower `width`, or use a machine with more memory."

    def resolve_settings(self, context: RunContext[EmbeddingRun]) -> EmbeddingSettings:
        if context.distributed.world_size > 1:
            raise GrasameError("`embed` runs in one process. Start it without torchrun.")
        resumed_run = context.resumed_run
        settings = merge_settings(EmbeddingSettings, self.config, self.overrides, resumed_run)
        return resolve_resume_settings(settings, resumed_run)

    def load_inputs(
        self, source: GraphSource, settings: EmbeddingSettings, context: RunContext[EmbeddingRun]
    ) -> _Inputs:
        graph = read_graph(source, settings.names, self.encoding, self.selection)
        settings = settings.resolve_auto_values(len(graph.train))
        fingerprint = graph.compute_fingerprint()
        return TrainingInputs(settings, graph, graph.name, graph.source, fingerprint)

    def build_task(
        self, inputs: _Inputs, hardware: "Hardware", context: RunContext[EmbeddingRun]
    ) -> PreparedTask:
        stages = _EmbeddingStages(inputs, hardware, context)
        graph = inputs.data
        return PreparedTask(
            stages.contextual_task,
            inputs.settings,
            stages.manifest,
            stages.export_outputs,
            initialize_model=stages.initialize_from_transe,
            start_message=(
                f"Embedding {len(graph.entities):,} entities and {len(graph.relations):,} "
                f"relations of {graph.name} from {len(graph.train):,} triples ({hardware}), into "
                f"{context.run_directory}."
            ),
        )


class _EmbeddingStages:
    """The two models of a run: TransE, trained in a subdirectory, and then the Transformer."""

    def __init__(
        self, inputs: _Inputs, hardware: "Hardware", context: RunContext[EmbeddingRun]
    ) -> None:
        from grasame_dgl.bert_mk.kg.tasks import ContextualTask, TransETask
        from grasame_dgl.training.run_writer import collect_provenance

        self._graph, self._settings, self._context = inputs.data, inputs.settings, context
        # The construction order determines the seeded initial weights.
        self._transe_task = TransETask(inputs.data, inputs.settings, hardware.device)
        self.contextual_task = ContextualTask(inputs.data, inputs.settings, hardware.device)
        build_manifest = partial(
            Manifest, datasets=[inputs.dataset_name], data_fingerprint=inputs.data_fingerprint
        )
        self._transe_manifest = build_manifest(
            kind=TransERun.kind, **collect_provenance(self._transe_task.model, hardware)
        )
        self.manifest = build_manifest(
            kind=EmbeddingRun.kind, **collect_provenance(self.contextual_task.model, hardware)
        )

    def initialize_from_transe(self) -> None:
        """Train or resume TransE, and copy its best embeddings into the Transformer."""
        from grasame_dgl.storage.weights import load_trainable_tensors

        context = self._context.create_stage_context(TransERun, TRANSE_DIRECTORY)
        if not context.is_finished:
            epochs = int(self._settings.transe_epochs)
            stage = PreparedTask(
                self._transe_task,
                self._settings.model_copy(update={"epochs": epochs, "patience": None}),
                self._transe_manifest,
                lambda _: TRANSE_CARD,
                start_message="Stage 1 of 2: TransE.",
                epochs_per_validation=max(1, epochs // _TRANSE_VALIDATION_COUNT),
            )
            train_task(stage, context)
            logger.info("Stage 2 of 2: the Transformer.")
        load_trainable_tensors(self._transe_task.model, context.run_directory / WEIGHTS_FILE)
        self.contextual_task.model.copy_embeddings(self._transe_task.model)

    def export_outputs(self, _: Progress) -> str:
        """Write the best checkpoint's vectors and test scores, and return the model card."""
        import torch

        from grasame_dgl.bert_mk.kg.graph_file import save_graph
        from grasame_dgl.bert_mk.kg.ranking import RankBasedEvaluator
        from grasame_dgl.bert_mk.knowledge import Knowledge
        from grasame_dgl.storage.weights import load_trainable_tensors

        graph, settings, task = self._graph, self._settings, self.contextual_task
        run_directory = self._context.run_directory
        load_trainable_tensors(task.model, run_directory / WEIGHTS_FILE)
        logger.info("Exporting the vectors and ranking the test triples.")
        transe = self._transe_task.model.build_predictor()
        contextual = task.model.build_predictor(task.sampler, settings.samples, settings.seed)
        evaluator = RankBasedEvaluator(graph, graph.test)
        report = EmbeddingReport(
            transe=evaluator.compute_metrics(transe),
            contextual=evaluator.compute_metrics(contextual),
            entities=len(graph.entities),
            relations=len(graph.relations),
            triples={"train": len(graph.train), "dev": len(graph.dev), "test": len(graph.test)},
            unseen_test_triples=evaluator.unseen_count,
            data=graph.name,
            hardware=self.manifest.hardware,
            settings=settings.model_dump(),
        )
        Knowledge(
            graph.entities,
            list(map(graph.get_entity_names, graph.entities)),
            {"transe": transe.entity_vectors, "contextual": contextual.entity_vectors},
            torch.from_numpy(graph.build_tail_table(_MAX_EXPORTED_TAILS)),
        ).save(run_directory)
        save_graph(graph, run_directory / GRAPH_FILE)
        write_json(run_directory / SCORES_FILE, report)
        if 0 < len(graph.test) < _MIN_RELIABLE_TEST_TRIPLES:
            logger.warning(
                "The scores come from only %d test triples, too few to compare models: one triple "
                "can change each score by %.2f.",
                len(graph.test),
                1 / len(graph.test),
            )
        return format_embedding_card(self.manifest, settings, len(graph.entities))

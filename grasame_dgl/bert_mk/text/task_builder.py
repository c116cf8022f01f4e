"""Builds the model, the manifest and the stored inputs of a `pretrain` or `train` run."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from grasame_dgl.bert_mk.knowledge import Knowledge
from grasame_dgl.bert_mk.model_card import format_fusion_card
from grasame_dgl.bert_mk.runs import (
    LEXICON_FILE,
    LINEAR_MODEL_FILE,
    PAIR_COUNTS_FILE,
    TRAINED_TEXTS_FILE,
    EmbeddingRun,
    FusionManifest,
    PretrainedRun,
)
from grasame_dgl.bert_mk.settings import FusionSettings, PretrainingSettings, TaskSettings
from grasame_dgl.bert_mk.text.data.documents import Document
from grasame_dgl.bert_mk.text.encoding.encoder import FusedEncoder
from grasame_dgl.bert_mk.text.encoding.lexicon import build_lexicon_entries
from grasame_dgl.bert_mk.text.tasks.base import TaskSchema
from grasame_dgl.bert_mk.text.tasks.pretraining import DenoisingFeaturizer, DenoisingModel
from grasame_dgl.bert_mk.text.tasks.registry import build_pipeline, build_schema
from grasame_dgl.bert_mk.text.training_tasks import FineTuningTask, PretrainingTask
from grasame_dgl.errors import GrasameError
from grasame_dgl.observer import logger
from grasame_dgl.runtime.hardware import Hardware
from grasame_dgl.storage.run_directory import WEIGHTS_FILE, AnyRun
from grasame_dgl.storage.weights import check_base_model, load_trainable_tensors, save_tensors
from grasame_dgl.training.context import RunContext
from grasame_dgl.training.job import PreparedTask, format_start_message
from grasame_dgl.training.run_writer import collect_provenance
from grasame_dgl.utils.files import write_json_lines, write_lines

type _RecordsByFile = dict[str, Sequence[object]]


class TaskBuilder:
    """Converts the validated inputs of a text job to a `PreparedTask`."""

    def __init__(
        self,
        settings: FusionSettings,
        train: list[Document],
        dev: list[Document],
        knowledge_run: EmbeddingRun | PretrainedRun | None,
        hardware: Hardware,
        context: RunContext[AnyRun],
    ) -> None:
        self._settings, self._train, self._dev = settings, train, dev
        self._hardware, self._context = hardware, context
        self._pretrained_run = knowledge_run if isinstance(knowledge_run, PretrainedRun) else None
        self._upstream_datasets = knowledge_run.manifest.datasets if knowledge_run else []
        self._knowledge = None
        if knowledge_run:
            self._knowledge = Knowledge.from_run(knowledge_run).select_vectors(settings.vectors)

    def prepare_task(self, dataset_name: str, data_fingerprint: str) -> PreparedTask:
        """Build the model, with any pretrained fusion layers, and describe the run.

        Raises:
            GrasameError: The documents are invalid for the task, or the base model or the entity
                vectors differ from those of the pretrained or resumed run.
        """
        settings, knowledge = self._settings, self._knowledge
        task: PretrainingTask | FineTuningTask[Any]
        if isinstance(settings, TaskSettings):
            schema = build_schema(self._train, settings, knowledge)
            task = self._build_fine_tuning_task(settings, schema)
        else:
            assert isinstance(settings, PretrainingSettings)
            task, schema = self._build_pretraining_task(settings), TaskSchema([], [])
        encoder = task.model.encoder
        if self._pretrained_run:
            check_base_model(encoder.base_fingerprint, self._pretrained_run)
            weights_path = self._pretrained_run.get_file(WEIGHTS_FILE)
            load_trainable_tensors(encoder.fusions, weights_path, key_prefix="encoder.fusions.")
        records_by_file = self._build_records(schema)
        manifest = FusionManifest(
            kind=self._context.run_type.kind,
            datasets=[*self._upstream_datasets, dataset_name],
            data_fingerprint=data_fingerprint,
            base_model=settings.model,
            base_fingerprint=encoder.base_fingerprint,
            knowledge_fingerprint=knowledge.compute_fingerprint() if knowledge else None,
            texts=len(self._train),
            labels=schema.labels,
            argument_types=schema.argument_types,
            line_counts={name: len(records) for name, records in records_by_file.items()},
            **collect_provenance(task.model, self._hardware),
        )
        self._check_resumed_run(manifest)
        description = f"{task.total_units:,} {task.unit}s of {dataset_name}"
        return PreparedTask(
            task,
            settings,
            manifest,
            export_outputs=partial(format_fusion_card, manifest, settings, task.score_name),
            write_inputs=partial(self._write_inputs, schema, records_by_file),
            start_message=format_start_message(manifest, description, self._context.run_directory),
        )

    def _build_pretraining_task(self, settings: PretrainingSettings) -> PretrainingTask:
        assert self._knowledge is not None
        encoder = FusedEncoder(settings, self._knowledge, self._hardware, with_lm_head=True)
        model = DenoisingModel(encoder).to(self._hardware.device)
        featurizer = DenoisingFeaturizer(encoder.window_tokenizer, len(self._knowledge.ids))
        return PretrainingTask(
            model, featurizer, self._train, self._dev, settings, self._context.distributed
        )

    def _build_fine_tuning_task(
        self, settings: TaskSettings, schema: TaskSchema
    ) -> FineTuningTask[Any]:
        pipeline = build_pipeline(settings, schema, self._knowledge, self._hardware)
        linker, context = pipeline.model.encoder.window_tokenizer.linker, self._context
        if settings.vectors != "none" and not any(linker(each.text) for each in self._train):
            logger.warning("No name of the knowledge graph occurs in the texts, so none is fused.")
        return FineTuningTask(
            pipeline, self._train, self._dev, settings, context.distributed, context.observer
        )

    def _check_resumed_run(self, manifest: FusionManifest) -> None:
        if resumed_run := self._context.resumed_run:
            check_base_model(manifest.base_fingerprint, resumed_run)
            if resumed_run.manifest.knowledge_fingerprint != manifest.knowledge_fingerprint:
                raise GrasameError(
                    f"Knowledge run '{self._settings.knowledge}' has changed since "
                    f"'{resumed_run.name}' started. Restore it."
                )

    def _build_records(self, schema: TaskSchema) -> _RecordsByFile:
        records_by_file: _RecordsByFile = {}
        if isinstance(self._settings, TaskSettings) and self._settings.task != "sentences":
            records_by_file[LEXICON_FILE] = build_lexicon_entries(self._train, self._knowledge)
        if schema.pair_counts.document_counts:
            records_by_file[PAIR_COUNTS_FILE] = list(schema.pair_counts.to_records())
        return records_by_file

    def _write_inputs(
        self, schema: TaskSchema, records_by_file: _RecordsByFile, directory: Path
    ) -> None:
        """Store what inference and evaluation need, so that the run depends on no other run."""
        fingerprints = {document.compute_fingerprint() for document in self._train}
        if self._pretrained_run:
            fingerprints |= self._pretrained_run.read_word_set(TRAINED_TEXTS_FILE)
        write_lines(directory / TRAINED_TEXTS_FILE, sorted(fingerprints))
        if self._knowledge:
            self._knowledge.save(directory)
        for name, records in records_by_file.items():
            write_json_lines(directory / name, records)
        if schema.linear_weights is not None:
            save_tensors(directory / LINEAR_MODEL_FILE, {"weights": schema.linear_weights})

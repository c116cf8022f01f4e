"""Builds the schema and the pipeline of the task that the settings name."""

from collections.abc import Callable, Sequence
from typing import Any

from grasame_dgl.bert_mk.knowledge import Knowledge
from grasame_dgl.bert_mk.settings import TaskSettings
from grasame_dgl.bert_mk.text.data.documents import Document
from grasame_dgl.bert_mk.text.encoding.encoder import FusedEncoder
from grasame_dgl.bert_mk.text.tasks import entity_typing, sentence_relations
from grasame_dgl.bert_mk.text.tasks.base import TaskPipeline, TaskSchema
from grasame_dgl.bert_mk.text.tasks.document_relations import pipeline as document_relations
from grasame_dgl.runtime.hardware import Hardware

type AnyPipeline = TaskPipeline[Any]

_PIPELINE_BUILDERS: dict[str, Callable[[FusedEncoder, TaskSchema, TaskSettings], AnyPipeline]] = {
    "typing": entity_typing.build_pipeline,
    "sentences": sentence_relations.build_pipeline,
    "documents": document_relations.build_pipeline,
}


def build_schema(
    documents: Sequence[Document], settings: TaskSettings, knowledge: Knowledge | None
) -> TaskSchema:
    """Derive the schema of `settings.task` from the training documents.

    Raises:
        GrasameError: `documents` lack the annotations that the task needs.
    """
    if settings.task == "typing":
        return entity_typing.build_schema(documents)
    if settings.task == "sentences":
        return sentence_relations.build_schema(documents)
    return document_relations.build_schema(documents, settings, knowledge)


def build_pipeline(
    settings: TaskSettings, schema: TaskSchema, knowledge: Knowledge | None, hardware: Hardware
) -> AnyPipeline:
    """Load the base model onto the device, with untrained fusion layers and an untrained head."""
    encoder = FusedEncoder(settings, knowledge, hardware)
    # A backward pass then accumulates only its tokens' rows, not a dense table of zeros.
    encoder.bert.get_input_embeddings().sparse = True
    if settings.frozen_layers:
        encoder.freeze_lower_layers(settings.frozen_layers)
    pipeline = _PIPELINE_BUILDERS[str(settings.task)](encoder, schema, settings)
    pipeline.model.to(hardware.device)
    return pipeline

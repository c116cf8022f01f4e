"""Inference with a trained BERT-MK model."""

from dataclasses import replace
from pathlib import Path
from typing import Self, cast

from grasame_dgl.bert_mk.knowledge import Knowledge
from grasame_dgl.bert_mk.runs import LEXICON_FILE, LINEAR_MODEL_FILE, PAIR_COUNTS_FILE, TaskRun
from grasame_dgl.bert_mk.text.data.documents import CANDIDATE_TYPE, Document, Mention
from grasame_dgl.bert_mk.text.data.readers import DocumentSource, open_documents
from grasame_dgl.bert_mk.text.encoding.lexicon import Lexicon, LexiconEntry
from grasame_dgl.bert_mk.text.tasks.base import TaskSchema
from grasame_dgl.bert_mk.text.tasks.pair_counts import PairCountRecord, PairCounts
from grasame_dgl.bert_mk.text.tasks.registry import AnyPipeline, build_pipeline
from grasame_dgl.observer import NULL_OBSERVER, Observer
from grasame_dgl.runtime.hardware import Hardware, configure_allocator, translate_memory_errors
from grasame_dgl.runtime.settings import HardwareSettings
from grasame_dgl.storage.run_directory import WEIGHTS_FILE
from grasame_dgl.storage.weights import load_run_weights, load_tensors
from grasame_dgl.utils.config import validate_settings


class Annotator:
    """Predicts entity types or relations with a run from `train`. Threads can share an instance."""

    def __init__(self, run: TaskRun, pipeline: AnyPipeline) -> None:
        self.run, self.pipeline = run, pipeline
        entries = (
            [] if run.settings.task == "sentences" else run.read_required_records(LEXICON_FILE)
        )
        self._lexicon = Lexicon(cast(list[LexiconEntry], entries), run.settings.name_case)

    @classmethod
    def load(cls, run: str | Path | TaskRun, **settings: object) -> Self:
        """Load a trained model.

        Args:
            run: The directory or hub id of a run from `train`.
            **settings: `device` and `precision`.

        Returns:
            An annotator for the run's task.

        Raises:
            GrasameError: The run is incomplete or of another kind, its base model has changed, or
                a setting is invalid.
        """
        run = run if isinstance(run, TaskRun) else TaskRun.open(run)
        run.get_file(WEIGHTS_FILE)  # Fail before loading the base model.
        configure_allocator()
        hardware = Hardware.for_inference(validate_settings(HardwareSettings, settings))
        knowledge = Knowledge.from_run(run) if run.settings.knowledge else None
        schema = _read_schema(run)
        with translate_memory_errors("Use a machine with more memory."):
            pipeline = build_pipeline(run.settings, schema, knowledge, hardware)
            load_run_weights(pipeline.model, run)
        return cls(run, pipeline)

    def predict(self, texts: DocumentSource, observer: Observer = NULL_OBSERVER) -> list[Document]:
        """Annotate texts. In a text without mentions, mentions are first detected by name.

        Args:
            texts: A list of strings, JSON records or `Document`s, or the path of a file of texts.
            observer: Receives progress updates.

        Returns:
            A `Document` for each text, in input order.

        Raises:
            GrasameError: A text is malformed or exceeds a size limit.
        """
        documents = [
            document
            if document.mentions
            else replace(document, mentions=tuple(self._detect_mentions(document.text)))
            for document in open_documents(texts, self.run.settings.task).read()
        ]
        return self.pipeline.annotate_documents(documents, observer)

    def _detect_mentions(self, text: str) -> list[Mention]:
        mentions = self._lexicon.find_mentions(text)
        if self.run.settings.task != "typing":
            return mentions
        # A typing model also receives every name in the graph, and can reject any candidate.
        encoder = self.pipeline.model.encoder
        if encoder.knowledge:
            mentions += [
                Mention(link.start, link.end, id=encoder.knowledge.ids[link.entity])
                for link in encoder.window_tokenizer.linker(text)
            ]
        candidates: list[Mention] = []
        for mention in sorted(mentions, key=lambda mention: (mention.start, -mention.end)):
            if not candidates or candidates[-1].end <= mention.start:
                candidates.append(mention._replace(type=CANDIDATE_TYPE))
        return candidates


def _read_schema(run: TaskRun) -> TaskSchema:
    schema, settings = TaskSchema(run.manifest.labels, run.manifest.argument_types), run.settings
    if settings.task == "documents" and settings.evidence:
        records = cast(list[PairCountRecord], run.read_required_records(PAIR_COUNTS_FILE))
        schema = schema._replace(pair_counts=PairCounts.from_records(records))
    if settings.task == "documents" and settings.word_model:
        tensors, _ = load_tensors(run.get_file(LINEAR_MODEL_FILE))
        schema = schema._replace(linear_weights=tensors["weights"])
    return schema

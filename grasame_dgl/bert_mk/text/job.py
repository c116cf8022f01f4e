"""The `pretrain` and `train` jobs. torch is imported only after the input is validated."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from grasame_dgl.bert_mk.runs import EmbeddingRun, PretrainedRun, TaskRun
from grasame_dgl.bert_mk.settings import FusionSettings, TaskName, TaskSettings
from grasame_dgl.bert_mk.text.data.documents import Document
from grasame_dgl.bert_mk.text.data.labels import resolve_negative_labels
from grasame_dgl.bert_mk.text.data.readers import DocumentSource, open_documents, read_train_and_dev
from grasame_dgl.bert_mk.text.data.sentences import ARGUMENT_IDS, get_sentence_label
from grasame_dgl.data.corpus import subsample_examples
from grasame_dgl.errors import GrasameError
from grasame_dgl.observer import NULL_OBSERVER, Observer
from grasame_dgl.storage.manifest import compute_fingerprint
from grasame_dgl.storage.run_directory import AnyRun, read_run_kind
from grasame_dgl.training.context import RunContext
from grasame_dgl.training.job import PreparedTask, TrainingInputs, run_training_job
from grasame_dgl.training.settings import inherit_settings, merge_settings, resolve_resume_settings
from grasame_dgl.utils.hub import canonicalize_model_name

if TYPE_CHECKING:
    from grasame_dgl.runtime.hardware import Hardware

type _Inputs = TrainingInputs[FusionSettings, _TrainingData]

_SETTINGS_INHERITED_FROM_PRETRAINING = ("model", "vectors", "name_case")


def pretrain(
    data: DocumentSource | None = None,
    knowledge: str | Path | None = None,
    out: str | Path | None = None,
    config: str | Path | None = None,
    settings: Mapping[str, object] | None = None,
    resume: bool = False,
    encoding: str | None = None,
    observer: Observer = NULL_OBSERVER,
) -> Path:
    """Train the fusion layers on unannotated text, with BERT frozen.

    Args:
        data: The texts, in any form that `train` accepts. Only the train split is read.
        knowledge: An `embed` run, or a `pretrain` run to continue from.
        out: The run directory; by default a new one under `runs/`.
        config: A YAML file of settings.
        settings: Settings that override `config`.
        resume: Continue the interrupted run in `out`.
        encoding: The text encoding of the input files; detected by default.
        observer: Receives progress updates.

    Returns:
        The run directory.

    Raises:
        GrasameError: There are no entity vectors, no entity name occurs in the texts, the data or
            a setting is invalid, or `out` cannot be used.
    """
    job = _TextJob(PretrainedRun, config, _add_overrides(settings, knowledge=knowledge), encoding)
    return run_training_job(job, data, out, resume, observer)


def train(
    data: DocumentSource | None = None,
    knowledge: str | Path | None = None,
    out: str | Path | None = None,
    task: TaskName | None = None,
    config: str | Path | None = None,
    settings: Mapping[str, object] | None = None,
    resume: bool = False,
    encoding: str | None = None,
    observer: Observer = NULL_OBSERVER,
) -> Path:
    """Fine-tune on annotated texts.

    Args:
        data: A file, a directory of splits, a list of strings, JSON records or `Document`s, or a
            mapping from split names to such lists. By default, the example in the package or, when
            resuming, the run's original data.
        knowledge: An `embed` or `pretrain` run. Without it, only the text model is trained.
        out: The run directory; by default a new one under `runs/`.
        task: `typing`, `sentences` or `documents`; by default inferred from the annotations.
        config: A YAML file of settings.
        settings: Settings that override `config`.
        resume: Continue the interrupted run in `out`.
        encoding: The text encoding of the input files; detected by default.
        observer: Receives progress updates.

    Returns:
        The run directory.

    Raises:
        GrasameError: The data, `knowledge` or a setting is invalid, or `out` cannot be used.
    """
    overrides = _add_overrides(settings, knowledge=knowledge, task=task)
    job = _TextJob(TaskRun, config, overrides, encoding)
    return run_training_job(job, data, out, resume, observer)


@dataclass(frozen=True)
class _TrainingData:
    train: list[Document]
    dev: list[Document]
    knowledge_run: EmbeddingRun | PretrainedRun | None


@dataclass(frozen=True)
class _TextJob:
    run_type: type[AnyRun]
    config: str | Path | None
    overrides: Mapping[str, object]
    encoding: str | None

    out_of_memory_remedy = (
        "The last checkpoint is kept. Continue with --resume and a lower --set tokens_per_pass."
    )

    def resolve_settings(self, context: RunContext[AnyRun]) -> FusionSettings:
        schema = self.run_type.settings_type
        return merge_settings(schema, self.config, self.overrides, context.resumed_run)

    def load_inputs(
        self, source: DocumentSource, settings: FusionSettings, context: RunContext[AnyRun]
    ) -> _Inputs:
        settings, knowledge_run = _open_knowledge_run(settings)
        if isinstance(settings, TaskSettings):
            corpus = open_documents(source, settings.task, self.encoding)
            train, dev = read_train_and_dev(corpus)
            settings = settings.resolve_auto_values(settings.task or _infer_task(train))
        elif settings.vectors == "none":
            raise GrasameError(
                "Pretraining needs entity vectors: add --knowledge RUN, from `embed`."
            )
        else:
            corpus = open_documents(source, encoding=self.encoding)
            # Fine-tuning selects its checkpoint on the dev split, so pretraining must not read it.
            splits = {name: reader for name, reader in corpus.splits.items() if name != "dev"}
            train, dev = read_train_and_dev(replace(corpus, splits=splits or corpus.splits))
        settings = resolve_resume_settings(settings, context.resumed_run)
        if isinstance(settings, TaskSettings) and not context.resumed_run:
            settings = _resolve_label_settings(settings, train)
        train = subsample_examples(train, settings.max_train_texts)
        dev = subsample_examples(dev, settings.max_dev_texts)
        fingerprint = compute_fingerprint(
            *([document.to_content_record() for document in split] for split in (train, dev))
        )
        data = _TrainingData(train, dev, knowledge_run)
        return TrainingInputs(settings, data, corpus.name, corpus.source, fingerprint)

    def build_task(
        self, inputs: _Inputs, hardware: "Hardware", context: RunContext[AnyRun]
    ) -> PreparedTask:
        from grasame_dgl.bert_mk.text.task_builder import TaskBuilder

        data = inputs.data
        settings = inputs.settings.model_copy(update={"precision": hardware.precision})
        builder = TaskBuilder(settings, data.train, data.dev, data.knowledge_run, hardware, context)
        return builder.prepare_task(inputs.dataset_name, inputs.data_fingerprint)


def _add_overrides(settings: Mapping[str, object] | None, **arguments: object) -> dict[str, object]:
    return {**(settings or {}), **{key: str(value) for key, value in arguments.items() if value}}


def _infer_task(documents: list[Document]) -> TaskName:
    pairs = {(each.head, each.tail) for document in documents for each in document.relations}
    if not pairs:
        return "typing"
    return "sentences" if pairs == {ARGUMENT_IDS} else "documents"


def _resolve_label_settings(settings: TaskSettings, train: list[Document]) -> TaskSettings:
    """Validate `negative_labels`, and replace `auto` with the labels that it detects."""
    if settings.task != "sentences":
        return settings
    labels = resolve_negative_labels(map(get_sentence_label, train), settings.negative_labels)
    is_auto = settings.negative_labels == "auto"
    return settings.model_copy(update={"negative_labels": labels} if is_auto else {})


def _open_knowledge_run(
    settings: FusionSettings,
) -> tuple[FusionSettings, EmbeddingRun | PretrainedRun | None]:
    """Open `settings.knowledge`, and return it after the settings that it implies."""
    if not settings.knowledge:
        if "vectors" in settings.model_fields_set and settings.vectors != "none":
            raise GrasameError(f"vectors={settings.vectors} needs --knowledge RUN, from `embed`.")
        return settings.model_copy(update={"vectors": "none"}), None
    name = canonicalize_model_name(settings.knowledge)
    is_pretrained = read_run_kind(name, EmbeddingRun.command) == PretrainedRun.kind
    run = PretrainedRun.open(name) if is_pretrained else EmbeddingRun.open(name)
    if not run.manifest.finished:
        raise GrasameError(
            f"Run '{name}' has not finished. Continue with `{run.command} --resume --out {name}`."
        )
    if is_pretrained:
        settings = inherit_settings(settings, run, _SETTINGS_INHERITED_FROM_PRETRAINING)
    return settings.model_copy(update={"knowledge": name}), run

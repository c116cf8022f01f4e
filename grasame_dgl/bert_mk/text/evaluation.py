"""Evaluation of a run on annotated texts."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from grasame_dgl.bert_mk.runs import TRAINED_TEXTS_FILE, TaskRun
from grasame_dgl.bert_mk.settings import TaskSettings
from grasame_dgl.bert_mk.text.data.documents import warn_unmentioned_ids
from grasame_dgl.bert_mk.text.data.labels import resolve_negative_labels, select_negative_labels
from grasame_dgl.bert_mk.text.data.readers import DocumentSource, open_documents
from grasame_dgl.observer import NULL_OBSERVER, Observer, logger
from grasame_dgl.utils.config import validate_settings


def evaluate(
    data: DocumentSource,
    run: str | Path,
    split: str | None = None,
    encoding: str | None = None,
    observer: Observer = NULL_OBSERVER,
    settings: Mapping[str, object] | None = None,
) -> dict[str, float | str | list[str] | None]:
    """Score a run's predictions for the gold mentions of annotated texts.

    Args:
        data: A file, a directory of splits, `demo`, a list of JSON records or `Document`s, or a
            mapping from split names to such lists.
        run: The directory or hub id of a run from `train`.
        split: The split to score; by default the only one, or `test`.
        encoding: The text encoding of the input files; detected by default.
        observer: Receives progress updates.
        settings: `device`, `precision` and, for scoring sentences, `negative_labels`.

    Returns:
        The task's scores from 0 to 100, and the keys `task`, `data`, `count`, `texts_trained_on`,
        `model`, `base_model` and `vectors`. For sentences, also `negative_labels`.

    Raises:
        GrasameError: The run cannot be loaded, or the texts lack the task's annotations.
    """
    task_run = TaskRun.open(run)
    corpus = open_documents(data, task_run.settings.task, encoding)
    gold, settings = corpus.read(split), dict(settings or {})
    task_details = {}
    if task_run.settings.task == "sentences":
        task_details["negative_labels"] = _pop_negative_labels(settings, task_run)
    elif task_run.settings.task == "documents":
        warn_unmentioned_ids(gold, task_run.settings.variant_ids)

    from grasame_dgl.bert_mk.text.annotator import Annotator
    from grasame_dgl.bert_mk.text.tasks.metrics import SentenceRelationMetric

    pipeline = Annotator.load(task_run, **settings).pipeline
    if task_details:
        metric = SentenceRelationMetric(task_run.manifest.labels, task_details["negative_labels"])
        pipeline = replace(pipeline, metric=metric)
    pipeline.metric.compute_scores(gold, gold)  # Rejects unannotated texts before inference.
    overlap_count = None
    if task_run.has_file(TRAINED_TEXTS_FILE):
        fingerprints = task_run.read_word_set(TRAINED_TEXTS_FILE)
        overlap_count = sum(document.compute_fingerprint() in fingerprints for document in gold)
    if overlap_count:
        logger.warning("The model was trained on %d of these %d texts.", overlap_count, len(gold))
    return {
        **pipeline.metric.compute_scores(gold, pipeline.annotate_documents(gold, observer)),
        **task_details,
        "task": task_run.settings.task,
        "data": corpus.name,
        "count": len(gold),
        "texts_trained_on": overlap_count,
        "model": task_run.name,
        "base_model": task_run.manifest.base_model,
        "vectors": task_run.settings.vectors,
    }


def _pop_negative_labels(settings: dict[str, object], run: TaskRun) -> list[str]:
    """Remove `negative_labels` from `settings`, and return the labels that F1 excludes."""
    labels, requested = run.manifest.labels, run.settings.negative_labels
    if "negative_labels" in settings:
        values = {"negative_labels": settings.pop("negative_labels")}
        requested = validate_settings(TaskSettings, values).negative_labels
    else:
        # A run whose training missed a label such as `DDI-false` is still scored without it.
        requested = requested and (select_negative_labels(labels, requested) or "auto")
    return resolve_negative_labels(labels, requested)

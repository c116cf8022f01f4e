"""The `bert-mk` suite: the text model without entity vectors, with each kind, and a control."""

import json
from pathlib import Path
from typing import NamedTuple, TypedDict

from grasame_dgl import bert_mk
from grasame_dgl.benchmarks.catalogue import Request, Summary
from grasame_dgl.benchmarks.run_keys import KEY_LENGTH, select_hashed_settings
from grasame_dgl.benchmarks.suite import Scale
from grasame_dgl.benchmarks.tables import (
    format_markdown_page,
    format_seed_difference,
    format_seed_mean,
)
from grasame_dgl.bert_mk.runs import EmbeddingRun, TaskRun
from grasame_dgl.bert_mk.settings import FusionSettings, TaskSettings
from grasame_dgl.bert_mk.text.data.readers import open_documents
from grasame_dgl.data.sources import DEMO_NAME
from grasame_dgl.errors import GrasameError
from grasame_dgl.observer import logger
from grasame_dgl.scoring.report import Report
from grasame_dgl.storage.manifest import compute_fingerprint
from grasame_dgl.storage.run_directory import MANIFEST_FILE
from grasame_dgl.utils.config import validate_settings
from grasame_dgl.utils.files import write_atomically, write_json

ROW_NAMES = {
    "none": "The text model alone",
    "transe": "With TransE vectors",
    "contextual": "With contextual vectors",
    "shuffled": "With shuffled vectors (control)",
}
"""The row for each value of the `vectors` setting."""

_BASELINE_COLUMNS = {"none": "Over the text model", "shuffled": "Over the control"}
_MINILM = "sentence-transformers/all-MiniLM-L6-v2"
_SETTINGS_BY_SCALE: dict[str, dict[str, object]] = {
    "smoke": {"model": _MINILM, "epochs": 1, "max_train_texts": 16, "max_dev_texts": 4},
    "screen": {
        "model": _MINILM,
        "lr": 1.5e-4,
        "frozen_layers": 3,
        "dropout": 0,
        "epochs": 1,
        "max_dev_texts": 150,
        "pretraining_epochs": 0,
    },
    "laptop": {"model": _MINILM, "lr": 1.5e-4},
    "paper": {"lr": 2e-5},
}
_SMOKE_EMBEDDING_SETTINGS = {"transe_epochs": 1, "epochs": 1, "layers": 1, "samples": 1}
_PRETRAINING_KEYS = FusionSettings.model_fields.keys() - {"batch_size", "fusion_lr", "max_tokens"}
"""The suite's settings that also apply to pretraining."""


class FusionSuiteSettings(TaskSettings):
    """The settings of `bert-mk train`, plus those of the suite."""

    kg: str | None = None
    """A knowledge graph, or a run from `embed`."""
    pretraining_epochs: int = 1
    """Epochs of pretraining on the training texts for each row with vectors. 0 disables it."""


class FusionRunResults(TypedDict):
    """One fine-tuned run and its test scores."""

    vectors: str
    seed: int
    settings: dict[str, object]
    hardware: str
    scores: Report


class FusionResults(TypedDict):
    """The content of `bert-mk-SCALE.json`."""

    scale: str
    data: str
    kg: str
    runs: list[FusionRunResults]


class FusionJob(NamedTuple):
    """One row of the suite with one seed."""

    vectors: str
    seed: int
    run_directory: Path

    @property
    def scores_path(self) -> Path:
        return self.run_directory / "outputs" / "test.json"


class FusionRunner:
    """The `Runner` for `benchmark bert-mk`.

    Raises:
        GrasameError: A setting is invalid or is one that the suite varies, or `kg` is missing.
    """

    def __init__(self, request: Request) -> None:
        self._request, self._data = request, request.data or DEMO_NAME
        if conflicts := sorted({"vectors", "knowledge"} & request.settings.keys()):
            raise GrasameError(
                f"--set cannot override `{conflicts[0]}`, which the suite sets. "
                "Pass the graph with --set kg=DATA."
            )
        # The linear model does not use entity vectors, so it would dilute the rows' differences.
        scale_settings = _SETTINGS_BY_SCALE[Scale.load(request.scale).name]
        values = {"word_model": 0, **scale_settings, **request.settings}
        self._settings = settings = validate_settings(FusionSuiteSettings, values)
        if not settings.kg and self._data != DEMO_NAME:
            raise GrasameError("Pass the knowledge graph, or an `embed` run, with --set kg=DATA.")
        self._kg = settings.kg or DEMO_NAME
        self._task_overrides = {
            key: value for key, value in values.items() if key in TaskSettings.model_fields
        }

        corpus = open_documents(self._data, settings.task, request.selection.encoding)
        self._dataset_name = corpus.name
        records = [
            [document.to_content_record() for document in corpus.read(split)]
            for split in ("train", "test")
        ]
        hashed_settings = select_hashed_settings(settings.model_dump(), TaskRun.kind)
        suite_directory = self._build_directory_path("bert-mk", hashed_settings, records)
        self.jobs = [
            FusionJob(vectors, seed, suite_directory / f"{vectors}-{seed}")
            for seed in range(settings.seed, settings.seed + request.seeds)
            for vectors in ROW_NAMES
        ]

    def estimate(self) -> str:
        pending_count = sum(not job.scores_path.exists() for job in self.jobs)
        return (
            f"{pending_count} of {len(self.jobs)} runs remaining. "
            "Each run shows its remaining time during training."
        )

    def run(self) -> None:
        output_stem = self._request.out / f"bert-mk-{self._request.scale}"
        for number, job in enumerate(self.jobs, 1):
            if not job.scores_path.exists():
                logger.info(
                    "Run %d of %d: %s, seed %d.", number, len(self.jobs), job.vectors, job.seed
                )
                self._train_and_score(job)
            results = self._collect_results()
            write_json(output_stem.with_suffix(".json"), results)
            page = format_markdown_page(summarize_fusion_results(results))
            write_atomically(output_stem.with_suffix(".md"), page)

    def summary(self) -> Summary:
        return summarize_fusion_results(self._collect_results())

    def _build_directory_path(self, prefix: str, *hashed_parts: object) -> Path:
        key = compute_fingerprint(*hashed_parts)[:KEY_LENGTH]
        return self._request.out / "runs" / f"{prefix}-{key}"

    def _train_and_score(self, job: FusionJob) -> None:
        observer, encoding = self._request.observer, self._request.selection.encoding
        overrides = self._task_overrides | {"vectors": job.vectors, "seed": job.seed}
        knowledge = self._find_or_train_embeddings()
        if job.vectors != "none" and (epochs := self._settings.pretraining_epochs):
            shared = {key: value for key, value in overrides.items() if key in _PRETRAINING_KEYS}
            knowledge = bert_mk.pretrain(
                self._data,
                knowledge,
                job.run_directory.with_name(f"{job.run_directory.name}-pretrained"),
                settings=shared | {"epochs": epochs},
                resume=True,
                observer=observer,
                encoding=encoding,
            )
        bert_mk.train(
            self._data,
            knowledge,
            job.run_directory,
            settings=overrides,
            resume=True,
            observer=observer,
            encoding=encoding,
        )
        report = bert_mk.evaluate(
            self._data, job.run_directory, observer=observer, encoding=encoding
        )
        write_json(job.scores_path, report)

    def _find_or_train_embeddings(self) -> Path:
        if Path(self._kg, MANIFEST_FILE).exists():
            return Path(EmbeddingRun.open(self._kg).name)
        names = self._request.selection.names
        overrides = _SMOKE_EMBEDDING_SETTINGS if self._request.scale == "smoke" else {}
        return bert_mk.embed(
            self._kg,
            self._build_directory_path("embedding", self._kg, str(names), overrides),
            settings=overrides,
            resume=True,
            names=names,
            observer=self._request.observer,
        )

    def _collect_results(self) -> FusionResults:
        return {
            "scale": self._request.scale,
            "data": self._dataset_name,
            "kg": Path(self._kg).name,
            "runs": [_read_run_results(job) for job in self.jobs if job.scores_path.exists()],
        }


def summarize_fusion_results(results: FusionResults) -> Summary:
    """Return each row's mean score and its differences from the two baselines."""
    runs = results["runs"]
    metric = "accuracy" if runs and runs[0]["scores"]["task"] == "typing" else "f1"
    scores: dict[str, dict[int, float]] = {vectors: {} for vectors in ROW_NAMES}
    for run in runs:
        scores[run["vectors"]][run["seed"]] = run["scores"][metric]
    rows = []
    for vectors, name in ROW_NAMES.items():
        differences = (
            "" if baseline == vectors else format_seed_difference(scores[vectors], scores[baseline])
            for baseline in _BASELINE_COLUMNS
        )
        seed_count = len(scores[vectors])
        rows.append([name, format_seed_mean(scores[vectors]), *differences, str(seed_count)])
    notes = [
        f"Scale: {results['scale']}.",
        f"Test split of {results['data']}, with the graph {results['kg']}.",
        "Cells are mean ± standard deviation over seeds; p is from a t-test paired by seed.",
        *(f"Trained from {run['settings']['model']} on {run['hardware']}." for run in runs),
    ]
    header = ["Model", metric.capitalize(), *_BASELINE_COLUMNS.values(), "Seeds"]
    return Summary("What entity vectors add to BERT", header, rows, list(dict.fromkeys(notes)))


def _read_run_results(job: FusionJob) -> FusionRunResults:
    run = TaskRun.open(job.run_directory)
    return {
        "vectors": job.vectors,
        "seed": job.seed,
        "settings": run.settings.model_dump(),
        "hardware": run.manifest.hardware,
        "scores": json.loads(job.scores_path.read_bytes()),
    }

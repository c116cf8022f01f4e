"""Trains and scores the rows of a suite, reusing runs with the same settings and data."""

import json
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from grasame_dgl.benchmarks.catalogue import Request, Summary
from grasame_dgl.benchmarks.estimate import estimate_seconds
from grasame_dgl.benchmarks.output import write_results
from grasame_dgl.benchmarks.results import ScoredRun, SuiteResults, aggregate_results
from grasame_dgl.benchmarks.run_keys import compute_key, select_hashed_settings
from grasame_dgl.benchmarks.suite import Scale, Suite
from grasame_dgl.benchmarks.tables import summarize_results
from grasame_dgl.data.corpus import Corpus
from grasame_dgl.data.example import Example
from grasame_dgl.data.sources import open_corpus
from grasame_dgl.data.splits import UNSPLIT_NAME
from grasame_dgl.data.statistics import SplitStatistics
from grasame_dgl.data.webnlg import find_release
from grasame_dgl.errors import GrasameError
from grasame_dgl.graph_to_text.evaluation import Evaluator
from grasame_dgl.graph_to_text.inputs import GraphToTextInputs, select_inputs
from grasame_dgl.graph_to_text.job import train
from grasame_dgl.graph_to_text.run import GraphToTextRun
from grasame_dgl.graph_to_text.settings import GraphToTextSettings
from grasame_dgl.observer import logger
from grasame_dgl.storage.run_directory import MANIFEST_FILE
from grasame_dgl.utils.files import write_json
from grasame_dgl.viz.run_report import write_run_report

_MAX_SECONDS_SHOWN_AS_MINUTES = 90 * 60


@dataclass(frozen=True)
class SuiteJob:
    """One row of a suite with one seed."""

    row_name: str
    inputs: GraphToTextInputs
    run_directory: Path
    scores_path: Path

    @property
    def seed(self) -> int:
        return self.inputs.settings.seed

    def is_trained(self) -> bool:
        has_manifest = (self.run_directory / MANIFEST_FILE).exists()
        return has_manifest and GraphToTextRun.open(self.run_directory).manifest.finished

    def has_all_scores(self) -> bool:
        """Return whether scores are stored and no metric was unavailable, such as without Java."""
        path = self.scores_path
        return path.exists() and not json.loads(path.read_bytes())["unavailable"]


class SuiteRunner:
    """The `Runner` for a suite that is defined in YAML.

    Args:
        suite_name: A built-in suite's name, or a YAML file.
        request: The command's options.

    Raises:
        GrasameError: The suite, the scale, a setting or the data is invalid.
    """

    def __init__(self, suite_name: str | Path, request: Request) -> None:
        self._request = request
        self._suite, self._scale = Suite.load(suite_name), Scale.load(request.scale)
        self._release = find_release(self._suite.data)
        settings_by_row = {
            row.name: self._scale.resolve_settings(row, request.settings)
            for row in self._suite.rows
            if row.form
        }
        self._validate_overrides()
        self.corpus = self._open_corpus()
        self._evaluator = Evaluator(
            self.corpus,
            self._suite.split,
            self._suite.protocol,
            request.metrics,
            self._scale.max_test_graphs,
            request.observer,
        )
        records = [example.to_record() for example in self._evaluator.examples]
        self._scores_key = compute_key(records, self._suite.protocol, request.metrics)
        self.jobs = [
            self._create_job(name, settings.model_copy(update={"seed": settings.seed + offset}))
            for offset in range(request.seeds)
            for name, settings in settings_by_row.items()
        ]

    def estimate(self) -> str:
        pending_jobs = {job.run_directory: job for job in self.jobs if not job.scores_path.exists()}
        seconds = sum(
            estimate_seconds(job.inputs, self._evaluator.examples, job.is_trained())
            for job in pending_jobs.values()
        )
        is_long = seconds > _MAX_SECONDS_SHOWN_AS_MINUTES
        duration = f"{seconds / 3600:.1f} hours" if is_long else f"{seconds / 60:.0f} minutes"
        return (
            f"{len(pending_jobs)} of {len(self.jobs)} runs remaining. "
            f"Estimated time: about {duration}."
        )

    def run(self) -> SuiteResults:
        """Run the pending jobs. Results are written after each, so an interruption loses none."""
        results = None
        for number, job in enumerate(self.jobs, 1):
            if job.has_all_scores():
                continue
            logger.info(
                "Run %d of %d: %s, seed %d.", number, len(self.jobs), job.row_name, job.seed
            )
            if not job.is_trained():
                train(
                    self.corpus,
                    job.run_directory,
                    settings=job.inputs.settings.model_dump(),
                    resume=True,
                    observer=self._request.observer,
                )
            self._score_job(job)
            results = self._write_results()
        return results or self._write_results()

    def summary(self) -> Summary:
        return summarize_results(self._collect_results())

    def _collect_results(self) -> SuiteResults:
        runs_by_row: dict[str, list[ScoredRun]] = {row.name: [] for row in self._suite.rows}
        baseline_texts_by_seed = {}
        for job in self.jobs:
            if not job.scores_path.exists():
                continue
            report = json.loads(job.scores_path.read_bytes())
            texts = report.pop("texts")
            if job.row_name == self._suite.rows[0].name:
                baseline_texts_by_seed[job.seed] = texts
            elif self._suite.compared and job.seed in baseline_texts_by_seed:
                baseline_texts = baseline_texts_by_seed[job.seed]
                report["comparison"] = self._evaluator.compare_texts(texts, baseline_texts)
            run = GraphToTextRun.open(job.run_directory)
            runs_by_row[job.row_name].append(ScoredRun(run, report))
        return aggregate_results(
            self._suite,
            self._scale,
            self._request.settings,
            self.corpus.name,
            runs_by_row,
            include_published=self._release is None or self._release.name == self.corpus.name,
        )

    def _write_results(self) -> SuiteResults:
        results = self._collect_results()
        write_results(results, self._request.out)
        return results

    def _score_job(self, job: SuiteJob) -> None:
        run = GraphToTextRun.open(job.run_directory)
        datasets = run.manifest.datasets
        if run.manifest.data_fingerprint != job.inputs.data_fingerprint or len(datasets) > 1:
            raise GrasameError(
                f"Run '{job.run_directory}' was trained on {', '.join(datasets)}, which is not "
                f"this suite's data ({self.corpus.name}). Move the directory to retrain the row."
            )
        system = self._evaluator.generate_hypotheses(run, {})
        report = self._evaluator.build_report([system])
        scores = {key: value for key, value in report.items() if key not in ("model", "hypotheses")}
        write_json(job.scores_path, scores | {"texts": system.texts})
        write_run_report(job.run_directory)

    def _create_job(self, row_name: str, settings: GraphToTextSettings) -> SuiteJob:
        inputs = select_inputs(settings, self.corpus)
        values = settings.model_dump(exclude=set(settings.mutable_on_resume))
        hashed_settings = select_hashed_settings(values, GraphToTextRun.kind)
        key = compute_key(hashed_settings, inputs.data_fingerprint)
        run_directory = self._request.out / "runs" / f"{settings.tuning}-{settings.gnn}-{key}"
        scores_path = run_directory / "outputs" / f"suite-{self._scores_key}.json"
        return SuiteJob(row_name, inputs, run_directory, scores_path)

    def _validate_overrides(self) -> None:
        row_keys = {"tuning", "gnn"}.union(*(row.settings for row in self._suite.rows))
        if conflicts := sorted(row_keys & self._request.settings.keys()):
            raise GrasameError(
                f"--set cannot override `{conflicts[0]}`, which distinguishes the rows of suite "
                f"'{self._suite.name}'. Copy the suite's YAML file and edit the copy."
            )

    def _open_corpus(self) -> Corpus[Example]:
        """Open the data with cached splits, because every job reads them."""
        source: str | Path = self._request.data or self._suite.data
        if self._release and Path(source, self._release.directory_name).is_dir():
            source = Path(source, self._release.directory_name)
        corpus = open_corpus(source, self._request.selection, self._request.observer)
        if UNSPLIT_NAME in corpus.splits:
            raise GrasameError(
                f"Dataset '{corpus.name}' has no splits; the suite requires train and "
                f"{self._suite.split}."
            )
        cached_splits = {name: cache(partial(corpus.read, name)) for name in corpus.splits}
        corpus = replace(corpus, splits=cached_splits)
        if self._suite.disjoint:
            _validate_disjoint_splits(corpus, self._suite.split)
        return corpus


def _validate_disjoint_splits(corpus: Corpus[Example], scored_split: str) -> None:
    train_statistics = SplitStatistics.from_examples(corpus.stream("train"))
    scored_statistics = SplitStatistics.from_examples(corpus.stream(scored_split))
    if shared_count := scored_statistics.count_shared_triples(train_statistics):
        raise GrasameError(
            f"Dataset '{corpus.name}' is not disjoint: {shared_count:,} of its "
            f"{len(scored_statistics.distinct_triples):,} {scored_split} triples are in train. "
            "Use release_v2_constrained (--data webnlg-constrained)."
        )

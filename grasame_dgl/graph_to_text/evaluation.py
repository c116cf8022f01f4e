"""`evaluate`: scores runs and hypothesis files on one split. Only generation imports torch."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from grasame_dgl.data.corpus import Corpus, select_scorable_examples, subsample_examples
from grasame_dgl.data.example import Example, ExampleRecord
from grasame_dgl.data.sources import DataSource, open_corpus
from grasame_dgl.data.splits import UNSPLIT_NAME
from grasame_dgl.errors import GrasameError, summarize_error
from grasame_dgl.fact_checking.base import FactChecker
from grasame_dgl.fact_checking.lexical import LexicalFactChecker
from grasame_dgl.fact_checking.verifier import Verifier
from grasame_dgl.graph_to_text.run import GraphToTextRun
from grasame_dgl.observer import NULL_OBSERVER, Observer, logger
from grasame_dgl.scoring.bootstrap import PairedTest
from grasame_dgl.scoring.faithfulness import compare_omissions
from grasame_dgl.scoring.hypotheses import read_hypotheses
from grasame_dgl.scoring.protocols import DEFAULT_PROTOCOL, build_signature, get_metric_specs
from grasame_dgl.scoring.report import Report, build_report
from grasame_dgl.scoring.scorer import CorpusScorer
from grasame_dgl.scoring.verification import summarize_verifications
from grasame_dgl.storage.manifest import compute_fingerprint
from grasame_dgl.utils.files import write_json, write_json_lines, write_lines
from grasame_dgl.utils.hub import BUILT_IN_NAME

type HypothesisSource = str | Path | Sequence[str]

_MAX_RUN_NAME_LENGTH = 59
"""In output file names, longer run paths are shortened to their last component."""


@dataclass
class SystemOutput:
    """The texts that one run or file provides for a split.

    Attributes:
        texts: One text per example.
        metadata: Entries to copy into the report.
        training_categories: The categories that the system was trained on, if known.
        verifier: The checker that generation used, which knows the user's phrases.
        saved_path: The file to which generated texts were saved.
    """

    texts: list[str]
    metadata: Report
    training_categories: Sequence[str] | None = None
    saved_path: Path | None = None
    verifier: Verifier | None = None


@dataclass
class Evaluator:
    """Scores and compares systems on one split of a corpus.

    Attributes:
        corpus: The graphs and references.
        split: The split to score; None selects the corpus's default split.
        protocol: The name of the scoring protocol.
        metrics: The metrics to compute; None selects all of the protocol's.
        max_graphs: The size of a fixed sample to score; None scores all graphs.
        observer: Receives progress updates during generation.
        fact_checker: Finds omitted and hallucinated facts.
        verify: Whether the learned fact checker judges every text.
        examples: The selected examples, including those without references.
    """

    corpus: Corpus[Example]
    split: str | None = None
    protocol: str = DEFAULT_PROTOCOL
    metrics: Sequence[str] | None = None
    max_graphs: int | None = None
    observer: Observer = NULL_OBSERVER
    fact_checker: FactChecker = field(default_factory=LexicalFactChecker)
    verify: bool = False
    examples: list[Example] = field(init=False)

    def __post_init__(self) -> None:
        get_metric_specs(self.protocol, self.metrics)  # Rejects unknown names before reading data.
        self.split = self.corpus.resolve_split(self.split)
        self.examples = subsample_examples(self.corpus.read(self.split), self.max_graphs)
        self._scorable_examples = select_scorable_examples(self.examples, self.corpus.name)
        self._references = [example.references for example in self._scorable_examples]

    def load_hypotheses(
        self, hypotheses: HypothesisSource, encoding: str | None = None
    ) -> SystemOutput:
        """Load existing texts from a file with the given `encoding`, or from a sequence.

        Raises:
            GrasameError: The file is unreadable, or there is not exactly one text per example.
        """
        graph_count = len(self.examples)
        if isinstance(hypotheses, str | Path):
            texts = read_hypotheses(hypotheses, self.examples, encoding)
            return SystemOutput(texts, {"model": str(hypotheses)})
        if len(hypotheses) != graph_count:
            raise GrasameError(
                f"`hypotheses` has {len(hypotheses)} texts for {graph_count} graphs; "
                "expected one text per graph."
            )
        return SystemOutput(list(hypotheses), {"model": "the texts given"})

    def generate_hypotheses(
        self,
        run: GraphToTextRun,
        overrides: Mapping[str, object],
        output_directory: str | Path | None = None,
    ) -> SystemOutput:
        """Generate a text for each example, and save the texts so that they survive scoring errors.

        Args:
            run: The trained run.
            overrides: Generation settings.
            output_directory: Where to save the texts. The default is the run's `outputs`
                directory, or `./outputs` if the run is not writable.

        Raises:
            GrasameError: A setting is invalid, the run cannot be loaded, or saving failed.
        """
        generation_settings = run.resolve_generation_settings(overrides)
        from grasame_dgl.graph_to_text.pipeline import GraphToText

        model = GraphToText.load(run, **overrides)
        texts = [description.text for description in model.describe(self.examples, self.observer)]
        path = self._build_output_path(run, overrides, output_directory)
        records = (
            {**example.to_record(), "text": text}
            for example, text in zip(self.examples, texts, strict=True)
        )
        write_json_lines(path.with_suffix(".jsonl"), records)
        write_lines(path, texts)
        logger.info("Saved the texts to %s.", path)
        trained_graphs = run.read_trained_graphs()
        metadata = {
            "model": run.name,
            "base_model": run.manifest.base_model,
            "trained_on": run.manifest.datasets,
            "graphs_trained_on": None
            if trained_graphs is None
            else sum(
                example.compute_fingerprint() in trained_graphs
                for example in self._scorable_examples
            ),
            "decoding": {
                **generation_settings.model_dump(exclude={"device", "batch_size", "phrases"}),
                "precision": model.generator.model.hardware.precision,
            },
            "hypotheses": str(path),
        }
        return SystemOutput(texts, metadata, run.manifest.categories, path, model.verifier)

    def build_report(self, systems: Sequence[SystemOutput]) -> Report:
        """Score each system, and save its report beside its generated texts.

        Returns:
            The first system's report. Any further reports are listed under `others`, each with a
            paired `comparison` against the first.
        """
        reports: list[Report] = []
        baseline_scorer = None
        for system in systems:
            texts = self._select_scorable_texts(system.texts)
            scorer = CorpusScorer(texts, self._references, self.protocol, self.metrics)
            categories = system.training_categories
            if categories is None:
                categories = self._train_split_categories
            report: Report = {
                **scorer.compute_scores(),
                "signature": build_signature(
                    self.protocol, self.corpus.name, str(self.split), len(texts)
                ),
                **system.metadata,
                **build_report(
                    scorer, texts, self._scorable_examples, categories, self.fact_checker
                ),
            }
            if self.verify:
                self._add_verification(report, texts, system.verifier)
            if system.saved_path:
                write_json(system.saved_path.with_suffix(f".{self.protocol}.json"), report)
            if baseline_scorer is None:
                baseline_scorer = scorer
            else:
                report["comparison"] = scorer.compare_with(baseline_scorer)
            reports.append(report)
        return reports[0] | ({"others": reports[1:]} if reports[1:] else {})

    def compare_texts(
        self, texts: Sequence[str], baseline_texts: Sequence[str]
    ) -> dict[str, PairedTest]:
        """Run paired bootstrap tests of BLEU and of the fraction of omitted triples."""
        texts, baseline_texts = map(self._select_scorable_texts, (texts, baseline_texts))
        scorer = CorpusScorer(texts, self._references, self.protocol, ["bleu"])
        baseline_scorer = CorpusScorer(baseline_texts, self._references, self.protocol, ["bleu"])
        return scorer.compare_with(baseline_scorer) | compare_omissions(
            texts, baseline_texts, self._scorable_examples, self.fact_checker
        )

    def _add_verification(
        self, report: Report, texts: list[str], verifier: Verifier | None
    ) -> None:
        """Like a Java metric, a checker that cannot be loaded does not stop the other scores."""
        try:
            results = (verifier or Verifier()).verify(self._scorable_examples, texts, self.observer)
        except (GrasameError, ImportError, OSError) as error:
            report["unavailable"] = {
                **report["unavailable"],
                "verification": summarize_error(error),
            }
        else:
            report["verification"] = summarize_verifications(results, texts)

    def _select_scorable_texts(self, texts: Sequence[str]) -> list[str]:
        return [
            text for text, example in zip(texts, self.examples, strict=True) if example.references
        ]

    @cached_property
    def _train_split_categories(self) -> list[str]:
        has_categories = any(example.category for example in self.examples)
        if not has_categories or "train" not in self.corpus.splits:
            return []
        return sorted(
            {example.category for example in self.corpus.stream("train") if example.category}
        )

    def _build_output_path(
        self,
        run: GraphToTextRun,
        overrides: Mapping[str, object],
        output_directory: str | Path | None,
    ) -> Path:
        name_parts = [self.corpus.name, self.split != UNSPLIT_NAME and self.split, self.max_graphs]
        name_parts += [f"{key}={value}" for key, value in sorted(overrides.items())]
        run_directory = Path(run.name).expanduser()
        if output_directory or not run.is_writable():
            is_short = len(run.name) <= _MAX_RUN_NAME_LENGTH
            name_parts.insert(0, run.name if is_short else run_directory.name)
            directory = Path(output_directory or "outputs")
        else:
            directory = run_directory / "outputs"
        name = "-".join(str(part) for part in name_parts if part)
        stem = re.sub(r"[^\w.=]+", "-", name).strip("-.")
        records = [example.to_record() for example in self.examples]
        if _has_other_records(directory / f"{stem}.texts.jsonl", records):
            stem += f"-{compute_fingerprint(records)[:8]}"
        return directory / f"{stem}.texts.txt"


def _has_other_records(path: Path, records: list[ExampleRecord]) -> bool:
    """Return whether `path` holds the texts of another dataset that has the same name."""
    if not path.is_file():
        return False
    stored_records = [json.loads(line) for line in path.read_bytes().splitlines()]
    return [{**record, "text": ""} for record in stored_records] != [
        {**record, "text": ""} for record in records
    ]


def evaluate(
    data: DataSource,
    split: str | None = None,
    run: str | Path | None = None,
    hypotheses: HypothesisSource | None = None,
    protocol: str = DEFAULT_PROTOCOL,
    metrics: Sequence[str] | None = None,
    settings: Mapping[str, object] | None = None,
) -> Report:
    """Score a trained run, or existing texts, against the references of a dataset.

    Args:
        data: Any source that `open_corpus` accepts.
        split: The split to score. The default is the test split, or all of an unsplit dataset.
        run: A run directory or Hub id. The default is the built-in model.
        hypotheses: A file or sequence with one text per graph, to score instead of a run.
        protocol: The name of the scoring protocol.
        metrics: The metrics to compute. The default is all of the protocol's, and the fact
            checker's verdicts.
        settings: Generation settings for `run`, such as `{"verify": False}`.

    Returns:
        The report: scores by metric name, with intervals, breakdowns and a signature.

    Raises:
        GrasameError: An argument is invalid, or both `run` and `hypotheses` were passed.
    """
    if run is not None and hypotheses is not None:
        raise GrasameError("Pass either `run` or `hypotheses`, not both.")
    evaluator = Evaluator(open_corpus(data), split, protocol, metrics, verify=metrics is None)
    if hypotheses is None:
        opened_run = GraphToTextRun.open(run or BUILT_IN_NAME)
        system = evaluator.generate_hypotheses(opened_run, settings or {})
    else:
        system = evaluator.load_hypotheses(hypotheses)
    return evaluator.build_report([system])

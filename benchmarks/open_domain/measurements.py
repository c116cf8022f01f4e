"""The parts of the open-domain benchmark. Each returns figures by their label."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched, pairwise
from pathlib import Path
from statistics import fmean
from typing import Any

from scipy.stats import spearmanr

from grasame_dgl.data.corpus import subsample_examples
from grasame_dgl.data.example import Example
from grasame_dgl.data.normalization import normalize_triple
from grasame_dgl.data.readers.objects import convert_to_example
from grasame_dgl.data.sources import open_corpus
from grasame_dgl.fact_checking.lexical import LexicalFactChecker
from grasame_dgl.fact_checking.settings import CheckerSettings
from grasame_dgl.fact_checking.verifier import Verifier
from grasame_dgl.graph_to_text.pipeline import GraphToText
from grasame_dgl.observer import Observer
from grasame_dgl.scoring.scorer import CorpusScorer

GRAPH_DIRECTORY = Path(__file__).with_name("graphs")
_WEBNLG_RUN = "built-in-webnlg"
_VERIFY_BY_LABEL = {"verified": True, "unverified": False}
_RATINGS = ("Correctness", "DataCoverage")
_ENTAILMENT_BATCH_SIZE = 16

type Figures = dict[str, float | None]


@dataclass
class Measurements:
    """Measures one run and the built-in checker.

    Attributes:
        run: The graph-to-text run.
        split: "dev" or "test".
        data_directory: Holds `rel2text/`, `webnlg/` and `webnlg2020-judgements/`.
        max_graphs: The size of a fixed sample of each dataset, or None for all graphs.
        observer: Receives progress updates.
    """

    run: str
    split: str
    data_directory: Path
    max_graphs: int | None
    observer: Observer

    def measure_generation(self) -> Figures:
        """Generate for the model-written graphs with and without verification."""
        examples = list(map(convert_to_example, self._read_graph_records()))
        plain, verified = GraphToText.load(self.run, verify=False), GraphToText.load(self.run)
        verified.generate(examples[:2])  # Loads the checker.
        times = [time.process_time()]
        plain_texts = plain.generate(examples)
        times.append(time.process_time())
        assert verified.verifier
        results = verified.verifier.verify(examples, plain_texts)
        times.append(time.process_time())
        descriptions = verified.describe(examples, self.observer)
        times.append(time.process_time())
        plain_time, checker_time, verified_time = (end - start for start, end in pairwise(times))
        methods = [{outcome.method for outcome in d.verdicts} for d in descriptions]
        return {
            "Graphs": len(examples),
            "Unverified texts that the checker rejects, %": _percent(
                [not result.is_passed for result in results]
            ),
            "Verified texts that are split, %": _percent([m != {"model"} for m in methods]),
            "Verified texts with a template, %": _percent(["template" in m for m in methods]),
            "Checking time / generation time": checker_time / plain_time,
            "Verified generation time / generation time": verified_time / plain_time,
        }

    def measure_checker(self) -> Figures:
        """Compare the checker with the model-labelled verdicts on the WebNLG model's texts."""
        records = self._read_graph_records()
        labeled = [record["outputs"][_WEBNLG_RUN] for record in records]
        results = self._verifier.verify(records, [output["text"] for output in labeled])
        rejections: dict[bool, list[bool]] = {True: [], False: []}
        for output, result in zip(labeled, results, strict=True):
            rejections[output["wrong"]].append(not result.is_passed)
        return {
            "Wrong texts": len(rejections[True]),
            "Wrong texts that it rejects, %": _percent(rejections[True]),
            "Right texts that it rejects, %": _percent(rejections[False]),
        }

    def measure_rel2text(self) -> Figures:
        """Score the run on Rel2Text, whose dev and test relations the built-in model never saw."""
        examples = self._read_examples("rel2text")
        return {
            f"BLEU, {label}": self._compute_bleu(self.run, verify, examples, "webnlg2020")
            for label, verify in _VERIFY_BY_LABEL.items()
        }

    def measure_webnlg(self) -> Figures:
        """Score the run and the WebNLG model on WebNLG v2.1, with the `jointgt` protocol."""
        examples = self._read_examples("webnlg/release_v2.1")
        return {"Graphs": len(examples)} | {
            f"BLEU of {run}, {label}": self._compute_bleu(run, verify, examples, "jointgt")
            for run in (self.run, _WEBNLG_RUN)
            for label, verify in _VERIFY_BY_LABEL.items()
        }

    def measure_judgements(self) -> Figures:
        """Correlate three checkers with the WebNLG+ 2020 challenge's human ratings."""
        records = self._read_records(self.data_directory / "webnlg2020-judgements/test.jsonl")
        examples = list(map(convert_to_example, records))
        texts = [record["text"] for record in records]
        matches = LexicalFactChecker().check_triples([e.triples for e in examples], texts)
        scores = {
            "our checker": [r.score for r in self._verifier.verify(examples, texts, self.observer)],
            "untrained entailment": _score_by_entailment(examples, texts),
            "word matcher": [
                1 - len(match.missing_triples) / len(example.triples)
                for match, example in zip(matches, examples, strict=True)
            ],
        }
        return {
            f"Spearman with {rating}, {name}": float(
                spearmanr(values, [record[rating] for record in records]).statistic
            )
            for rating in _RATINGS
            for name, values in scores.items()
        }

    @cached_property
    def _verifier(self) -> Verifier:
        return Verifier()

    def _read_graph_records(self) -> list[dict[str, Any]]:
        return self._read_records(GRAPH_DIRECTORY / f"{self.split}.jsonl")

    def _read_records(self, path: Path) -> list[dict[str, Any]]:
        records = list(map(json.loads, path.read_bytes().splitlines()))
        return subsample_examples(records, self.max_graphs)

    def _read_examples(self, name: str) -> list[Example]:
        examples = open_corpus(self.data_directory / name).read(self.split)
        return subsample_examples(examples, self.max_graphs)

    def _compute_bleu(
        self, run: str, verify: bool, examples: list[Example], protocol: str
    ) -> float | None:
        descriptions = GraphToText.load(run, verify=verify).describe(examples, self.observer)
        texts, references = [d.text for d in descriptions], [e.references for e in examples]
        return CorpusScorer(texts, references, protocol, ["bleu"]).compute_scores()["bleu"]


PARTS: dict[str, Callable[[Measurements], Figures]] = {
    "generation": Measurements.measure_generation,
    "checker": Measurements.measure_checker,
    "rel2text": Measurements.measure_rel2text,
    "webnlg": Measurements.measure_webnlg,
    "judgements": Measurements.measure_judgements,
}


def _percent(flags: Sequence[bool]) -> float | None:
    return 100 * fmean(flags) if flags else None


def _score_by_entailment(examples: Sequence[Example], texts: Sequence[str]) -> list[float]:
    """Return the mean probability that a text entails a plain sentence for each of its triples."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    from grasame_dgl.runtime.hardware import Hardware
    from grasame_dgl.runtime.pretrained import load_pretrained

    settings = CheckerSettings.model_validate({})
    device = Hardware.for_inference(settings).device
    tokenizer = load_pretrained(AutoTokenizer, settings.model)
    model = load_pretrained(AutoModelForSequenceClassification, settings.model).to(device)
    pairs_by_text = [
        [(text, "The {1} of {0} is {2}.".format(*normalize_triple(t))) for t in example.triples]
        for example, text in zip(examples, texts, strict=True)
    ]
    distinct_pairs = {pair for pairs in pairs_by_text for pair in pairs}
    ordered_pairs = sorted(distinct_pairs, key=lambda pair: (sum(map(len, pair)), pair))
    probabilities: dict[tuple[str, str], float] = {}
    for batch in batched(ordered_pairs, _ENTAILMENT_BATCH_SIZE):
        with torch.inference_mode():
            inputs = tokenizer(list(batch), padding=True, return_tensors="pt").to(device)
            entailment = model(**inputs).logits.softmax(-1)[:, model.config.label2id["entailment"]]
        probabilities.update(zip(batch, entailment.tolist(), strict=True))
    return [fmean(probabilities[pair] for pair in pairs) for pairs in pairs_by_text]

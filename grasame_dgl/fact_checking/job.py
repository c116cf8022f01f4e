"""Train the learned checker on perturbations of faithful graph-text pairs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from grasame_dgl.data.corpus import read_train_and_dev, select_scorable_examples
from grasame_dgl.data.example import Example
from grasame_dgl.data.sources import DataSource, open_corpus
from grasame_dgl.data.surface_forms import spell_triples
from grasame_dgl.fact_checking.entailment import EncodedText, EntailmentModel
from grasame_dgl.fact_checking.negatives import NegativeSampler
from grasame_dgl.fact_checking.settings import CheckerManifest, CheckerRun, CheckerSettings
from grasame_dgl.fact_checking.verdicts import MODEL_VERDICTS
from grasame_dgl.observer import NULL_OBSERVER, Observer
from grasame_dgl.runtime.hardware import Hardware
from grasame_dgl.storage.manifest import compute_fingerprint
from grasame_dgl.training.context import RunContext
from grasame_dgl.training.job import PreparedTask, TrainingInputs, run_training_job
from grasame_dgl.training.run_writer import collect_provenance
from grasame_dgl.training.settings import merge_settings, resolve_resume_settings
from grasame_dgl.training.task import ParameterGroup, ValidationResult

_IGNORED_LABEL = -100
_DEV_STEP_COUNT = 8
_CPU_MICRO_BATCH_SIZE = 8

type _Splits = tuple[list[Example], list[Example]]


def train_checker(
    data: DataSource,
    out: str | Path,
    settings: Mapping[str, object] | None = None,
    observer: Observer = NULL_OBSERVER,
) -> Path:
    """Train a checker, or resume the one in `out`.

    Args:
        data: Graphs whose references state exactly their triples.
        out: The run directory.
        settings: Overrides of `CheckerSettings`.
        observer: Receives progress updates.

    Returns:
        The run directory, which `Verifier` accepts.
    """
    return run_training_job(_CheckerJob(settings or {}), data, out, True, observer)


class _MicroBatch(NamedTuple):
    texts: list[EncodedText]
    verdict_labels: Tensor
    """Shape (text_count, max_triple_count)."""
    addition_labels: Tensor
    """Shape (text_count,)."""


class CheckerTask:
    """A `TrainingTask` whose step is the seed from which its examples are sampled."""

    score_name, unit = "dev_accuracy", "text"

    def __init__(self, model: EntailmentModel, splits: _Splits, settings: CheckerSettings) -> None:
        self.model, self.steps_per_epoch, self._settings = model, settings.steps, settings
        self._rng = Random()
        self._train_sampler, self._dev_sampler = (NegativeSampler(s, self._rng) for s in splits)

    def get_parameter_groups(self) -> list[ParameterGroup]:
        return [ParameterGroup(list(self.model.parameters()), self._settings.lr)]

    def build_steps(self, epoch: int, rng: np.random.Generator) -> list[int]:
        return rng.integers(2**63, size=self.steps_per_epoch).tolist()

    def count_units(self, step: int) -> int:
        return self._settings.batch_size

    def prepare_batch(self, step: int) -> list[_MicroBatch]:
        return self._sample_micro_batches(self._train_sampler, step)

    def backpropagate(self, batch: list[_MicroBatch]) -> Iterator[Tensor]:
        device = self.model.hardware.device
        for texts, verdict_labels, addition_labels in batch:
            verdict_logits, addition_logits = self.model(texts)
            loss = (
                cross_entropy(verdict_logits.mT, verdict_labels.to(device), reduction="sum")
                + binary_cross_entropy_with_logits(
                    addition_logits, addition_labels.to(device), reduction="sum"
                )
            ) / self._settings.batch_size
            loss.backward()
            yield loss.detach()

    @torch.inference_mode()
    def validate(self) -> ValidationResult:
        """Score the percentage of texts that are correctly passed or rejected."""
        self.model.eval()
        is_correct = []
        for seed in range(_DEV_STEP_COUNT):
            for texts, labels, additions in self._sample_micro_batches(self._dev_sampler, seed):
                verdict_logits, addition_logits = (logits.cpu() for logits in self.model(texts))
                has_error = ((verdict_logits.argmax(-1) > 0) & (labels != _IGNORED_LABEL)).any(1)
                expected = (labels > 0).any(1) | additions.bool()
                is_correct.append((has_error | (addition_logits > 0)) == expected)
        return ValidationResult(100 * float(torch.cat(is_correct).float().mean()))

    def _sample_micro_batches(self, sampler: NegativeSampler, seed: int) -> list[_MicroBatch]:
        self._rng.seed(seed)
        batch_size = self._settings.batch_size
        samples = sorted(
            (sampler.sample_labeled_text() for _ in range(batch_size)), key=lambda s: len(str(s))
        )
        is_cpu = self.model.hardware.device.type == "cpu"
        micro_batches = []
        for chunk in batched(samples, _CPU_MICRO_BATCH_SIZE if is_cpu else batch_size):
            labels = np.full((len(chunk), max(len(s.triples) for s in chunk)), _IGNORED_LABEL)
            for row, sample in zip(labels, chunk, strict=True):
                row[: len(sample.verdicts)] = list(map(MODEL_VERDICTS.index, sample.verdicts))
            texts = self.model.encode_texts([(spell_triples(s.triples), s.text) for s in chunk])
            additions = torch.tensor([float(sample.has_addition) for sample in chunk])
            micro_batches.append(_MicroBatch(texts, torch.from_numpy(labels), additions))
        return micro_batches


@dataclass(frozen=True)
class _CheckerJob:
    overrides: Mapping[str, object]

    run_type = CheckerRun
    out_of_memory_remedy = "Set a lower batch_size."

    def resolve_settings(self, context: RunContext[CheckerRun]) -> CheckerSettings:
        settings = merge_settings(CheckerSettings, None, self.overrides, context.resumed_run)
        return resolve_resume_settings(settings, context.resumed_run)

    def load_inputs(
        self, source: DataSource, settings: CheckerSettings, context: RunContext[CheckerRun]
    ) -> TrainingInputs[CheckerSettings, _Splits]:
        corpus = open_corpus(source)
        train_examples, dev_examples = read_train_and_dev(corpus, settings.seed)
        splits = select_scorable_examples(train_examples, corpus.name), dev_examples
        fingerprint = compute_fingerprint(*([(e.triples, e.references) for e in s] for s in splits))
        return TrainingInputs(settings, splits, corpus.name, corpus.source, fingerprint)

    def build_task(
        self,
        inputs: TrainingInputs[CheckerSettings, _Splits],
        hardware: Hardware,
        context: RunContext[CheckerRun],
    ) -> PreparedTask:
        settings = inputs.settings.model_copy(update={"precision": hardware.precision})
        model = EntailmentModel(settings, hardware)
        manifest = CheckerManifest(
            kind=CheckerRun.kind,
            datasets=[inputs.dataset_name],
            data_fingerprint=inputs.data_fingerprint,
            base_model=settings.model,
            base_fingerprint=model.base_fingerprint,
            **collect_provenance(model, hardware),
        )
        return PreparedTask(
            CheckerTask(model, inputs.data, settings),
            settings,
            manifest,
            lambda progress: (
                f"# Fact checker\n\nLoRA on {settings.model}, trained on perturbations of "
                f"{inputs.dataset_name}. Dev accuracy: {progress.best_score:.1f}%.\n"
            ),
        )

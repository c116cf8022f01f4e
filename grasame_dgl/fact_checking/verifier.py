"""Verify texts against graphs, with the exact checks and the learned checker together."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from grasame_dgl.data.example import Triple
from grasame_dgl.data.readers.objects import convert_to_examples
from grasame_dgl.data.surface_forms import spell_triples
from grasame_dgl.errors import GrasameError
from grasame_dgl.fact_checking.exact import ExactResult, run_exact_checks
from grasame_dgl.fact_checking.passages import split_passages
from grasame_dgl.fact_checking.relation_phrases import (
    PhraseSource,
    RelationPhrases,
    build_template_sentence,
)
from grasame_dgl.fact_checking.settings import CheckerRun
from grasame_dgl.fact_checking.verdicts import MODEL_VERDICTS, TripleVerdict, Verification
from grasame_dgl.observer import NULL_OBSERVER, Observer
from grasame_dgl.runtime.settings import HardwareSettings

if TYPE_CHECKING:
    from grasame_dgl.fact_checking.entailment import EntailmentModel

BUILT_IN_CHECKER_DIRECTORY = Path(__file__).with_name("checker_model")
MAX_TEXT_CHARACTERS = 5_000_000

_SEGMENT_BOUNDARY_PATTERN = re.compile(r"(?<=[.!?]) ")
_CPU_BATCH_SIZE = 8
_GPU_BATCH_SIZE = 256


class _Prediction(NamedTuple):
    verdict_probabilities: list[list[float]]
    """Shape (triple_count, verdict_count)."""
    addition_probability: float


class Verifier:
    """Says whether a text states each triple of a graph, and whether it adds anything.

    Args:
        phrases: A file or a mapping with a sentence pattern for each of some relations.
            A sentence that one of them produces states its triple.
        hardware: The device and the precision of the learned checker.
        run: The directory of a trained checker.
    """

    def __init__(
        self,
        phrases: PhraseSource = None,
        hardware: HardwareSettings | None = None,
        run: str | Path = BUILT_IN_CHECKER_DIRECTORY,
    ) -> None:
        self.phrases = RelationPhrases.from_source(phrases)
        self._hardware_settings = hardware or HardwareSettings()
        self._run = CheckerRun.open(run)

    def verify(
        self, graphs: Sequence[object], texts: Sequence[str], observer: Observer = NULL_OBSERVER
    ) -> list[Verification]:
        """Verify each text against the graph at the same index.

        Args:
            graphs: Lists of triples, or any other objects that `GraphToText.generate` accepts.
            texts: The texts, from any system.
            observer: Receives progress updates.

        Returns:
            One verification for each text.

        Raises:
            GrasameError: The counts differ, or a text is not a string or exceeds
                `MAX_TEXT_CHARACTERS`.
        """
        triple_lists = [example.triples for example in convert_to_examples(graphs)]
        if isinstance(texts, str) or len(texts) != len(triple_lists):
            raise GrasameError(
                f"Expected a list of {len(triple_lists):,} texts, one for each graph."
            )
        for number, text in enumerate(texts, 1):
            if not isinstance(text, str):
                raise GrasameError(f"Text {number} must be a string, not {text!r:.60}.")
            if len(text) > MAX_TEXT_CHARACTERS:
                raise GrasameError(
                    f"Text {number} exceeds the limit of {MAX_TEXT_CHARACTERS:,} characters."
                )
        remainders = list(map(self._remove_constructed_sentences, triple_lists, texts))
        exact_results = [run_exact_checks(triples, text) for triples, text in remainders]
        verifications = self.apply_checker(remainders, exact_results, observer)
        return list(map(_restore_triples, triple_lists, verifications))

    def apply_checker(
        self,
        pairs: Sequence[tuple[Sequence[Triple], str]],
        exact_results: Sequence[ExactResult],
        observer: Observer = NULL_OBSERVER,
    ) -> list[Verification]:
        """Run the learned checker on graphs and texts, and merge its verdicts with exact ones."""
        spelled = [spell_triples(triples) for triples, _ in pairs]
        passages = [
            split_passages(triples, text) if triples or text else []
            for triples, (_, text) in zip(spelled, pairs, strict=True)
        ]
        inputs = [
            ([triples[index] for index in passage.triple_indices], passage.text)
            for triples, graph_passages in zip(spelled, passages, strict=True)
            for passage in graph_passages
        ]
        predictions = self._predict_passages(inputs, observer)
        threshold = self._run.settings.threshold
        verifications = []
        for (triples, _), exact, graph_passages in zip(pairs, exact_results, passages, strict=True):
            verdicts: dict[int, TripleVerdict] = {}
            has_addition = bool(exact.unsupported_words)
            for passage, prediction in zip(graph_passages, predictions, strict=False):
                has_addition |= passage.is_complete and prediction.addition_probability > threshold
                rows = prediction.verdict_probabilities
                for index, (stated, *errors) in zip(passage.triple_indices, rows, strict=False):
                    verdict = exact.verdicts[index]
                    if verdict == "stated" and 1 - stated > threshold:
                        verdict = MODEL_VERDICTS[1 + errors.index(max(errors))]
                    verdicts[index] = TripleVerdict(triples[index], verdict, stated)
            ordered = [verdicts[index] for index in range(len(triples))]
            verifications.append(Verification(ordered, exact.unsupported_words, has_addition))
        return verifications

    def _remove_constructed_sentences(
        self, triples: Sequence[Triple], text: str
    ) -> tuple[list[Triple], str]:
        """Return the triples and the text that remain without phrase and template sentences."""
        distinct = list(dict.fromkeys(triples))
        triples_by_sentence = defaultdict(list)
        lengths_by_first_segment = defaultdict(set)
        for triple, spelled in zip(distinct, spell_triples(distinct), strict=True):
            sentence = _split_segments(
                self.phrases.build_sentence(spelled) or build_template_sentence(spelled)
            )
            triples_by_sentence[sentence].append(triple)
            lengths_by_first_segment[sentence[0]].add(len(sentence))
        segments, start = _split_segments(text), 0
        stated, remaining_segments = set(), []
        while start < len(segments):
            for length in sorted(lengths_by_first_segment[segments[start]], reverse=True):
                if matches := triples_by_sentence.get(segments[start : start + length]):
                    stated.add(matches.pop())
                    start += length
                    break
            else:
                remaining_segments.append(segments[start])
                start += 1
        return [triple for triple in distinct if triple not in stated], " ".join(remaining_segments)

    def _predict_passages(
        self, passages: Sequence[tuple[Sequence[Triple], str]], observer: Observer
    ) -> Iterator[_Prediction]:
        if not passages:
            return iter(())
        import torch

        encoded = self._model.encode_texts(passages)
        order = sorted(range(len(encoded)), key=lambda index: len(encoded[index].token_ids))
        is_cpu = self._model.hardware.device.type == "cpu"
        predictions: dict[int, _Prediction] = {}
        observer.begin("Verifying", len(passages), "passage")
        for indices in batched(order, _CPU_BATCH_SIZE if is_cpu else _GPU_BATCH_SIZE):
            with torch.inference_mode():
                verdict_logits, addition_logits = self._model([encoded[i] for i in indices])
            rows = verdict_logits.softmax(-1).tolist(), addition_logits.sigmoid().tolist()
            predictions.update(zip(indices, map(_Prediction, *rows), strict=True))
            observer.advance(len(indices))
        observer.end()
        return (predictions[index] for index in range(len(encoded)))

    @cached_property
    def _model(self) -> "EntailmentModel":
        from grasame_dgl.fact_checking.entailment import EntailmentModel
        from grasame_dgl.runtime.hardware import Hardware
        from grasame_dgl.storage.weights import load_run_weights

        model = EntailmentModel(self._run.settings, Hardware.for_inference(self._hardware_settings))
        load_run_weights(model, self._run)
        model.merge_lora()
        return model.eval()


def _split_segments(text: str) -> tuple[str, ...]:
    """Split `text` after every sentence terminator, including the period of an abbreviation."""
    return tuple(_SEGMENT_BOUNDARY_PATTERN.split(" ".join(text.split())))


def _restore_triples(triples: Sequence[Triple], verification: Verification) -> Verification:
    """Add the verdicts of the triples that a phrase or a template states, and of duplicates."""
    verdicts = {verdict.triple: verdict for verdict in verification.verdicts}
    return Verification(
        [verdicts.get(triple, TripleVerdict(triple, "stated", 1.0)) for triple in triples],
        verification.unsupported_words,
        verification.has_addition,
    )

"""Inference with a trained graph-to-text run."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Self

from grasame_dgl.data.corpus import Corpus
from grasame_dgl.data.example import Example
from grasame_dgl.data.readers.objects import convert_to_examples
from grasame_dgl.data.sources import DataSource, open_corpus
from grasame_dgl.fact_checking.verifier import Verifier
from grasame_dgl.generation.description import Description
from grasame_dgl.generation.generator import InputLimits, TextGenerator
from grasame_dgl.generation.verified import VerifiedGenerator
from grasame_dgl.graph.vocabulary import Vocabulary
from grasame_dgl.graph_to_text.run import GraphToTextRun
from grasame_dgl.model.grasame import Grasame
from grasame_dgl.model.t5.decoder import InferenceDecoder
from grasame_dgl.model.t5.inference import optimize_encoder_for_inference
from grasame_dgl.observer import NULL_OBSERVER, Observer, logger
from grasame_dgl.runtime.hardware import Hardware, configure_allocator, translate_memory_errors
from grasame_dgl.runtime.matmul import prepack_fp16_weight, prepack_weight
from grasame_dgl.storage.weights import load_run_weights
from grasame_dgl.utils.hub import BUILT_IN_NAME
from grasame_dgl.utils.streaming import batch_with_timeout

_STREAM_BUFFER_BATCHES = 4
"""`stream` buffers up to this many batches, within which graphs are sorted by length."""


class GraphToText:
    """Generates English text from graphs.

    For example: `GraphToText.load().generate([[("Madrid", "country", "Spain")]])`.
    """

    def __init__(
        self, run: GraphToTextRun, generator: TextGenerator, verifier: Verifier | None
    ) -> None:
        self.run, self.generator, self.verifier = run, generator, verifier
        self._describer = VerifiedGenerator(generator, verifier) if verifier else generator

    @classmethod
    def load(cls, run: str | Path | GraphToTextRun = BUILT_IN_NAME, **settings: object) -> Self:
        """Load a trained model and optimize it for inference.

        Args:
            run: A run directory or a Hugging Face Hub id. The default is the built-in model.
            **settings: Generation settings, such as `beams`, `verify`, `phrases` or `device`.

        Returns:
            The loaded model.

        Raises:
            GrasameError: The run is missing or corrupt, a setting is invalid, or memory ran out.
        """
        run = run if isinstance(run, GraphToTextRun) else GraphToTextRun.open(run)
        generation_settings = run.resolve_generation_settings(settings)
        verifier = None
        if generation_settings.verify:
            verifier = Verifier(generation_settings.phrases, generation_settings)
        configure_allocator()
        hardware = Hardware.for_inference(generation_settings)
        with translate_memory_errors("Use a machine with more memory, or precision=bf16."):
            model = load_model(run, hardware)
            is_fast = generation_settings.fast
            prepack = partial(
                prepack_fp16_weight if is_fast else prepack_weight, dtype=hardware.dtype
            )
            optimize_encoder_for_inference(model, prepack)
            shortlist_ids = run.read_target_tokens() if is_fast else None
            generator = TextGenerator(
                model,
                generation_settings,
                InputLimits(run.manifest.max_triples, run.manifest.max_source_tokens),
                generation_settings.batch_size,
                InferenceDecoder(model, prepack, shortlist_ids),
            )
        return cls(run, generator, verifier)

    def generate(self, graphs: DataSource) -> list[str]:
        """Generate a text for each graph.

        Args:
            graphs: An iterable of graphs, or any source that `open_corpus` accepts.

        Returns:
            The texts, in input order. With `verify=False`, a text that reaches
            `max_target_tokens` ends in "[…]".

        Raises:
            GrasameError: A graph is invalid, or memory ran out.
        """
        return [description.text for description in self.describe(graphs)]

    def describe(self, graphs: DataSource, observer: Observer = NULL_OBSERVER) -> list[Description]:
        """Generate a text for each graph, with the verdict on each triple.

        Args:
            graphs: An iterable of graphs, or any source that `open_corpus` accepts.
            observer: Receives progress updates.

        Returns:
            For each graph, in input order, an object with `text`, `verdicts`, `missing` and
            `truncated`.

        Raises:
            GrasameError: A graph is invalid, or memory ran out.
        """
        # `with_format` identifies a `datasets.Dataset` without importing that optional package.
        if isinstance(graphs, str | Path | Corpus) or hasattr(graphs, "with_format"):
            return self._describe_examples(open_corpus(graphs).read(), observer)
        return self._describe_examples(list(convert_to_examples(graphs)), observer)

    def stream(self, graphs: Iterable[object]) -> Iterator[tuple[Example, Description]]:
        """Describe graphs lazily, in constant memory.

        Args:
            graphs: An iterable of graphs. If it blocks, the graphs received so far are processed.

        Yields:
            Each graph as an `Example`, with its description, in input order.

        Raises:
            GrasameError: A graph is invalid, or memory ran out.
        """
        buffer_size = _STREAM_BUFFER_BATCHES * self.generator.batch_size
        for examples in batch_with_timeout(convert_to_examples(graphs), buffer_size):
            yield from zip(examples, self._describe_examples(examples, NULL_OBSERVER), strict=True)

    def _describe_examples(self, examples: list[Example], observer: Observer) -> list[Description]:
        graphs = [example.triples for example in examples]
        with translate_memory_errors("Set a lower batch_size."):
            descriptions = self._describer.describe_graphs(graphs, observer)
        if truncated_count := sum(description.truncated for description in descriptions):
            logger.warning(
                "Texts truncated at max_target_tokens=%d and marked with […]: %d.",
                self.generator.settings.max_target_tokens,
                truncated_count,
            )
        return descriptions


def load_model(run: GraphToTextRun, hardware: Hardware) -> Grasame:
    """Build the model of `run` with its trained weights, without inference optimizations.

    Raises:
        GrasameError: The base model differs, or the weights are missing or corrupt.
    """
    model = Grasame(
        run.settings, Vocabulary.load(run.settings.model, run.settings.linearization), hardware
    )
    load_run_weights(model, run)
    return model

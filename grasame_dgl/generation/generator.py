"""Generation of texts from triples: partitioning, beam search and hypothesis selection."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from grasame_dgl.data.example import Triple
from grasame_dgl.fact_checking.base import FactChecker
from grasame_dgl.fact_checking.lexical import LexicalFactChecker
from grasame_dgl.generation.beam_search import Hypothesis, run_beam_search
from grasame_dgl.graph.partition import Subgraph, partition_graph
from grasame_dgl.graph.token_graph import LinearizedGraph
from grasame_dgl.model.grasame import Grasame
from grasame_dgl.model.settings import DecodingSettings
from grasame_dgl.model.t5.decoder import InferenceDecoder
from grasame_dgl.observer import NULL_OBSERVER, Observer

_MAX_SUBGRAPH_TRIPLES = 5
_CPU_BATCH_SIZE, _GPU_BATCH_SIZE = 64, 256


@dataclass(frozen=True)
class Description:
    """The generated text of a graph.

    Attributes:
        text: The text. "[…]" follows each part that reached the length limit.
        missing: The triples that the fact checker did not find in the text.
        truncated: Whether the text, or a part of it, reached the length limit.
    """

    text: str
    missing: list[Triple]
    truncated: bool


class InputLimits(NamedTuple):
    """The largest triple count and token count among the training graphs."""

    max_triples: int
    max_tokens: int


class TextGenerator:
    """Generates a `Description` for each graph.

    Args:
        model: The model, which is switched to evaluation mode.
        settings: The decoding settings.
        limits: Graphs above these limits are partitioned, and their texts concatenated.
        batch_size: The number of graphs decoded together. The default depends on the device.
        decoder: The decoder weights. The default is a snapshot of `model`.
        fact_checker: Compares each text with its graph. The default is `LexicalFactChecker`.
    """

    def __init__(
        self,
        model: Grasame,
        settings: DecodingSettings,
        limits: InputLimits,
        batch_size: int | None = None,
        decoder: InferenceDecoder | None = None,
        fact_checker: FactChecker | None = None,
    ) -> None:
        self.model, self.settings, self.limits = model.eval(), settings, limits
        is_dense = model.hardware.use_dense_layout
        self.batch_size = batch_size or (_GPU_BATCH_SIZE if is_dense else _CPU_BATCH_SIZE)
        self._decoder = decoder or InferenceDecoder(model)
        self._fact_checker = fact_checker or LexicalFactChecker()

    def describe_graphs(
        self, graphs: Sequence[Sequence[Triple]], observer: Observer = NULL_OBSERVER
    ) -> list[Description]:
        """Return the description of each graph, in input order.

        Args:
            graphs: The triples of each graph. Duplicate triples are ignored.
            observer: Receives progress updates.
        """
        deduplicated = [tuple(dict.fromkeys(triples)) for triples in graphs]
        max_triples = min(_MAX_SUBGRAPH_TRIPLES, self.limits.max_triples)
        partitions = [
            [graph]
            if self.is_within_limits(graph)
            else partition_graph(graph, max_triples, self.is_within_limits)
            for graph in deduplicated
        ]
        return self._describe_partitions(partitions, observer)

    def is_within_limits(self, triples: Subgraph) -> bool:
        """Return whether `triples` can be decoded without partitioning. One triple always can."""
        return len(triples) == 1 or (
            len(triples) <= self.limits.max_triples
            and len(LinearizedGraph(triples, self.model.vocabulary).token_ids)
            <= self.limits.max_tokens
        )

    def _describe_partitions(
        self, partitions: list[list[Subgraph]], observer: Observer
    ) -> list[Description]:
        """Describe each subgraph, retry failed ones in halves, and keep the better description."""
        if not partitions:
            return []
        subgraphs = list({subgraph: None for partition in partitions for subgraph in partition})
        descriptions = dict(
            zip(subgraphs, self._describe_subgraphs(subgraphs, observer), strict=True)
        )

        def needs_retry(subgraph: Subgraph, partition: list[Subgraph]) -> bool:
            # If the graph is already partitioned, another split does not reduce fluency.
            must_be_complete = self.settings.complete or len(partition) > 1
            is_truncated, missing_count = _count_errors(descriptions[subgraph])
            return len(subgraph) > 1 and (is_truncated or (must_be_complete and missing_count > 0))

        failed_subgraphs = {
            subgraph: partition_graph(subgraph, -(-len(subgraph) // 2), self.is_within_limits)
            for partition in partitions
            for subgraph in partition
            if needs_retry(subgraph, partition)
        }
        retry_results = self._describe_partitions(list(failed_subgraphs.values()), NULL_OBSERVER)
        retries = dict(zip(failed_subgraphs, retry_results, strict=True))

        def select_description(subgraph: Subgraph, partition: list[Subgraph]) -> Description:
            alternatives = [retries[subgraph]] if needs_retry(subgraph, partition) else []
            return min([descriptions[subgraph], *alternatives], key=_count_errors)

        return [
            _join_descriptions([select_description(subgraph, partition) for subgraph in partition])
            for partition in partitions
        ]

    def _describe_subgraphs(
        self, subgraphs: list[Subgraph], observer: Observer
    ) -> list[Description]:
        """Decode each subgraph once, in batches of similar length."""
        inputs = [LinearizedGraph(subgraph, self.model.vocabulary) for subgraph in subgraphs]
        order = sorted(range(len(subgraphs)), key=lambda index: -len(inputs[index].token_ids))
        descriptions: dict[int, Description] = {}
        one_way = self.model.settings.edges == "one_way"
        observer.begin("Writing", len(subgraphs), "graph")
        for start in range(0, len(order), self.batch_size):
            batch_indices = order[start : start + self.batch_size]
            results = run_beam_search(
                self.model,
                self._decoder,
                [inputs[index].build_token_graph(one_way) for index in batch_indices],
                self.settings.beams,
                self.settings.max_target_tokens,
            )
            for index, hypotheses in zip(batch_indices, results, strict=True):
                descriptions[index] = self._select_hypothesis(
                    subgraphs[index], inputs[index], hypotheses
                )
            observer.advance(len(batch_indices))
        observer.end()
        return [descriptions[index] for index in range(len(subgraphs))]

    def _select_hypothesis(
        self, subgraph: Subgraph, linearized: LinearizedGraph, hypotheses: list[Hypothesis]
    ) -> Description:
        """Describe `subgraph` with the best hypothesis.

        With `faithful`, hypotheses are ranked by truncation, then by the number of missing
        entities and hallucinated tokens, then by score. Otherwise only the score counts.
        """
        candidates = hypotheses if self.settings.faithful else hypotheses[:1]
        decode, restore_text = self.model.vocabulary.decode, linearized.transliterator.restore_text
        texts = [restore_text(decode(candidate.token_ids)) for candidate in candidates]
        checks = self._fact_checker.check_triples([subgraph] * len(texts), texts)

        def rank_candidate(index: int) -> tuple[bool, int]:
            check = checks[index]
            error_count = len(check.missing_entities) + len(check.hallucinated_tokens)
            return not candidates[index].has_eos, error_count

        best_index = min(range(len(candidates)), key=rank_candidate)
        is_truncated = not candidates[best_index].has_eos
        text = f"{texts[best_index]} […]" if is_truncated else texts[best_index]
        return Description(text, checks[best_index].missing_triples, is_truncated)


def _count_errors(description: Description) -> tuple[bool, int]:
    return description.truncated, len(description.missing)


def _join_descriptions(descriptions: list[Description]) -> Description:
    return Description(
        " ".join(description.text for description in descriptions if description.text),
        [triple for description in descriptions for triple in description.missing],
        any(description.truncated for description in descriptions),
    )

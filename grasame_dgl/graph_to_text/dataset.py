"""Converts examples to token graphs and target trees, and counts those that are skipped."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import batched

from grasame_dgl.data.example import Example
from grasame_dgl.errors import GrasameError
from grasame_dgl.graph.packing import Sample
from grasame_dgl.graph.target_tree import TargetTree
from grasame_dgl.graph.token_graph import LinearizedGraph
from grasame_dgl.graph.vocabulary import Vocabulary
from grasame_dgl.graph_to_text.settings import GraphToTextSettings

TARGET_ROW_LENGTH = 448
"""The token budget for the references of one sample; further references start another sample."""
_TOKENIZATION_CHUNK_SIZE = 2048

type TokenIds = Sequence[int]


class GraphToTextDataset:
    """The tokenized training data.

    Attributes:
        samples: Token graphs, each with some or all of its references.
        examples: The examples that produced at least one sample.
        skipped_counts: The number of skipped graphs or references, by reason. The keys are stored
            in the manifest.
    """

    def __init__(
        self, examples: Sequence[Example], vocabulary: Vocabulary, settings: GraphToTextSettings
    ) -> None:
        """Tokenize `examples`, skipping those that exceed the token limits in `settings`.

        Raises:
            GrasameError: Every example was skipped.
        """
        self.samples: list[Sample] = []
        self.examples: list[Example] = []
        self.skipped_counts: Counter[str] = Counter()
        self._vocabulary, self._settings = vocabulary, settings
        for chunk in batched(examples, _TOKENIZATION_CHUNK_SIZE):
            self._add_examples(chunk)
        if not self.samples:
            raise GrasameError(
                f"No training examples remain after skipping {self.format_skipped_counts()}."
            )

    @property
    def pair_count(self) -> int:
        """The number of graph-text pairs."""
        return count_pairs(self.samples)

    def format_skipped_counts(self) -> str:
        """Return `skipped_counts` as a phrase for messages."""
        return "; ".join(f"{count:,} {reason}" for reason, count in self.skipped_counts.items())

    def _add_examples(self, examples: Sequence[Example]) -> None:
        vocabulary, limit = self._vocabulary, self._settings.max_target_tokens
        sources = [
            (example, source) for example in examples if (source := self._linearize_graph(example))
        ]
        references = [
            source.transliterator.transliterate_reference(reference)
            for example, source in sources
            for reference in example.references
        ]
        encodings = iter(
            vocabulary.tokenizer.encode_batch_fast(references, add_special_tokens=False)
        )
        for example, source in sources:
            targets = [[*next(encodings).ids, vocabulary.eos_id] for _ in example.references]
            valid_targets = [target for target in targets if 1 < len(target) <= limit]
            if skipped_count := len(targets) - len(valid_targets):
                reason = f"references over max_target_tokens={limit} or unwritable"
                self.skipped_counts[reason] += skipped_count
            if valid_targets:
                graph = source.build_token_graph(one_way=self._settings.edges == "one_way")
                self.samples += (
                    Sample(graph, TargetTree.from_references(group))
                    for group in self._group_targets(valid_targets)
                )
                self.examples.append(example)

    def _linearize_graph(self, example: Example) -> LinearizedGraph | None:
        """Return the linearized unique triples, or count the example as skipped."""
        if not example.references:
            self.skipped_counts["graphs without references"] += 1
            return None
        limit = self._settings.max_source_tokens
        triples = tuple(dict.fromkeys(example.triples))
        if len(triples) <= limit:  # Avoids tokenizing a graph that cannot possibly fit.
            source = LinearizedGraph(triples, self._vocabulary)
            if len(source.token_ids) <= limit:
                return source
        self.skipped_counts[f"graphs over max_source_tokens={limit}"] += 1
        return None

    def _group_targets(self, targets: Sequence[TokenIds]) -> Iterator[list[TokenIds]]:
        group: list[TokenIds] = []
        for target in targets:
            is_full = len(group) == self._settings.batch_size
            if group and (is_full or sum(map(len, group)) + len(target) > TARGET_ROW_LENGTH):
                yield group
                group = []
            group.append(target)
        yield group


def count_pairs(samples: Sequence[Sample]) -> int:
    """Return the number of graph-text pairs in `samples`."""
    return sum(sample.targets.reference_count for sample in samples)

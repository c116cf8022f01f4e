"""The settings of the speed benchmark, and the inputs that every implementation receives."""

from bisect import bisect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field

from grasame_dgl.data.example import Example
from grasame_dgl.graph.token_graph import LinearizedGraph
from grasame_dgl.graph.vocabulary import Vocabulary
from grasame_dgl.graph_to_text.settings import GraphToTextSettings
from grasame_dgl.training.settings import TrainerSettings
from grasame_dgl.utils.config import StrictSettings

WorkName = Literal["train", "generate", "single", "start"]
type PassFunction = Callable[[], list[str] | None]
"""Runs one timed pass over a workload, and returns the generated texts, if any."""

_SPLIT_ON_COMMAS = BeforeValidator(
    lambda value: value.split(",") if isinstance(value, str) else value
)


class SpeedSettings(StrictSettings):
    """The benchmark's own settings. Any other key is a training setting, such as `model`."""

    work: Annotated[list[WorkName], _SPLIT_ON_COMMAS] = Field(list(get_args(WorkName)))
    """What to time."""
    preset: str = "default"
    """`frozen` or `paper` compares the paper's model with transformers and PyG."""
    run: str | None = None
    """The run used for generation. By default, a model is first trained for one short epoch."""
    repeats: int = Field(3, ge=1)
    """Timed passes after the warm-up pass."""
    pairs: int | None = Field(None, ge=1)
    """Training pairs per pass. The default is 256 on a CPU and 8,192 on a GPU."""
    graphs: int | None = Field(None, ge=1)
    """Graphs per generation pass. The default is 128 on a CPU and 1,600 on a GPU."""
    batches: Annotated[list[int], _SPLIT_ON_COMMAS] | None = None
    """Candidate batch sizes for the peers, which use the fastest."""


@dataclass(frozen=True, kw_only=True)
class Workload[SettingsT: TrainerSettings]:
    """The picklable input of a timed implementation.

    Attributes:
        settings: The model, training and hardware settings.
        batch_size: The batch size, or 0 for the implementation's default.
        use_tuned_allocator: Whether to call `configure_allocator` first, as grasame-dgl does.
    """

    settings: SettingsT
    batch_size: int = 0
    use_tuned_allocator: bool = False


@dataclass(frozen=True, kw_only=True)
class TextWorkload(Workload[GraphToTextSettings]):
    """A workload for graph-to-text training or generation.

    Attributes:
        examples: The examples of one pass.
        run: The run used for generation.
        export_directory: Contains that run's model in the peers' formats.
        target_lengths: The token count of each grasame-dgl text, for a peer whose texts differ.
        generation_overrides: The settings for `GraphToText.load`.
    """

    examples: Sequence[Example] = ()
    run: str = ""
    export_directory: Path = Path()
    target_lengths: Sequence[int] = ()
    generation_overrides: Mapping[str, object] = field(default_factory=dict)


def sample_training_examples(
    examples: Sequence[Example], vocabulary: Vocabulary, pair_count: int, window_size: int
) -> list[Example]:
    """Select examples from evenly spaced windows of the data, sorted by source length.

    A peer's length-sorted batches then have as little padding as they would on the full dataset.

    Args:
        examples: The training split.
        vocabulary: Used to measure source lengths.
        pair_count: The target number of graph-text pairs.
        window_size: The number of pairs per window, normally the largest batch size.
    """
    sorted_examples = sorted(
        examples, key=lambda example: len(LinearizedGraph(example.triples, vocabulary).token_ids)
    )
    pair_offsets = list(accumulate(len(example.references) for example in sorted_examples))
    window_count = max(1, min(pair_count, pair_offsets[-1]) // window_size)
    selected: dict[int, Example] = {}
    for window_index in range(window_count):
        center = (2 * window_index + 1) * pair_offsets[-1] // (2 * window_count)
        remaining_pairs = window_size
        for index in range(bisect(pair_offsets, center - window_size // 2), len(sorted_examples)):
            reference_count = len(sorted_examples[index].references)
            if index not in selected and 0 < reference_count <= remaining_pairs:
                selected[index] = sorted_examples[index]
                remaining_pairs -= reference_count
    return list(selected.values())

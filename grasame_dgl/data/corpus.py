"""A dataset with named, lazily read splits, and the selection of dev data from it."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

from grasame_dgl.data.example import Example
from grasame_dgl.data.splits import UNSPLIT_NAME, SplitReaders, canonicalize_split_name
from grasame_dgl.errors import GrasameError
from grasame_dgl.observer import logger


class Fingerprinted(Protocol):
    """An item whose duplicates can be identified."""

    def compute_fingerprint(self) -> str:
        """Return a hash that is equal for duplicates."""


@dataclass(frozen=True)
class Corpus[T: Fingerprinted]:
    """A dataset of graphs or documents. A split is read each time that it is requested.

    Attributes:
        name: Display name, which runs and signatures record.
        splits: For each split, a function that reads its items without validating them.
        source: The path or name that reopens the corpus, or "" if there is none.
        is_stream: Whether the input is a pipe, which can be read only once.
        item_name: Plural noun for the items, for error messages.
        validate_item: Called by `stream` with each item and `name`; raises if the item is invalid.
        missing_split_hint: Appended to the error about a missing split.
    """

    name: str
    splits: SplitReaders[T]
    source: str = ""
    is_stream: bool = False
    item_name: str = "graphs"
    validate_item: Callable[[T, str], object] | None = None
    missing_split_hint: str = ""

    def resolve_split(self, split: str | None) -> str:
        """Return the key of `splits` that `split` refers to.

        Args:
            split: A split name or alias. None selects the only split, or else "test".

        Raises:
            GrasameError: The corpus has no such split.
        """
        if len(self.splits) == 1 and (
            split is None or (split == "test" and UNSPLIT_NAME in self.splits)
        ):
            return next(iter(self.splits))
        split = split or "test"
        split = split if split in self.splits else canonicalize_split_name(split)
        if split not in self.splits:
            raise GrasameError(
                f"{self.source or self.name} has no {split} split, only {', '.join(self.splits)}. "
                f"Choose one with --split, or add a {split} file to the directory. "
                f"{self.missing_split_hint}".rstrip()
            )
        return split

    def stream(self, split: str | None = None) -> Iterator[T]:
        """Yield the items of a split lazily. See `read` for the argument and the errors."""
        split = self.resolve_split(split)
        is_empty = True
        for item in self.splits[split]():
            is_empty = False
            if self.validate_item:
                self.validate_item(item, self.name)
            yield item
        if is_empty:
            subject = self.name if split == UNSPLIT_NAME else f"The {split} split of {self.name}"
            raise GrasameError(
                f"{subject} has no {self.item_name}. Check its content and its format."
            )

    def read(self, split: str | None = None) -> list[T]:
        """Read a split.

        Args:
            split: A split name or alias. None selects the only split, or else "test".

        Returns:
            The items, in input order.

        Raises:
            GrasameError: The split is missing, empty or malformed.
        """
        return list(self.stream(split))

    def read_train_split(self) -> list[T]:
        """Read the train split, or all items if the corpus is not divided into splits."""
        return self.read(UNSPLIT_NAME if UNSPLIT_NAME in self.splits else "train")

    def split_holdout(
        self, seed: int, is_eligible: Callable[[T], bool] | None = None, hint: str = ""
    ) -> tuple[list[T], list[T]]:
        """Hold out a tenth of the distinct train items, so that no duplicate is on both sides.

        Args:
            seed: Seed of the sample.
            is_eligible: Selects the items that can be dev data; by default, all. Ineligible
                duplicates of a held-out item are dropped.
            hint: Appended to the error about too few items.

        Returns:
            The train items and the dev items.

        Raises:
            GrasameError: There are fewer than two distinct eligible items.
        """
        entries = [
            (item, item.compute_fingerprint(), is_eligible is None or is_eligible(item))
            for item in self.read_train_split()
        ]
        candidates = sorted({fingerprint for _, fingerprint, eligible in entries if eligible})
        if len(candidates) < 2:
            raise GrasameError(
                f"Training requires two or more distinct {self.item_name}, "
                f"but {self.name} has {len(candidates)}. {hint}".rstrip()
            )
        holdout = select_holdout(candidates, seed)
        return (
            [item for item, fingerprint, _ in entries if fingerprint not in holdout],
            [
                item
                for item, fingerprint, eligible in entries
                if eligible and fingerprint in holdout
            ],
        )


def read_train_and_dev(corpus: Corpus[Example], seed: int) -> tuple[list[Example], list[Example]]:
    """Read the train and dev examples of a graph-to-text corpus.

    Args:
        corpus: The corpus. If it has no dev split, a tenth of its train graphs is held out.
        seed: Seed of the holdout sample.

    Returns:
        The train examples, and the dev examples that have references.

    Raises:
        GrasameError: A split is missing or empty, or too few graphs have references.
    """
    if "dev" in corpus.splits:
        train_examples = corpus.read_train_split()
        dev_name = f"the dev split of {corpus.name}"
        return train_examples, select_scorable_examples(corpus.read("dev"), dev_name)
    return corpus.split_holdout(
        seed,
        lambda example: bool(example.references),
        "Only graphs with reference texts count: add a `text` column, or `references` in "
        "JSON Lines.",
    )


def select_holdout(fingerprints: list[str], seed: int) -> set[str]:
    """Return a seeded sample of a tenth of `fingerprints`, and at least one."""
    return set(random.Random(seed).sample(fingerprints, max(1, round(len(fingerprints) / 10))))


def select_scorable_examples(examples: list[Example], name: str) -> list[Example]:
    """Return the examples that have references, and log a warning if others are dropped.

    Args:
        examples: The examples to filter.
        name: Name of their dataset, for messages.

    Raises:
        GrasameError: No example has a reference.
    """
    scorable_examples = [example for example in examples if example.references]
    if not scorable_examples:
        raise GrasameError(f"No graph in {name} has a reference text to score against.")
    if dropped_count := len(examples) - len(scorable_examples):
        logger.warning("%d graphs in %s have no reference and are not scored.", dropped_count, name)
    return scorable_examples


def subsample_examples[T](examples: list[T], count: int | None) -> list[T]:
    """Return at most `count` of `examples`, in their order; all of them if `count` is None.

    The sample does not depend on a run's seed, so that runs remain comparable.
    """
    if count is None or count >= len(examples):
        return examples
    indices = random.Random(0).sample(range(len(examples)), count)
    return [examples[index] for index in sorted(indices)]

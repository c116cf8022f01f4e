"""The outcome of verifying a text against a graph."""

from dataclasses import dataclass
from statistics import fmean
from typing import Literal, NamedTuple

from grasame_dgl.data.example import Triple

type Verdict = Literal["stated", "missing", "reversed", "negated", "misstated", "wrong_value"]

MODEL_VERDICTS: tuple[Verdict, ...] = ("stated", "missing", "reversed", "negated", "misstated")
"""The classes of the learned checker, in the order of its output layer."""


class TripleVerdict(NamedTuple):
    """Whether a text states one triple.

    Attributes:
        triple: The triple as it was given.
        verdict: "stated", or the kind of error.
        probability: The learned checker's probability that the text states the triple.
    """

    triple: Triple
    verdict: Verdict
    probability: float


@dataclass(frozen=True)
class Verification:
    """Whether a text says what its graph says, and nothing else.

    Attributes:
        verdicts: One for each triple, in graph order.
        unsupported_words: The names, numbers and gendered pronouns that the graph does not have.
        has_addition: Whether the text makes a claim that the graph does not support. A reversed,
            negated or misstated triple is such a claim.
    """

    verdicts: list[TripleVerdict]
    unsupported_words: list[str]
    has_addition: bool

    @property
    def is_passed(self) -> bool:
        """Whether every triple is stated and nothing is added."""
        return not self.has_addition and all(v.verdict == "stated" for v in self.verdicts)

    @property
    def score(self) -> float:
        """From 0 to 1: the average of the share of stated triples and their mean probability."""
        return fmean((v.probability + (v.verdict == "stated")) / 2 for v in self.verdicts)

    def to_record(self) -> dict[str, object]:
        """Return the keys that `verify --json` prints for the text."""
        return {
            "passed": self.is_passed,
            "score": round(self.score, 4),
            "verdicts": [
                {"triple": list(triple), "verdict": verdict, "probability": round(probability, 4)}
                for triple, verdict, probability in self.verdicts
            ],
            "has_addition": self.has_addition,
            "unsupported_words": self.unsupported_words,
        }

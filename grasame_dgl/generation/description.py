"""The result of generation for one graph."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from grasame_dgl.data.example import Triple
from grasame_dgl.fact_checking.verdicts import Verdict

type Method = Literal["model", "split", "phrase", "template"]


class TripleOutcome(NamedTuple):
    """How a verified text states one triple.

    Attributes:
        triple: The triple as it was given.
        verdict: The checker's verdict on the triple's sentence.
        probability: The checker's probability that the sentence states the triple; 1 for a
            sentence that is correct by construction.
        method: "model" if the model described the whole graph, "split" if it described a part,
            "phrase" for a user's phrase, and "template" for the last resort.
    """

    triple: Triple
    verdict: Verdict
    probability: float
    method: Method


@dataclass(frozen=True)
class Description:
    """The generated text of a graph.

    Attributes:
        text: The text. Without verification, "[…]" follows a part that reached the length limit.
        missing: The triples whose head or tail the text lacks. A verified text has none.
        truncated: Whether a part of the text reached the length limit. A verified text never did.
        verdicts: An outcome for each distinct triple, in graph order; empty with `verify=False`.
    """

    text: str
    missing: list[Triple]
    truncated: bool
    verdicts: list[TripleOutcome] = field(default_factory=list)

    def to_record(self) -> dict[str, object]:
        """Return the keys that `generate --json` prints for the text."""
        return {
            "text": self.text,
            "missing": [list(triple) for triple in self.missing],
            "truncated": self.truncated,
            "verdicts": [
                {
                    "triple": list(outcome.triple),
                    "verdict": outcome.verdict,
                    "probability": round(outcome.probability, 4),
                    "method": outcome.method,
                }
                for outcome in self.verdicts
            ],
        }


def join_descriptions(descriptions: list[Description]) -> Description:
    """Concatenate the descriptions of the parts of one graph."""
    return Description(
        " ".join(description.text for description in descriptions if description.text),
        [triple for description in descriptions for triple in description.missing],
        any(description.truncated for description in descriptions),
        [outcome for description in descriptions for outcome in description.verdicts],
    )

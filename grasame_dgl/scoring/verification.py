"""The fact checker's verdicts on a system's texts, as a part of an evaluation report."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import TypedDict, get_args

from grasame_dgl.data.example import Triple
from grasame_dgl.fact_checking.verdicts import Verdict, Verification

_REJECTED_CASE_COUNT = 10


class RejectedText(TypedDict):
    """A text, and a line for each error that the checker found in it."""

    text: str
    errors: list[str]


class VerificationSummary(TypedDict):
    """Error rates as percentages, and the rejected texts with the lowest scores."""

    rates: dict[str, float]
    rejected: list[RejectedText]


def summarize_verifications(
    verifications: Sequence[Verification], texts: Sequence[str]
) -> VerificationSummary:
    """Count the errors in `verifications`, which has one entry for each of `texts`."""
    counts = Counter(verdict.verdict for result in verifications for verdict in result.verdicts)
    error_verdicts = [verdict for verdict in get_args(Verdict.__value__) if verdict != "stated"]
    rejected = [pair for pair in zip(verifications, texts, strict=True) if not pair[0].is_passed]
    rejected.sort(key=lambda pair: pair[0].score)
    return {
        "rates": {
            "texts_rejected": 100 * len(rejected) / len(texts),
            "texts_with_additions": 100 * fmean(result.has_addition for result in verifications),
            **{f"triples_{name}": 100 * counts[name] / counts.total() for name in error_verdicts},
        },
        "rejected": [
            {"text": text, "errors": list_errors(result)}
            for result, text in rejected[:_REJECTED_CASE_COUNT]
        ],
    }


def list_errors(verification: Verification) -> list[str]:
    """Return a line for each triple that is not stated, and one for an addition."""
    errors = [
        _format_error(verdict, triple)
        for triple, verdict, _ in verification.verdicts
        if verdict != "stated"
    ]
    if verification.unsupported_words:
        errors.append(f"not in the graph: {', '.join(verification.unsupported_words)}")
    elif verification.has_addition and not errors:
        errors.append("the text adds a claim that is not in the graph")
    return errors


def _format_error(verdict: Verdict, triple: Triple) -> str:
    return f"{verdict.replace('_', ' ')}: {' | '.join(triple)}"

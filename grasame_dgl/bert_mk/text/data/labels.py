"""Sentence labels that denote the absence of a relation."""

import re
from collections.abc import Iterable, Sequence

from grasame_dgl.errors import GrasameError
from grasame_dgl.observer import logger

_NEGATIVE_LABEL_PATTERN = re.compile(
    r"0(\.0)?|no|neg(ative)?|other|n/?a|nil|(not?|un)[-_ ]?relat(ed|ion)"
    r"|(\w+[-:_.])?(false|none|no[-_ ]?rel(ation)?)",  # With a corpus prefix, as in `DDI-false`.
    re.IGNORECASE,
)


def detect_negative_labels(labels: Iterable[str]) -> list[str]:
    """Return those of `labels` that are common spellings of "no relation", sorted."""
    return sorted(filter(_NEGATIVE_LABEL_PATTERN.fullmatch, set(labels)))


def select_negative_labels(labels: Iterable[str], requested: Sequence[str] | str) -> list[str]:
    """Return those of `labels` that a value of the `negative_labels` setting names, sorted."""
    if requested == "auto":
        return detect_negative_labels(labels)
    lowercase_labels = set(map(str.lower, requested))
    return sorted({label for label in labels if label.lower() in lowercase_labels})


def resolve_negative_labels(labels: Iterable[str], requested: Sequence[str] | str) -> list[str]:
    """Validate the `negative_labels` setting against the training labels, and log the result.

    Raises:
        GrasameError: A label in `requested` is not in `labels`.
    """
    labels = sorted(set(labels))
    if requested != "auto":
        for label in requested:
            if not select_negative_labels(labels, [label]):
                raise GrasameError(
                    f"`negative_labels` has '{label}', but the labels are {', '.join(labels)}."
                )
    if negative_labels := select_negative_labels(labels, requested):
        logger.info("Labels that denote no relation: %s.", ", ".join(negative_labels))
    elif requested == "auto":
        logger.warning(
            "None of the labels %s is recognized as 'no relation', so F1 counts all of them. "
            "If one is, name it with --set negative_labels=LABEL.",
            ", ".join(labels),
        )
    return negative_labels

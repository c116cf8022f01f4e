"""The three evaluation protocols of published WebNLG results."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import NamedTuple

from grasame_dgl import __version__
from grasame_dgl.errors import GrasameError
from grasame_dgl.scoring import metrics
from grasame_dgl.scoring.tokenizers import (
    Tokenizer,
    skip_tokenization,
    tokenize_at_symbols,
    tokenize_nltk,
    tokenize_penn_treebank,
)

METRIC_LABELS = {"bleu": "BLEU", "meteor": "METEOR", "rouge_l": "ROUGE-L", "chrf++": "chrF++"}
DEFAULT_PROTOCOL = "webnlg2020"


class MetricSpec(NamedTuple):
    """How a protocol computes one metric.

    Attributes:
        protocol: The protocol that defines this computation. Others may reuse it.
        metric: The metric.
        tokenizer: Applied to hypotheses and references before the metric.
        max_references: Number of each graph's leading references to use, or None for all.
    """

    protocol: str
    metric: metrics.Metric
    tokenizer: Tokenizer
    max_references: int | None


_CHRF_SPEC = MetricSpec("webnlg2020", metrics.CHRF_PLUS_PLUS, skip_tokenization, 4)
_ROUGE_SPEC = MetricSpec("jointgt", metrics.RougeL(), tokenize_penn_treebank, None)

PROTOCOLS = {
    "webnlg2020": {
        "bleu": MetricSpec("webnlg2020", metrics.BLEU_13A, skip_tokenization, 4),
        "meteor": MetricSpec("webnlg2020", metrics.Meteor(), tokenize_nltk, 4),
        "rouge_l": _ROUGE_SPEC,
        "chrf++": _CHRF_SPEC,
    },
    "jointgt": {
        "bleu": MetricSpec("jointgt", metrics.BLEU_PRETOKENIZED, tokenize_penn_treebank, None),
        "meteor": MetricSpec("jointgt", metrics.Meteor(), tokenize_penn_treebank, None),
        "rouge_l": _ROUGE_SPEC,
        "chrf++": _CHRF_SPEC,
    },
    "ribeiro": {
        "bleu": MetricSpec("ribeiro", metrics.BLEU_PRETOKENIZED, tokenize_at_symbols, 3),
        "meteor": MetricSpec("ribeiro", metrics.Meteor(), tokenize_at_symbols, 3),
        "rouge_l": _ROUGE_SPEC,
        "chrf++": MetricSpec("ribeiro", metrics.MeanChrf(), tokenize_at_symbols, 3),
    },
}


def register_metric(name: str, label: str, metric: metrics.Metric) -> None:
    """Add a metric to every protocol. It receives untokenized texts and all their references.

    Args:
        name: Its key in reports and in `metrics=`.
        label: Its column heading in tables.
        metric: The metric, such as an instance of a `Mean` subclass.
    """
    METRIC_LABELS[name] = label
    for protocol, specs in PROTOCOLS.items():
        specs[name] = MetricSpec(protocol, metric, skip_tokenization, None)


def get_metric_specs(
    protocol: str, metric_names: Sequence[str] | None = None
) -> dict[str, MetricSpec]:
    """Return the specs that `protocol` has for `metric_names`; by default, for all metrics.

    Raises:
        GrasameError: The protocol or a metric is unknown.
    """
    if protocol not in PROTOCOLS:
        raise GrasameError(f"Unknown protocol {protocol}. Choose from {', '.join(PROTOCOLS)}.")
    for name in metric_names or ():
        if name not in METRIC_LABELS:
            raise GrasameError(f"Unknown metric {name}. Choose from {', '.join(METRIC_LABELS)}.")
    return {
        name: spec
        for name, spec in PROTOCOLS[protocol].items()
        if not metric_names or name in metric_names
    }


def build_signature(protocol: str, dataset: str, split: str, graph_count: int) -> str:
    """Return `key:value` fields, joined by `|`, that must match for scores to be comparable.

    Args:
        protocol: Name of the protocol.
        dataset: Name of the corpus.
        split: Name of the scored split.
        graph_count: Number of scored graphs.
    """
    specs = get_metric_specs(protocol)
    fields = {
        "protocol": protocol,
        "refs": specs["bleu"].max_references or "all",
        **{
            name: f"from-{spec.protocol}"
            for name, spec in specs.items()
            if spec.protocol != protocol
        },
        "data": dataset,
        "split": split,
        "graphs": graph_count,
        **{package: version(package) for package in ("sacrebleu", "pycocoevalcap")},
        **({"nltk": version("nltk")} if specs["meteor"].tokenizer is tokenize_nltk else {}),
        "grasame-dgl": __version__,
    }
    return "|".join(f"{key}:{value}" for key, value in fields.items())

"""Measures of omission and hallucination in texts, relative to their graphs."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from grasame_dgl.data.example import Example, ExampleRecord, Triple
from grasame_dgl.fact_checking.base import FactChecker
from grasame_dgl.scoring.bootstrap import PairedTest, iter_resample_weights, run_paired_test
from grasame_dgl.scoring.parent import compute_parent

WORST_CASE_COUNT = 10


class WorstCase(ExampleRecord):
    """An example with its text, missing triples, hallucinated tokens and PARENT F-score."""

    text: str
    missing: list[Triple]
    invented: list[str]
    parent: float


def measure_faithfulness(
    texts: Sequence[str], examples: Sequence[Example], checker: FactChecker
) -> tuple[dict[str, float], list[WorstCase]]:
    """Measure the faithfulness of a system's texts.

    Args:
        texts: One text for each example.
        examples: The graphs, each with at least one reference.
        checker: Finds the omissions and hallucinations.

    Returns:
        The measures as percentages, and the `WORST_CASE_COUNT` texts with the most errors.
        A text without errors is never among them.
    """
    results = checker.check_triples([example.triples for example in examples], texts)
    parent_scores = list(map(compute_parent, texts, examples))

    def compute_hallucination_rate(numeric: bool) -> float:
        return 100 * fmean(
            any(token[0].isdigit() == numeric for token in result.hallucinated_tokens)
            for result in results
        )

    entity_count = sum(result.entity_count for result in results)
    missing_entity_count = sum(len(result.missing_entities) for result in results)
    triple_count = sum(len(example.triples) for example in examples)
    missing_triple_count = sum(len(result.missing_triples) for result in results)
    summary = {
        "entity_coverage": 100 * (1 - missing_entity_count / entity_count),
        "triples_missing": 100 * missing_triple_count / triple_count,
        "texts_with_invented_numbers": compute_hallucination_rate(numeric=True),
        "texts_with_invented_names": compute_hallucination_rate(numeric=False),
        "parent": 100 * fmean(score.f_score for score in parent_scores),
        "parent_precision": 100 * fmean(score.precision for score in parent_scores),
        "parent_recall": 100 * fmean(score.recall for score in parent_scores),
    }
    cases: list[WorstCase] = [
        {
            **example.to_record(),
            "text": text,
            "missing": result.missing_triples,
            "invented": result.hallucinated_tokens,
            "parent": 100 * score.f_score,
        }
        for example, text, result, score in zip(
            examples, texts, results, parent_scores, strict=True
        )
        if result.missing_triples or result.hallucinated_tokens
    ]
    cases.sort(key=lambda case: (-len(case["missing"]) - len(case["invented"]), case["parent"]))
    return summary, cases[:WORST_CASE_COUNT]


def compare_omissions(
    texts: Sequence[str],
    baseline_texts: Sequence[str],
    examples: Sequence[Example],
    checker: FactChecker,
) -> dict[str, PairedTest]:
    """Run a paired bootstrap test on the percentage of missing triples.

    Args:
        texts: A system's text for each example.
        baseline_texts: The baseline's text for each example.
        examples: The graphs.
        checker: Finds the missing triples.

    Returns:
        The test under the key "triples_missing". A positive difference means more omissions.
    """
    graphs = [example.triples for example in examples]
    missing_counts, baseline_counts = (
        np.array([len(result.missing_triples) for result in checker.check_triples(graphs, system)])
        for system in (texts, baseline_texts)
    )
    differences = missing_counts - baseline_counts
    graph_sizes = np.array([len(graph) for graph in graphs])
    resampled_differences = np.array(
        [
            100 * (weights @ differences) / (weights @ graph_sizes)
            for weights in iter_resample_weights(len(graphs))
        ]
    )
    difference = float(100 * differences.sum() / graph_sizes.sum())
    return {"triples_missing": run_paired_test(difference, resampled_differences)}

"""The `inspect` command."""

import json
import sys
from collections import Counter
from typing import TYPE_CHECKING

import click

from grasame_dgl.cli.options import PATH_OR_NAME, add_selection_options, open_data
from grasame_dgl.cli.terminal import format_table
from grasame_dgl.observer import logger

if TYPE_CHECKING:
    from grasame_dgl.data.corpus import Corpus
    from grasame_dgl.data.example import Example
    from grasame_dgl.data.selection import Selection
    from grasame_dgl.data.statistics import SplitStatistics

_MAX_LISTED_SIZE = 10


@click.command("inspect")
@click.argument("data", type=PATH_OR_NAME)
@click.option("--split", help="One split.  [default: all splits; with --json, test]")
@click.option(
    "--json", "as_json", is_flag=True, help="Print the graphs as JSON Lines, without normalization."
)
@add_selection_options
def inspect_command(data: str, split: str | None, as_json: bool, selection: "Selection") -> None:
    """Summarize a dataset, or convert it to JSON Lines.

    \b
    Example:
      grasame-dgl inspect demo
      grasame-dgl inspect places.ttl --entity "Lake Orla" --hops 2 --json
    """
    corpus = open_data(data, selection)
    if not as_json:
        splits = [corpus.resolve_split(split)] if split else list(corpus.splits)
        click.echo(_format_statistics(corpus, splits))
        return
    if split is None and len(corpus.splits) > 1:
        logger.info("Printing the %s split; --split selects another.", corpus.resolve_split(split))
    records = (example.to_record() for example in corpus.stream(split))
    lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    # A file is read completely first, so that a malformed one produces no partial output.
    sys.stdout.writelines(lines if corpus.is_stream else list(lines))
    sys.stdout.flush()


def _format_statistics(corpus: "Corpus[Example]", splits: list[str]) -> str:
    from grasame_dgl.data.statistics import compute_statistics

    statistics_by_split = compute_statistics(corpus, splits)
    total_columns = [_get_totals(statistics) for statistics in statistics_by_split.values()]
    rows = [[label, *(column[label] for column in total_columns)] for label in total_columns[0]]
    size_columns = [
        Counter(min(size, _MAX_LISTED_SIZE + 1) for size in statistics.size_counts.elements())
        for statistics in statistics_by_split.values()
    ]
    for size in sorted(set().union(*size_columns)):
        size_label = f"over {_MAX_LISTED_SIZE}" if size > _MAX_LISTED_SIZE else size
        rows.append([f"graphs of size {size_label}", *(column[size] for column in size_columns)])

    lines = [format_table([corpus.name, *splits], rows)]
    train_statistics = statistics_by_split.get("train")
    for split, statistics in statistics_by_split.items():
        if train_statistics and split != "train":
            lines.append(
                f"Overlap of {split} with train: "
                f"{statistics.count_shared_triples(train_statistics)} of "
                f"{len(statistics.distinct_triples)} distinct triples, "
                f"{statistics.count_shared_graphs(train_statistics)} whole graphs."
            )
    return "\n".join(lines)


def _get_totals(statistics: "SplitStatistics") -> dict[str, int]:
    return {
        "graphs": statistics.graph_count,
        "triples": statistics.triple_count,
        "references": statistics.reference_count,
        "relations": len(statistics.relations),
        "categories": len(statistics.category_counts),
        "duplicate graphs": statistics.duplicate_graph_count,
        "triples repeated within a graph": statistics.repeated_triple_count,
        "graphs without references": statistics.unreferenced_graph_count,
        "triples in the largest graph": max(statistics.size_counts),
    }

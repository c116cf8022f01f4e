"""Partitioning of a large graph into connected subgraphs, ordered for a coherent text."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from grasame_dgl.data.example import Triple
from grasame_dgl.data.normalization import normalize_entity

Subgraph = tuple[Triple, ...]


def partition_graph(
    triples: Sequence[Triple], max_triples: int, is_within_limits: Callable[[Subgraph], bool]
) -> list[Subgraph]:
    """Partition `triples` into connected subgraphs.

    Args:
        triples: The graph.
        max_triples: The maximum size of a subgraph.
        is_within_limits: A predicate that each subgraph of two or more triples must satisfy.

    Returns:
        Subgraphs that together contain each triple exactly once.
    """
    subgraphs: list[Subgraph] = []
    for star in _iterate_stars(triples):
        for chunk in _split_star(star, max_triples, is_within_limits):
            merged = subgraphs[-1] + chunk if subgraphs else ()
            if (
                0 < len(merged) <= max_triples
                and _collect_entities(subgraphs[-1]) & _collect_entities(chunk)
                and is_within_limits(merged)
            ):
                subgraphs[-1] = merged
            else:
                subgraphs.append(chunk)
    return subgraphs


def _iterate_stars(triples: Sequence[Triple]) -> Iterator[Subgraph]:
    """Yield the triples of each head depth-first, starting at heads without incoming edges."""
    triples_by_head = defaultdict(list)
    for triple in triples:
        triples_by_head[normalize_entity(triple[0])].append(triple)
    tails = {normalize_entity(tail) for _, _, tail in triples}
    stack = sorted(triples_by_head, key=lambda head: head in tails)[::-1]
    while stack:
        if star := triples_by_head.pop(stack.pop(), None):
            yield tuple(star)
            stack += (normalize_entity(tail) for _, _, tail in reversed(star))


def _split_star(
    star: Subgraph, max_triples: int, is_within_limits: Callable[[Subgraph], bool]
) -> Iterator[Subgraph]:
    chunk_count = -(-len(star) // max_triples)
    for index in range(chunk_count):
        chunk = star[index * len(star) // chunk_count : (index + 1) * len(star) // chunk_count]
        if len(chunk) == 1 or is_within_limits(chunk):
            yield chunk
        else:
            yield from _split_star(chunk, -(-len(chunk) // 2), is_within_limits)


def _collect_entities(subgraph: Subgraph) -> set[str]:
    return {normalize_entity(value) for head, _, tail in subgraph for value in (head, tail)}

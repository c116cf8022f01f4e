"""Link prediction metrics: filtered ranks of the true head and tail among all entities."""

from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from grasame_dgl.bert_mk.kg.graph import KnowledgeGraph, Triples
from grasame_dgl.bert_mk.kg.scoring_functions import LinkPredictor
from grasame_dgl.bert_mk.runs import MetricValues

_MAX_VALIDATION_TRIPLES = 2000


class RankBasedEvaluator:
    """Ranks both ends of `triples`, filtering the other true answers of every split.

    Attributes:
        triple_count: The number of evaluated triples.
        unseen_count: How many of them have an entity or relation that is not in the train split.
    """

    def __init__(self, graph: KnowledgeGraph, triples: Triples) -> None:
        seen_triples = triples[graph.is_seen(triples)]
        self.triple_count, self.unseen_count = len(triples), len(triples) - len(seen_triples)
        self._queries = graph.add_inverses(seen_triples)

        def compute_keys(rows: Triples) -> NDArray[np.int64]:
            return rows[:, 0].astype(np.int64) * 2 * len(graph.relations) + rows[:, 1]

        query_keys, matches = compute_keys(self._queries), []
        for split in (graph.train, graph.dev, graph.test):
            edges = graph.add_inverses(split[graph.is_seen(split)])
            matches.append(edges[np.isin(compute_keys(edges), query_keys)])
        positives = np.concatenate(matches)
        positives = positives[compute_keys(positives).argsort()]
        # The true tails of query i are `_true_tails[_starts[i] : _ends[i]]`.
        self._true_tails = torch.from_numpy(positives[:, 2]).long()
        self._starts = torch.from_numpy(compute_keys(positives).searchsorted(query_keys, "left"))
        self._ends = torch.from_numpy(compute_keys(positives).searchsorted(query_keys, "right"))

    @classmethod
    def from_validation_sample(cls, graph: KnowledgeGraph) -> Self:
        """Evaluate a fixed sample of the dev split, or of the train split if dev is empty."""
        triples = graph.dev if len(graph.dev) else graph.train
        order = np.random.default_rng(0).permutation(len(triples))
        return cls(graph, triples[order[:_MAX_VALIDATION_TRIPLES]])

    def compute_metrics(self, predictor: LinkPredictor) -> MetricValues:
        """Return MRR and hits@k. An unseen triple counts as a miss for both ends."""
        ranks = self.compute_ranks(predictor)
        totals = {"mrr": (1 / ranks).sum()} | {f"hits@{k}": (ranks <= k).sum() for k in (1, 3, 10)}
        return {
            name: float(total) / (2 * self.triple_count) if self.triple_count else None
            for name, total in totals.items()
        }

    @torch.no_grad()
    def compute_ranks(self, predictor: LinkPredictor) -> Tensor:
        """Return the ranks of the tails, then of the heads, shape (2 * seen_count,).

        Tied candidates share the mean of their ranks.
        """
        heads, relations, tails = self._queries.T
        ranks, start = [torch.empty(0, dtype=torch.float64)], 0
        for scores in predictor.score_tails(heads, relations):
            chunk = slice(start, start + len(scores))
            scores -= scores.gather(
                1, torch.tensor(tails[chunk, None], device=scores.device).long()
            )
            scores[self._get_filter_indices(chunk)] = -1
            # The sign is 1, 0 or -1 for a candidate that scores higher, equal or lower.
            ranks.append(1 + (scores.shape[1] + scores.sign_().sum(1).cpu().double()) / 2)
            start = chunk.stop
        return torch.cat(ranks)

    def _get_filter_indices(self, chunk: slice) -> tuple[Tensor, Tensor]:
        """Return the row and the column of every true answer in the chunk's score matrix."""
        starts, counts = self._starts[chunk], self._ends[chunk] - self._starts[chunk]
        rows = torch.repeat_interleave(counts)
        indices = torch.arange(len(rows)) + (starts + counts - counts.cumsum(0))[rows]
        return rows, self._true_tails[indices]

"""The references of a graph as a prefix tree, so that shared prefixes are decoded once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

DECODER_START_ID = 0
"""T5 starts decoding from its padding token."""


@dataclass(frozen=True, slots=True)
class TargetTree:
    """A prefix tree of decoder inputs, in depth-first order.

    Attributes:
        nodes: Token id, depth and subtree end of each node, shape (node_count, 3). The subtree of
            node `k` consists of the nodes from `k` up to, but excluding, its subtree end.
        labels: For each token of each reference, the index of the node that predicts it and its
            token id, shape (token_count, 2).
        reference_count: The number of references in the tree.
    """

    nodes: NDArray[np.int32]
    labels: NDArray[np.int32]
    reference_count: int

    def __len__(self) -> int:
        return len(self.nodes)

    @classmethod
    def from_references(cls, references: Sequence[Sequence[int]]) -> Self:
        """Build the tree from token id sequences that each end with `</s>`."""
        token_ids, depths, subtree_ends = [DECODER_START_ID], [0], [0]
        labels: list[int] = []
        path = [0]
        for reference in sorted(map(tuple, references)):
            for depth, token_id in enumerate(reference[:-1], start=1):
                if depth >= len(path) or token_ids[path[depth]] != token_id:
                    path[depth:] = [len(token_ids)]
                    token_ids.append(token_id)
                    depths.append(depth)
                    subtree_ends.append(0)
            for node, token_id in zip(path, reference, strict=False):
                labels += (node, token_id)
                subtree_ends[node] = len(token_ids)
        nodes = np.array([token_ids, depths, subtree_ends], dtype=np.int32).T
        return cls(nodes, np.array(labels, dtype=np.int32).reshape(-1, 2), len(references))

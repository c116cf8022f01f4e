"""A knowledge graph as arrays of indexed triples, in three disjoint splits."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from grasame_dgl.data.example import IdentifiedName, Triple, get_identifier, remove_qualifiers
from grasame_dgl.data.normalization import normalize_entity, normalize_relation
from grasame_dgl.data.splits import UNSPLIT_NAME
from grasame_dgl.errors import GrasameError
from grasame_dgl.observer import logger

type Indices = NDArray[np.int32]
"""Entity or relation indices."""
type Triples = NDArray[np.int32]
"""Head, relation and tail indices, shape (triple_count, 3)."""

_HOLDOUT_FRACTION = 0.05
_MAX_HOLDOUT_PAIRS = 2000


@dataclass(frozen=True)
class KnowledgeGraph:
    """The indexed triples of a graph.

    Attributes:
        name: The dataset name for messages and manifests.
        source: The argument that reopens the graph; empty for triples in memory.
        entities: The entity ids of the train split. A larger index in `dev` or `test` denotes an
            unseen entity.
        relations: The relation ids of the train split, with the same convention.
        names: The names of each id, preferred name first.
    """

    name: str
    source: str
    entities: list[str]
    relations: list[str]
    names: Mapping[str, list[str]]
    train: Triples
    dev: Triples
    test: Triples

    @classmethod
    def from_splits(
        cls,
        splits: Mapping[str, Iterable[Triple]],
        names: Mapping[str, list[str]] | None = None,
        name: str = "triples in memory",
        source: str = "",
    ) -> Self:
        """Index and deduplicate `splits`, holding out a missing dev or test split from train.

        Raises:
            GrasameError: The train split is missing or empty.
        """
        train_name = UNSPLIT_NAME if UNSPLIT_NAME in splits else "train"
        if train_name not in splits:
            raise GrasameError(f"Graph '{name}' has no train split, only {', '.join(splits)}.")
        entity_index, relation_index = _ValueIndex(), _ValueIndex()
        train = _index_triples(splits[train_name], entity_index, relation_index)
        entities, relations = entity_index.values.copy(), relation_index.values.copy()
        evaluation_splits = {
            split: _index_triples(splits.get(split, ()), entity_index, relation_index)
            for split in ("dev", "test")
        }
        for split, triples in evaluation_splits.items():
            if len(triples) and (is_leak := np.isin(_pack_rows(train), _pack_rows(triples))).any():
                logger.warning(
                    "%d %s triples are also in train, and are removed from train.",
                    is_leak.sum(),
                    split,
                )
                train = train[~is_leak]
        if not len(train):
            raise GrasameError(f"Graph '{name}' has no triples to train on.")
        for split, triples in evaluation_splits.items():
            if not len(triples):
                train, evaluation_splits[split] = _split_holdout(train)
        labels = {
            get_identifier(value): [str(value)]
            for value in (*relations, *entities)
            if isinstance(value, IdentifiedName)
        }
        return cls(
            name,
            source,
            list(map(get_identifier, entities)),
            list(map(get_identifier, relations)),
            labels | dict(names or {}),
            train,
            **evaluation_splits,
        )

    def get_entity_names(self, entity: str) -> list[str]:
        """Return the names of an entity id, preferred first, or else the normalized id."""
        return self.names.get(entity) or [normalize_entity(entity)]

    def get_relation_names(self, relation: str) -> list[str]:
        """Return the names of a relation id, preferred first, or else the normalized id."""
        return self.names.get(relation) or [normalize_relation(relation)]

    def build_tail_table(self, max_tails: int) -> Indices:
        """Return each entity's first training tails, shape (entity_count, max_tails); -1 pads."""
        heads, _, tails = self.train[self.train[:, 0].argsort(kind="stable")].T
        columns = np.arange(len(heads)) - np.searchsorted(heads, heads)
        table = np.full((len(self.entities), max_tails), -1, np.int32)
        is_kept = columns < max_tails
        table[heads[is_kept], columns[is_kept]] = tails[is_kept]
        return table

    def is_seen(self, triples: Triples) -> NDArray[np.bool_]:
        """Return for each triple whether its entities and relation occur in the train split."""
        index_limits = len(self.entities), len(self.relations), len(self.entities)
        return np.all(triples < index_limits, axis=1)

    def add_inverses(self, triples: Triples) -> Triples:
        """Return `triples`, then their inverses, whose relations are offset by `len(relations)`."""
        inverses = triples[:, ::-1] + np.array([0, len(self.relations), 0], dtype=np.int32)
        return np.concatenate([triples, inverses])

    def compute_fingerprint(self) -> str:
        """Return a hash of the ids and splits. Runs store it to validate a resume."""
        digest = hashlib.sha256("\n".join([*self.entities, *self.relations]).encode())
        for triples in (self.train, self.dev, self.test):
            digest.update(np.ascontiguousarray(triples).data)
        return digest.hexdigest()


class _ValueIndex:
    """Assigns consecutive indices to values in order of first occurrence."""

    def __init__(self) -> None:
        self.values: list[str] = []
        self._indices: dict[str, int] = {}

    def __call__(self, value: str) -> int:
        index = self._indices.setdefault(get_identifier(value), len(self._indices))
        if index == len(self.values):
            self.values.append(remove_qualifiers(value))
        return index


def _index_triples(
    triples: Iterable[Triple], entity_index: _ValueIndex, relation_index: _ValueIndex
) -> Triples:
    rows = (
        (entity_index(head), relation_index(relation), entity_index(tail))
        for head, relation, tail in triples
    )
    indexed = np.fromiter(rows, np.dtype((np.int32, 3))).reshape(-1, 3).astype(np.int32, copy=False)
    return indexed[np.sort(np.unique(_pack_rows(indexed), return_index=True)[1])]


def _pack_rows(triples: Triples) -> NDArray[np.bytes_]:
    """View each triple as one byte string, for NumPy's set operations."""
    return np.ascontiguousarray(triples).view(f"S{3 * triples.itemsize}")[:, 0]


def _split_holdout(triples: Triples) -> tuple[Triples, Triples]:
    """Return the remaining triples and a holdout sample that does not depend on the run's seed.

    Triples between the same two entities stay in one split, so that no inverse leaks. Every entity
    and relation keeps a training triple, so that each gets a vector.
    """
    rng = np.random.default_rng(0)
    endpoints = np.sort(triples[:, ::2]).astype(np.int64)
    pair_ids = np.unique(endpoints[:, 0] << 32 | endpoints[:, 1], return_inverse=True)[1]
    order = rng.permutation(len(triples))
    is_removable = np.ones(pair_ids.max() + 1, dtype=bool)
    for values, values_per_triple in ((endpoints[order].ravel(), 2), (triples[order, 1], 1)):
        first_occurrences = np.unique(values, return_index=True)[1] // values_per_triple
        is_removable[pair_ids[order[first_occurrences]]] = False
    pair_count = min(_MAX_HOLDOUT_PAIRS, max(1, round(_HOLDOUT_FRACTION * len(is_removable))))
    is_holdout = np.isin(pair_ids, rng.permutation(is_removable.nonzero()[0])[:pair_count])
    return triples[~is_holdout], triples[is_holdout]

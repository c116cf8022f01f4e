"""Entity vectors with their ids, names and tails: the output of `embed`, and BERT's input."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import torch
import xxhash
from torch import Tensor

from grasame_dgl.bert_mk.runs import EMBEDDINGS_FILE, ENTITIES_FILE, EmbeddingRun
from grasame_dgl.errors import GrasameError
from grasame_dgl.storage.migrations import migrate_embeddings
from grasame_dgl.storage.run_directory import AnyRun
from grasame_dgl.storage.weights import load_tensors, save_tensors
from grasame_dgl.utils.files import write_json_lines


@dataclass(frozen=True)
class Knowledge:
    """The entities of a knowledge graph. Every attribute has one row per entity.

    Attributes:
        ids: The entity ids.
        names: The names of each entity, preferred name first.
        vectors: `transe` and `contextual`, each of shape (entity_count, width).
        tails: The rows of the tails of each entity's first training triples, shape
            (entity_count, max_tails); -1 marks padding.
    """

    ids: list[str]
    names: list[list[str]]
    vectors: Mapping[str, Tensor]
    tails: Tensor

    @classmethod
    def load(cls, run: str | Path) -> Self:
        """Load the entities of an `embed` run.

        Args:
            run: A run directory or a hub id.

        Returns:
            The entities, with both kinds of vectors.

        Raises:
            GrasameError: `run` is not a finished `embed` run, or its files are corrupt.
        """
        return cls.from_run(EmbeddingRun.open(run))

    @classmethod
    def from_run(cls, run: AnyRun) -> Self:
        """Load the entities stored in an opened BERT-MK run of any kind."""
        entities_path = run.get_file(ENTITIES_FILE)
        try:
            records = list(map(json.loads, entities_path.read_bytes().splitlines()))
            ids, names = [each["id"] for each in records], [each["names"] for each in records]
        except (ValueError, KeyError, TypeError) as error:
            raise GrasameError(f"File '{entities_path}' is corrupt. Restore it.") from error
        tensors, _ = load_tensors(run.get_file(EMBEDDINGS_FILE))
        tensors = migrate_embeddings(tensors, run.manifest.format_version, len(ids))
        if "tails" not in tensors or any(len(tensor) != len(ids) for tensor in tensors.values()):
            raise GrasameError(
                f"Run '{run.name}': expected vectors and `tails` in {EMBEDDINGS_FILE} for each of "
                f"the {len(ids):,} lines of {ENTITIES_FILE}. Restore both files."
            )
        tails = tensors.pop("tails")
        return cls(ids, names, tensors, tails)

    def select_vectors(self, kind: str) -> Self:
        """Keep only the vectors that a value of the `vectors` setting names.

        `shuffled` permutes the contextual vectors and the tails among the entities, as a control.
        `none` drops both.
        """
        if kind == "none":
            return replace(self, vectors={}, tails=self.tails[:, :0])
        if kind in self.vectors:
            return replace(self, vectors={kind: self.vectors[kind]})
        order = torch.randperm(len(self.ids), generator=torch.Generator().manual_seed(0))
        shuffled_vectors = {kind: self.vectors["contextual"][order]}
        return replace(self, vectors=shuffled_vectors, tails=self.tails[order])

    def find_reachable_ids(self, entity_id: str) -> set[str]:
        """Return the other entities within two hops of `entity_id`; empty if it is unknown."""
        if (row := self._rows_by_id.get(entity_id)) is None:
            return set()
        neighbors = self.tails[row]
        neighbors = neighbors[neighbors >= 0]
        rows = {*neighbors.tolist(), *self.tails[neighbors].flatten().tolist()} - {-1, row}
        return {self.ids[index] for index in rows}

    def compute_fingerprint(self) -> str:
        """Return a hash of the names, vectors and tails. Runs store it to validate a resume."""
        digest = xxhash.xxh3_128(json.dumps(self.names).encode())
        for tensor in (*self.vectors.values(), self.tails):
            digest.update(tensor.contiguous().numpy().data)
        return digest.hexdigest()

    def save(self, directory: Path) -> None:
        """Write `embeddings.safetensors` and `entities.jsonl` to `directory`."""
        save_tensors(directory / EMBEDDINGS_FILE, {**self.vectors, "tails": self.tails})
        rows = zip(self.ids, self.names, strict=True)
        write_json_lines(
            directory / ENTITIES_FILE, ({"id": id, "names": names} for id, names in rows)
        )

    @cached_property
    def _rows_by_id(self) -> dict[str, int]:
        return {entity_id: row for row, entity_id in enumerate(self.ids)}

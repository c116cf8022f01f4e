"""One table of entity vectors, with its nearest-neighbor search and its export formats."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple, Self

import torch
from torch import Tensor, nn

from grasame_dgl.bert_mk.kg.name_index import NameIndex
from grasame_dgl.bert_mk.knowledge import Knowledge
from grasame_dgl.errors import GrasameError
from grasame_dgl.utils.files import atomic_output_path, write_lines

type VectorKind = Literal["contextual", "transe"]

_PROJECTOR_CONFIG = """\
embeddings {
  tensor_name: "entities"
  tensor_path: "vectors.tsv"
  metadata_path: "metadata.tsv"
}"""


class Neighbor(NamedTuple):
    """An entity's id and preferred name, and its cosine similarity to the query entity."""

    id: str
    name: str
    similarity: float


class EntityVectors:
    """The vectors that an `embed` run has learned, by entity id or name."""

    def __init__(self, knowledge: Knowledge, vectors: VectorKind) -> None:
        if vectors not in knowledge.vectors:
            choices = " or ".join(knowledge.vectors)
            raise GrasameError(f"`vectors` cannot be {vectors!r}: it should be {choices}.")
        self.table = knowledge.vectors[vectors]
        self.entities = NameIndex("entity", knowledge.ids, knowledge.names)

    @classmethod
    def load(cls, run: str | Path, vectors: VectorKind = "contextual") -> Self:
        """Load the vectors of an `embed` run from any release.

        Args:
            run: A run directory or a hub id.
            vectors: `contextual` or `transe`.

        Returns:
            The vectors, on the CPU.

        Raises:
            GrasameError: `run` is not a finished `embed` run, or `vectors` is invalid.
        """
        return cls(Knowledge.load(run), vectors)

    def find_neighbors(self, entity: str, count: int = 10) -> list[Neighbor]:
        """Find the other entities with the highest cosine similarity to `entity`.

        Args:
            entity: An id or a name.
            count: The maximum number of neighbors.

        Returns:
            The neighbors, most similar first.

        Raises:
            GrasameError: `entity` is unknown or ambiguous, or `count` is below 1.
        """
        entities, query_index = self.entities, self.entities.find_index(entity)
        similarities = self._unit_vectors @ self._unit_vectors[query_index]
        return [
            Neighbor(entities.ids[index], entities.names[index][0], similarity)
            for index, similarity in select_top_scores(similarities, count, [query_index])
        ]

    def export_projector(self, out: str | Path) -> None:
        """Write `vectors.tsv`, `metadata.tsv` and `projector_config.pbtxt` for TensorBoard.

        Args:
            out: The output directory, which is the argument of `tensorboard --logdir`.

        Raises:
            GrasameError: A file cannot be written.
        """
        directory = Path(out).expanduser()
        rows = [
            "\t".join(_replace_whitespace(cell, " ") for cell in (names[0], id))
            for id, names in zip(self.entities.ids, self.entities.names, strict=True)
        ]
        _stream_lines(directory / "vectors.tsv", self._format_rows("\t"))
        write_lines(directory / "metadata.tsv", ["name\tid", *rows])
        write_lines(directory / "projector_config.pbtxt", [_PROJECTOR_CONFIG])

    def export_word2vec(self, out: str | Path, by_name: bool = False) -> None:
        """Write the vectors in word2vec's text format.

        Whitespace in a key becomes `_`. A repeated key gets the suffix `#2`, `#3` and so on.

        Args:
            out: The output file.
            by_name: Use the preferred names as keys, instead of the ids.

        Raises:
            GrasameError: The file cannot be written.
        """
        labels = [names[0] for names in self.entities.names] if by_name else self.entities.ids
        keys = _make_keys_unique([_replace_whitespace(label, "_") for label in labels])
        lines = (f"{key} {row}" for key, row in zip(keys, self._format_rows(" "), strict=True))
        header = f"{len(self.table)} {self.table.shape[1]}"
        _stream_lines(Path(out).expanduser(), chain([header], lines))

    @cached_property
    def _unit_vectors(self) -> Tensor:
        return nn.functional.normalize(self.table)

    def _format_rows(self, separator: str) -> Iterator[str]:
        # Nine significant digits restore a float32 exactly.
        template = separator.join(["%.9g"] * self.table.shape[1])
        return (template % tuple(row.tolist()) for row in self.table.numpy())


def select_top_scores(
    scores: Tensor, count: int, excluded_indices: list[int]
) -> list[tuple[int, float]]:
    """Return up to `count` pairs of index and score, highest score first.

    Raises:
        GrasameError: `count` is below 1.
    """
    if count < 1:
        raise GrasameError(f"`count` cannot be {count}: it should be at least 1.")
    scores = scores.index_fill(0, torch.tensor(excluded_indices, dtype=torch.long), -torch.inf)
    values, indices = scores.topk(min(count, len(scores) - len(set(excluded_indices))))
    return list(zip(indices.tolist(), values.tolist(), strict=True))


def _replace_whitespace(text: str, replacement: str) -> str:
    return re.sub(r"\s+", replacement, text)


def _make_keys_unique(keys: list[str]) -> Iterator[str]:
    reserved_keys, last_suffixes = set(keys), dict[str, int]()
    for key in keys:
        suffix = last_suffixes.get(key, 0) + 1
        while suffix > 1 and f"{key}#{suffix}" in reserved_keys:
            suffix += 1
        last_suffixes[key] = suffix
        yield key if suffix == 1 else f"{key}#{suffix}"


def _stream_lines(path: Path, lines: Iterable[str]) -> None:
    """Like `write_lines`, but without holding the whole content in memory."""
    with (
        atomic_output_path(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8", newline="\n") as file,
    ):
        file.writelines(f"{line}\n" for line in lines)

"""Reads a knowledge graph from a file of triples, a directory of splits, or UMLS RRF files."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from grasame_dgl.bert_mk.kg import umls
from grasame_dgl.bert_mk.kg.graph import KnowledgeGraph
from grasame_dgl.data.directories import build_directory_readers
from grasame_dgl.data.example import Example, Triple, checked_triple, get_identifier
from grasame_dgl.data.names import warn_about_unmatched_names
from grasame_dgl.data.readers.names import read_names
from grasame_dgl.data.readers.objects import convert_to_examples, is_data_frame
from grasame_dgl.data.selection import Selection
from grasame_dgl.data.sources import DEMO_NAME, open_corpus
from grasame_dgl.data.splits import UNSPLIT_NAME, canonicalize_split_name
from grasame_dgl.errors import GrasameError

type GraphSource = str | Path | KnowledgeGraph | Iterable[object] | Mapping[str, Iterable[object]]

EXAMPLE_DIRECTORY = Path(__file__).parent.with_name("example")
_NAMES_FILES = ("names.tsv", "names.csv", "names.txt")


def read_graph(
    source: GraphSource,
    names: str | Path | None = None,
    encoding: str | None = None,
    selection: Selection | None = None,
) -> KnowledgeGraph:
    """Read and index a knowledge graph.

    Args:
        source: A path, `demo`, a list of triples, a data frame, or a mapping from split names to
            such lists or data frames.
        names: A table of ids and names; by default `names.tsv` in a `source` directory.
        encoding: The text encoding of the files; detected by default.
        selection: How to read tables, and the triples to select. `names` and `encoding` override
            its fields.

    Raises:
        GrasameError: `source` does not exist, is malformed or has no training triples.
    """
    if isinstance(source, KnowledgeGraph):
        return source
    selection = selection or Selection()
    selection = replace(
        selection, names=names or selection.names, encoding=encoding or selection.encoding
    )
    if isinstance(source, str | os.PathLike):
        return _read_path(source, selection)
    parts = source if isinstance(source, Mapping) else {UNSPLIT_NAME: source}
    splits = {
        canonicalize_split_name(split): _convert_to_triples(triples, selection)
        for split, triples in parts.items()
    }
    return _build_graph(splits, selection)


def _read_path(source: str | Path, selection: Selection) -> KnowledgeGraph:
    path = Path(source).expanduser().resolve()
    if source == DEMO_NAME and not path.is_file():
        path = EXAMPLE_DIRECTORY / "kg"
    if not path.exists():
        raise GrasameError(
            f"Path '{source}' does not exist. Expected a file of triples, a directory with train, "
            f"valid and test files, or one with {umls.RELATIONS_FILE} and {umls.NAMES_FILE}."
        )
    if directory := umls.find_directory(path):
        splits = {UNSPLIT_NAME: umls.read_triples(directory)}
        graph = _build_graph(splits, selection, name="UMLS", source=str(directory))
        return graph if selection.names else replace(graph, names=umls.read_names(directory))
    if path.is_dir():
        names_paths = [path / name for name in _NAMES_FILES if (path / name).is_file()]
        if selection.names:
            names_paths.insert(0, Path(selection.names).expanduser().resolve())
        selection = replace(selection, names=next(iter(names_paths), None))
        excluded_paths = [*names_paths, *selection.node_paths]
        options = selection.build_table_options()
        readers = build_directory_readers(path, selection.encoding, excluded_paths, options)
    else:
        reading = replace(selection, entities=(), keep=(), drop=(), names=None, literals=())
        readers = open_corpus(path, reading).splits
    splits = {split: _iter_triples(read_split()) for split, read_split in readers.items()}
    if path == EXAMPLE_DIRECTORY / "kg":
        return _build_graph(splits, selection, name=DEMO_NAME, source=DEMO_NAME)
    return _build_graph(splits, selection, name=path.name, source=str(path))


def _build_graph(
    splits: Mapping[str, Iterable[Triple]], selection: Selection, **provenance: str
) -> KnowledgeGraph:
    names_by_id = read_names(Path(selection.names), selection.encoding) if selection.names else {}
    if replace(selection, names=None).changes_graphs:
        splits = _select_triples(splits, selection)
    graph = KnowledgeGraph.from_splits(splits, names_by_id, **provenance)
    if selection.names and names_by_id.keys().isdisjoint(graph.entities):
        warn_about_unmatched_names(names_by_id, str(selection.names))
    return graph


def _select_triples(
    splits: Mapping[str, Iterable[Triple]], selection: Selection
) -> dict[str, list[Triple]]:
    """Apply `selection` to the union of the splits, since one split can lack a given relation."""
    examples = [Example(tuple(triples)) for triples in splits.values()]
    examples = list(selection.mark_literals(examples))
    union = Example(tuple(_iter_triples(examples)))
    selected_triples = set(map(_get_identifiers, _iter_triples(selection.select_triples([union]))))
    return {
        split: [
            triple for triple in example.triples if _get_identifiers(triple) in selected_triples
        ]
        for split, example in zip(splits, examples, strict=True)
    }


def _get_identifiers(triple: Triple) -> tuple[str, ...]:
    return tuple(map(get_identifier, triple))


def _iter_triples(examples: Iterable[Example]) -> Iterator[Triple]:
    return (triple for example in examples for triple in example.triples)


def _convert_to_triples(triples: Iterable[object], selection: Selection) -> Iterator[Triple]:
    if is_data_frame(triples):
        return _iter_triples(convert_to_examples(triples, selection.build_table_options()))
    return (checked_triple(triple, f"Triple {number}") for number, triple in enumerate(triples, 1))

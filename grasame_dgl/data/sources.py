"""Opens a path, a dataset name, a hub id or a Python object as a `Corpus`."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from grasame_dgl.data.corpus import Corpus
from grasame_dgl.data.directories import LAYOUT_HINT, build_directory_readers
from grasame_dgl.data.example import Example, validate_graph_size
from grasame_dgl.data.formats import READERS, GraphFile, read_file
from grasame_dgl.data.open_domain.synthesis import CORPUS_NAME, read_written_examples
from grasame_dgl.data.readers.hub import (
    build_dataset_readers,
    load_hub_dataset,
    load_saved_dataset,
)
from grasame_dgl.data.readers.objects import convert_to_examples
from grasame_dgl.data.selection import Selection
from grasame_dgl.data.splits import (
    UNSPLIT_NAME,
    WRAPPER_DIRECTORIES,
    canonicalize_split_name,
)
from grasame_dgl.data.tables.options import TableOptions
from grasame_dgl.data.webnlg import RELEASES, fetch_release, find_release
from grasame_dgl.errors import GrasameError
from grasame_dgl.observer import NULL_OBSERVER, Observer
from grasame_dgl.utils.hub import is_hub_id
from grasame_dgl.utils.text_file import STDIN_PATH, TextFile

type DataSource = str | Path | Corpus[Example] | Iterable[object]

DEMO_NAME = "demo"
"""Name of the example data that is distributed with the package."""

_MISSING_SPLIT_HINT = "`--data webnlg` downloads all splits of WebNLG."


def open_corpus(
    data: DataSource, selection: Selection | None = None, observer: Observer = NULL_OBSERVER
) -> Corpus[Example]:
    """Open a dataset of graphs. Files are read only when a split is requested.

    Args:
        data: A file, a directory, "-" for standard input, a dataset name such as "demo" or
            "webnlg", a mixture's YAML file, a hub id, a `datasets.Dataset` or `DatasetDict`, a
            pandas `DataFrame`, a list of graphs, a mapping from split names to such lists or data
            frames, or a corpus.
        selection: How to read the files, and the subgraphs and relations to select.
        observer: Receives the progress of a download.

    Returns:
        A corpus, whose `read(split)` returns `Example`s.

    Raises:
        GrasameError: `data` does not exist, cannot be downloaded or has an invalid layout.
    """
    selection = selection or Selection()
    options = selection.build_table_options()
    if isinstance(data, Corpus):
        corpus = data
    elif isinstance(data, str | os.PathLike):
        corpus = _open_path_or_name(os.fspath(data), selection, options, observer)
    else:
        corpus = _open_object(data, options)
    if selection.changes_graphs:
        splits = {
            split: partial(_read_selection, read_split, selection)
            for split, read_split in corpus.splits.items()
        }
        corpus = Corpus(f"{corpus.name} (selection)", splits, is_stream=corpus.is_stream)
    # The size limit applies after the selection, which can reduce a graph that exceeds it.
    return replace(
        corpus, validate_item=validate_graph_size, missing_split_hint=_MISSING_SPLIT_HINT
    )


def _open_path_or_name(
    source: str, selection: Selection, options: TableOptions, observer: Observer
) -> Corpus[Example]:
    path, encoding = Path(source).expanduser(), selection.encoding
    release = find_release(source)
    if release and (path / release.directory_name).is_dir():
        path /= release.directory_name
    if path.suffix.lower() in (".yaml", ".yml") and path.is_file():
        from grasame_dgl.data.mixture import open_mixture

        return open_mixture(
            path, lambda data: _open_path_or_name(data, selection, options, observer)
        )
    if source == STDIN_PATH or (path.exists() and not path.is_dir()):
        file = GraphFile(path, encoding, options)
        splits = {UNSPLIT_NAME: partial(read_file, file)}
        if source == STDIN_PATH or not path.is_file():
            return Corpus(str(file), splits, is_stream=True)
        return Corpus(path.name, splits, str(path.resolve()))
    if source == DEMO_NAME:
        directory = Path(__file__).with_name(DEMO_NAME)
        return Corpus(DEMO_NAME, build_directory_readers(directory, None), DEMO_NAME)
    if source == CORPUS_NAME:
        readers = {split: partial(read_written_examples, split) for split in ("train", "dev")}
        return Corpus(CORPUS_NAME, readers, CORPUS_NAME)
    if source and path.is_dir():
        return _open_directory(path.resolve(), selection, options)
    if release:
        directory = fetch_release(release, _count_entries, observer)
        return Corpus(release.name, build_directory_readers(directory, encoding), source)
    if source.startswith("hf://") or (is_hub_id(source) and TextFile(path).suffix not in READERS):
        return Corpus(source, load_hub_dataset(source), source)
    names = ", ".join([*RELEASES, DEMO_NAME, CORPUS_NAME])
    raise GrasameError(f"{source} does not exist. {LAYOUT_HINT} Known names: {names}.")


def _open_directory(
    directory: Path, selection: Selection, options: TableOptions
) -> Corpus[Example]:
    if (directory / "dataset_dict.json").exists() or any(directory.glob("*.arrow")):
        return Corpus(directory.name, load_saved_dataset(directory), str(directory))
    root = directory
    while root.name in WRAPPER_DIRECTORIES:
        root = root.parent
    release = find_release(root.name)
    name = release.name if release and release.directory_name == root.name else root.name
    name_paths = [Path(selection.names).expanduser().resolve()] if selection.names else []
    excluded_paths = [*name_paths, *selection.node_paths]
    readers = build_directory_readers(directory, selection.encoding, excluded_paths, options)
    return Corpus(name, readers, str(directory))


def _open_object(data: Iterable[object], options: TableOptions) -> Corpus[Example]:
    if type(data).__module__.partition(".")[0] == "datasets":
        return Corpus("dataset", build_dataset_readers(data, "The dataset"))
    graphs_by_split = data if isinstance(data, Mapping) else {UNSPLIT_NAME: data}
    splits = {
        canonicalize_split_name(split): list(convert_to_examples(graphs, options)).copy
        for split, graphs in graphs_by_split.items()
    }
    return Corpus("graphs in memory", splits)


def _read_selection(
    read_split: Callable[[], Iterable[Example]], selection: Selection
) -> Iterable[Example]:
    return selection.apply(read_split())


def _count_entries(directory: Path) -> dict[str, int]:
    readers = build_directory_readers(directory, None)
    return {split: sum(1 for _ in read_split()) for split, read_split in readers.items()}

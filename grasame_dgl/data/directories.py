"""Reads the graph files of a directory by split, joining edge files with node files."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from grasame_dgl.data.example import Example
from grasame_dgl.data.formats import READERS, TEXT_TABLE_SUFFIXES, GraphFile, read_file
from grasame_dgl.data.readers.names import open_table, read_nodes
from grasame_dgl.data.splits import UNSPLIT_NAME, SplitReaders, find_split_files
from grasame_dgl.data.tables.nodes import NodeIndex, find_node_header, has_node_table_name
from grasame_dgl.data.tables.options import DEFAULT_TABLE_OPTIONS, TableOptions
from grasame_dgl.data.webnlg import is_generation_data
from grasame_dgl.errors import GrasameError
from grasame_dgl.utils.text_file import TextFile

LAYOUT_HINT = (
    "Expected a file of triples, or a directory with train, dev and test as subdirectories or "
    "files, such as a release from https://gitlab.com/shimorina/webnlg-dataset "
    "(`--data webnlg` downloads it)."
)


def build_directory_readers(
    directory: Path,
    encoding: str | None,
    excluded: Collection[Path] = (),
    options: TableOptions = DEFAULT_TABLE_OPTIONS,
) -> SplitReaders[Example]:
    """Return a reader for each split of the graph files in a directory.

    Args:
        directory: The dataset's root. See `find_split_files` for the layouts.
        encoding: The files' encoding, or None to detect it.
        excluded: Paths to ignore.
        options: How to read tables. Without `options.nodes`, the node tables directly in
            `directory` are used.

    Raises:
        GrasameError: `directory` is unreadable, has no data files or contains several datasets.
    """
    paths = [path for path in sorted(directory.glob("[!.]*")) if path not in excluded]
    node_paths = [path for path in paths if _is_node_file(path, encoding)]
    if node_paths and any(_is_edge_candidate(path) for path in paths if path not in node_paths):
        excluded = [*excluded, *node_paths]
        options = replace(options, nodes=options.nodes or read_nodes(node_paths, encoding))
    files_by_split = find_split_files(
        directory, _is_graph_file, excluded=excluded, hint=LAYOUT_HINT
    )
    return {
        split: partial(_read_files, paths, encoding, options, split in ("train", UNSPLIT_NAME))
        for split, paths in files_by_split.items()
    }


def _is_graph_file(path: Path) -> bool:
    return TextFile(path).suffix in READERS and is_generation_data(path.name)


def _is_edge_candidate(path: Path) -> bool:
    return path.is_dir() or TextFile(path).suffix in (*TEXT_TABLE_SUFFIXES, ".xlsx", ".txt")


def _is_node_file(path: Path, encoding: str | None) -> bool:
    file = TextFile(path, encoding)
    if not path.is_file() or file.suffix not in TEXT_TABLE_SUFFIXES:
        return False
    if has_node_table_name(path.name):
        return find_node_header(open_table(path, encoding)) is not None
    # Neo4j's node files have arbitrary names, and an `:ID` column.
    with file.open_binary() as stream:
        return b":ID" in stream.readline(2**16)


def _read_files(
    paths: list[Path], encoding: str | None, options: TableOptions, has_properties: bool
) -> Iterator[Example]:
    stems = {path: path.with_name(TextFile(path).stem) for path in paths}
    stem_counts = Counter(stems.values())
    if duplicates := [path.name for path in paths if stem_counts[stems[path]] > 1]:
        raise GrasameError(
            f"{' and '.join(duplicates)} may be the same data. Keep one in the directory."
        )
    # Node properties are stated once, with the first training file.
    name_options = replace(options, nodes=options.nodes and NodeIndex(options.nodes.names))
    for index, path in enumerate(paths):
        file_options = options if has_properties and index == 0 else name_options
        yield from read_file(GraphFile(path, encoding, file_options))

"""Reads documents from PubTator files, sentence tables, JSON, plain text or Python objects."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

from grasame_dgl.bert_mk.kg.readers import EXAMPLE_DIRECTORY
from grasame_dgl.bert_mk.settings import TaskName
from grasame_dgl.bert_mk.text.data.documents import Document
from grasame_dgl.bert_mk.text.data.pubtator import PASSAGE_PATTERN, read_pubtator
from grasame_dgl.bert_mk.text.data.records import convert_to_document
from grasame_dgl.bert_mk.text.data.sentences import (
    MARKED_MENTION_PATTERN,
    has_overlap_marker,
    read_sentences,
)
from grasame_dgl.data.corpus import Corpus
from grasame_dgl.data.readers.json import iter_json_entries
from grasame_dgl.data.sources import DEMO_NAME
from grasame_dgl.data.splits import (
    SPLIT_ALIASES,
    UNSPLIT_NAME,
    canonicalize_split_name,
    find_split_files,
)
from grasame_dgl.errors import GrasameError
from grasame_dgl.observer import logger
from grasame_dgl.utils.text_file import STDIN_PATH, TextFile

type DocumentSource = str | Path | Iterable[object] | Mapping[str, Iterable[object]]

_TABLE_SUFFIXES = (".tsv", ".csv", ".tab")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_DATA_SUFFIXES = (*_TABLE_SUFFIXES, ".txt", ".pubtator", *_JSON_SUFFIXES)
_JSON_START_PATTERN = re.compile(r'\s*(\[\s*)?\{\s*"')


def open_documents(
    source: DocumentSource, task: TaskName | None = None, encoding: str | None = None
) -> Corpus[Document]:
    """Open a corpus of documents. Its files are read when a split is requested.

    Args:
        source: A file, a directory of splits, `demo`, `-` for standard input, a list of strings,
            JSON records or `Document`s, or a mapping from split names to such lists.
        task: With `sentences`, a text without mentions must mark two, as in `@aspirin$`.
        encoding: The text encoding of the files; detected by default.

    Raises:
        GrasameError: `source` does not exist, or has no usable files.
    """
    expects_markers = task == "sentences"
    if not isinstance(source, str | os.PathLike):
        parts = source if isinstance(source, Mapping) else {UNSPLIT_NAME: source}
        splits = {
            canonicalize_split_name(split): [
                convert_to_document(value, str(number), expects_markers, f"Text {number}")
                for number, value in enumerate(values, 1)
            ].copy
            for split, values in parts.items()
        }
        return Corpus("texts in memory", splits, item_name="texts")
    path = Path(source).expanduser()
    name, origin = path.resolve().name, str(path.resolve())
    if source == DEMO_NAME and not path.is_file():
        path = EXAMPLE_DIRECTORY / ("sentences" if expects_markers else "documents")
        name = origin = DEMO_NAME
    if source == STDIN_PATH:
        name, origin = "standard input", ""
    elif not path.exists():
        raise GrasameError(
            f"Path '{source}' does not exist. Expected a file of texts, or a directory whose "
            "files have train, dev and test in their names."
        )
    if name.isdecimal():  # A cross-validation fold, such as `gad/1`.
        name = f"{path.resolve().parent.name}/{name}"
    files = _find_document_files(path, encoding) if path.is_dir() else {UNSPLIT_NAME: [path]}
    readers = {
        split: partial(_read_files, paths, expects_markers, encoding)
        for split, paths in files.items()
    }
    return Corpus(name, readers, origin, item_name="texts")


def read_train_and_dev(corpus: Corpus[Document]) -> tuple[list[Document], list[Document]]:
    """Return the train and dev splits. A missing dev split is held out, independently of the seed.

    Raises:
        GrasameError: The train split is missing, or too small for a holdout.
    """
    if dev := list(corpus.splits.get("dev", list)()):
        return corpus.read_train_split(), dev
    return corpus.split_holdout(seed=0)


def _find_document_files(directory: Path, encoding: str | None) -> dict[str, list[Path]]:
    unread_paths: set[Path] = set()

    def is_data_file(path: Path) -> bool:
        suffix = path.suffix.lower()
        # Corpora also keep label maps, metadata and BioC copies in `.json` files.
        if suffix in _DATA_SUFFIXES and (suffix != ".json" or _contains_texts(path, encoding)):
            return True
        unread_paths.add(path)
        return False

    hint = f"Expected {', '.join(_DATA_SUFFIXES)} files; in JSON, records with a `text`."
    files = find_split_files(
        directory,
        is_data_file,
        recursive=False,
        split_camel_case=True,
        on_unassigned="error",
        hint=hint,
    )
    if names := sorted(
        path.name
        for path in unread_paths
        if SPLIT_ALIASES.keys() & re.split("[^a-z]+", path.name.lower())
    ):
        logger.warning("Not read from %s: %s. %s", directory, ", ".join(names), hint)
    return files


def _contains_texts(json_path: Path, encoding: str | None) -> bool:
    entries = iter_json_entries(TextFile(json_path, encoding).lines(), str(json_path))
    return any(
        "text" in entry if isinstance(entry, dict) else isinstance(entry, str) and " " in entry
        for entry, _ in entries
    )


def _read_files(
    paths: list[Path], expects_markers: bool, encoding: str | None
) -> Iterator[Document]:
    for path in paths:
        file, overlap_count = TextFile(path, encoding), 0
        for document in _read_file(file, path.suffix.lower(), expects_markers):
            overlap_count += has_overlap_marker(document)
            yield document
        if overlap_count:
            logger.warning(
                "%s: %d sentences have a single marker such as `@CHEM-GENE$`, which is read as two "
                "overlapping mentions.",
                file,
                overlap_count,
            )


def _read_file(file: TextFile, suffix: str, expects_markers: bool) -> Iterator[Document]:
    lines = list(file.lines())
    first_line = next((line for line in lines if line.strip()), "")
    has_markers = expects_markers or MARKED_MENTION_PATTERN.search("".join(lines[:3]))
    if PASSAGE_PATTERN.match(first_line):
        yield from read_pubtator(lines, str(file))
    elif suffix in _TABLE_SUFFIXES or ("\t" in first_line and has_markers):
        yield from read_sentences(lines, str(file))
    elif suffix in _JSON_SUFFIXES or _JSON_START_PATTERN.match("".join(lines[:9])):
        for value, location in iter_json_entries(lines, str(file)):
            entry_number = location.rpartition(" ")[2]
            yield convert_to_document(value, entry_number, expects_markers, location)
    else:
        for line_number, line in enumerate(lines, 1):
            if text := line.rstrip():
                location = f"{file}, line {line_number}"
                yield convert_to_document(text, str(line_number), expects_markers, location)

"""Split names, and the assignment of a directory's files to splits."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from grasame_dgl.errors import GrasameError
from grasame_dgl.observer import logger

type SplitReaders[T] = Mapping[str, Callable[[], Iterable[T]]]

UNSPLIT_NAME = "all"
"""Name of the only split of a dataset that is not divided into splits."""
SPLIT_ALIASES = {
    "train": "train", "training": "train",
    "dev": "dev", "devel": "dev", "development": "dev",
    "val": "dev", "valid": "dev", "validation": "dev",
    "test": "test",
}  # fmt: skip
WRAPPER_DIRECTORIES = ("en", "xml", "json")
"""Subdirectories of a WebNLG release that lie between its root and its splits."""

_SPLIT_ORDER = ("train", "dev", "test", UNSPLIT_NAME)
_IGNORED_NAME_PATTERN = re.compile(r"\.|readme|licen[cs]e|dataset_infos?\.json", re.IGNORECASE)
_CAMEL_CASE_BOUNDARY_PATTERN = re.compile("(?<=[a-z])(?=[A-Z])")


def canonicalize_split_name(name: str) -> str:
    """Map an alias such as "validation" to train, dev or test. Other names are unchanged."""
    return SPLIT_ALIASES.get(name, name)


def find_split_files(
    directory: Path,
    is_data_file: Callable[[Path], bool],
    *,
    excluded: Collection[Path] = (),
    recursive: bool = True,
    split_camel_case: bool = False,
    on_unassigned: Literal["warn", "error"] = "warn",
    hint: str = "",
) -> dict[str, list[Path]]:
    """Assign the data files of a directory to splits.

    Subdirectories named after splits take precedence over files with a split in their name. If
    there are neither, all data files form the split `UNSPLIT_NAME`.

    Args:
        directory: The dataset's root.
        is_data_file: Selects data files. Hidden, readme and license files are always ignored.
        excluded: Paths to ignore.
        recursive: Whether to search subdirectories.
        split_camel_case: Whether a case change separates words, as in `CDR_TestSet.txt`.
        on_unassigned: The action if only some file names contain a split.
        hint: Description of the expected layout, for the error about a directory without data.

    Returns:
        The sorted paths of each non-empty split, in the order train, dev, test.

    Raises:
        GrasameError: `directory` is unreadable, has no data files or contains several datasets,
            or a file is unassigned and `on_unassigned` is "error".
    """
    finder = _SplitFinder(is_data_file, excluded, recursive, split_camel_case, on_unassigned)
    files_by_split = finder.find_named_splits(directory)
    if not files_by_split:
        subdirectories = [path for path in finder.list_children(directory) if path.is_dir()]
        if recursive:
            dataset_names = [path.name for path in subdirectories if finder.find_named_splits(path)]
            if dataset_names:
                raise GrasameError(
                    f"{directory} contains several datasets. "
                    f"Specify one of: {', '.join(dataset_names)}."
                )
        elif subdirectories:
            names = ", ".join(path.name for path in subdirectories)
            hint = f"{hint} Specify one of its subdirectories: {names}.".lstrip()
        files_by_split = {UNSPLIT_NAME: finder.list_data_files(directory)}
    if not any(files_by_split.values()):
        raise GrasameError(f"{directory} contains no data files. {hint}".rstrip())
    return {split: files_by_split[split] for split in _SPLIT_ORDER if files_by_split.get(split)}


@dataclass(frozen=True)
class _SplitFinder:
    """Directory traversal under the options of `find_split_files`."""

    is_data_file: Callable[[Path], bool]
    excluded: Collection[Path]
    recursive: bool
    split_camel_case: bool
    on_unassigned: Literal["warn", "error"]

    def find_named_splits(self, directory: Path) -> dict[str, list[Path]]:
        """Return the splits that subdirectory or file names declare; empty if there are none."""
        children = self.list_children(directory)
        if self.recursive and (files_by_split := self._search_subdirectories(children, directory)):
            return files_by_split
        return self._group_by_file_name(filter(self._is_selected, children))

    def list_data_files(self, directory: Path) -> list[Path]:
        paths: list[Path] = []
        for child in self.list_children(directory):
            if self.recursive and child.is_dir():
                paths += self.list_data_files(child)
            elif self._is_selected(child):
                paths.append(child)
        return paths

    def list_children(self, directory: Path) -> list[Path]:
        try:
            return sorted(
                path
                for path in directory.iterdir()
                if not _IGNORED_NAME_PATTERN.match(path.name) and path not in self.excluded
            )
        except OSError as error:
            raise GrasameError(f"Cannot read {directory}: {error.strerror}.") from error

    def _search_subdirectories(
        self, children: list[Path], directory: Path
    ) -> dict[str, list[Path]]:
        files_by_split: dict[str, list[Path]] = defaultdict(list)
        for child in children:
            if child.is_dir() and (split := SPLIT_ALIASES.get(child.name.lower())):
                files_by_split[split] += self.list_data_files(child)
        for name in (*WRAPPER_DIRECTORIES, "data"):
            if not files_by_split and (directory / name).is_dir():
                files_by_split = self.find_named_splits(directory / name)
        return files_by_split

    def _group_by_file_name(self, paths: Iterable[Path]) -> dict[str, list[Path]]:
        files_by_split: dict[str, list[Path]] = defaultdict(list)
        for path in paths:
            files_by_split[self._infer_split(path.stem)].append(path)
        unassigned_paths = files_by_split.pop(UNSPLIT_NAME, [])
        if files_by_split and unassigned_paths:
            problem = f"No split name in {', '.join(map(str, unassigned_paths))}"
            if self.on_unassigned == "error":
                raise GrasameError(
                    f"{problem}, unlike the other files in the directory. "
                    "Add train, dev or test to the file name, or move the file."
                )
            logger.warning("%s; not read.", problem)
        return files_by_split

    def _infer_split(self, stem: str) -> str:
        """Return the last split name among the words of `stem`, or `UNSPLIT_NAME`."""
        if self.split_camel_case:
            stem = _CAMEL_CASE_BOUNDARY_PATTERN.sub(" ", stem)
        words = reversed(re.split(r"[^a-z]+", stem.lower()))
        return next((SPLIT_ALIASES[word] for word in words if word in SPLIT_ALIASES), UNSPLIT_NAME)

    def _is_selected(self, path: Path) -> bool:
        return path.is_file() and self.is_data_file(path)

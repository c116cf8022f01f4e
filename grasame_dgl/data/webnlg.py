"""The WebNLG releases, and their lookup in GRASAME_DATA, the cache or a download."""

import os
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from grasame_dgl.errors import GrasameError
from grasame_dgl.observer import NULL_OBSERVER, Observer, logger
from grasame_dgl.utils.files import build_write_error

type EntryCounter = Callable[[Path], dict[str, int]]

LICENSE_NOTICE = (
    "WebNLG (Gardent et al. 2017) is under CC BY-NC-SA 4.0: non-commercial use, share alike."
)
_COMMIT = "587fa698bec705efbefe72a235a6019c2b9b8b6c"
ARCHIVE_URL = (
    f"https://gitlab.com/shimorina/webnlg-dataset/-/archive/{_COMMIT}/webnlg-dataset-{_COMMIT}.zip"
)
_ARCHIVE_FILENAME = "webnlg-dataset.zip"
# Test directories also contain the semantic parsing set, and partial copies of the generation set.
_EXCLUDED_SUBSETS = ("semantic-parsing", "without-refs", "no_lex", "unseen_with_lex")


class Release(NamedTuple):
    """A WebNLG release.

    Attributes:
        directory_name: Its directory in the WebNLG repository.
        entry_counts: Expected number of entries in each split.
    """

    directory_name: str
    entry_counts: dict[str, int]

    @property
    def name(self) -> str:
        """The name that runs and signatures record."""
        return f"webnlg/{self.directory_name}"


RELEASES = {
    short_name: Release(directory_name, {"train": train, "dev": dev, "test": test})
    for short_name, directory_name, train, dev, test in (
        ("webnlg", "release_v2.1", 12876, 1619, 1600),
        ("webnlg-constrained", "release_v2_constrained", 12895, 1594, 1606),
        ("webnlg-v2.1-constrained", "release_v2.1_constrained", 12895, 1594, 1606),
        ("webnlg2017", "webnlg_challenge_2017", 6940, 872, 1862),
        ("webnlg2020", "release_v3.0", 13211, 1667, 1779),
    )
}


def find_release(name: str) -> Release | None:
    """Return the release with this short name, directory name or recorded name, if any."""
    for short_name, release in RELEASES.items():
        if name in (short_name, release.directory_name, release.name):
            return release
    return None


def is_generation_data(name: str) -> bool:
    """Return whether a file name or `test_category` belongs to the graph-to-text task."""
    return not any(subset in name for subset in _EXCLUDED_SUBSETS)


def fetch_release(release: Release, count_entries: EntryCounter, observer: Observer) -> Path:
    """Locate a release under GRASAME_DATA or in the cache, or else download it into the cache.

    Args:
        release: The release.
        count_entries: Returns the entry count of each split in a directory, to verify a download.
        observer: Receives the download's progress.

    Returns:
        The release's directory.

    Raises:
        GrasameError: The download fails, the archive is invalid or the cache is not writable.
    """
    from platformdirs import user_cache_path

    cache_directory = user_cache_path("grasame-dgl")
    data_directory = os.environ.get("GRASAME_DATA")
    for root in [Path(data_directory), cache_directory] if data_directory else [cache_directory]:
        for directory in (root / release.name, root / release.directory_name):
            if directory.is_dir():
                return directory
    logger.info(LICENSE_NOTICE)
    cached_archive = cache_directory / _ARCHIVE_FILENAME
    release_directory = cache_directory / release.name
    try:
        cache_directory.mkdir(parents=True, exist_ok=True)
        # Files get their final names only after verification.
        with tempfile.TemporaryDirectory(dir=cache_directory, prefix=".partial-") as name:
            staging_directory, archive = Path(name), cached_archive
            if not archive.exists():
                archive = staging_directory / _ARCHIVE_FILENAME
                _download_archive(archive, cached_archive, observer)
            extracted = _extract_release(archive, release, staging_directory, count_entries)
            archive.replace(cached_archive)
            release_directory.parent.mkdir(exist_ok=True)
            if not release_directory.exists():
                extracted.replace(release_directory)
    except OSError as error:
        raise build_write_error(cache_directory, error) from error
    return release_directory


class _ProgressBarAdapter:
    """Adapts an `Observer` to the progress bar interface of pooch."""

    total = 0

    def __init__(self, observer: Observer) -> None:
        self._observer, self._is_started = observer, False

    def update(self, byte_count: int) -> None:
        if not self._is_started:
            self._observer.begin("Downloading WebNLG", self.total or None, "B")
            self._is_started = True
        self._observer.advance(byte_count)

    def reset(self) -> None:
        # pooch reports the total again after `reset`, which must not count twice.
        self._observer.end()
        self._observer = NULL_OBSERVER

    close = reset


def _download_archive(output_path: Path, cached_archive: Path, observer: Observer) -> None:
    import pooch
    import requests

    url = os.environ.get("GRASAME_WEBNLG_URL", ARCHIVE_URL)
    progress_bar = _ProgressBarAdapter(observer)
    download = pooch.HTTPDownloader(progressbar=progress_bar, chunk_size=2**16, timeout=60)
    try:
        download(url, output_path, None)
    except requests.RequestException as error:
        raise GrasameError(
            f"WebNLG could not be downloaded ({type(error).__name__}). Try again, or download "
            f"{url} manually and save it as {cached_archive}."
        ) from error
    finally:
        progress_bar.close()


def _extract_release(
    archive: Path, release: Release, staging_directory: Path, count_entries: EntryCounter
) -> Path:
    is_cached = archive.parent != staging_directory
    remedy = f"Delete {archive} and try again." if is_cached else "Try again."
    try:
        with zipfile.ZipFile(archive) as zip_file:
            members = [
                name
                for name in zip_file.namelist()
                if PurePosixPath(name).parts[1:2] == (release.directory_name,)
                and name.endswith(".xml")
            ]
            zip_file.extractall(staging_directory / "extracted", members)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise GrasameError(f"The WebNLG archive is corrupt ({error}). {remedy}") from error
    directory = next(staging_directory.glob(f"extracted/*/{release.directory_name}"), None)
    # Verify entry counts, not a hash: GitLab rebuilds its archives, which changes their hashes.
    entry_counts = count_entries(directory) if directory else {}
    if directory is None or entry_counts != release.entry_counts:
        raise GrasameError(
            f"The archive's {release.directory_name} has the entry counts {entry_counts}; "
            f"expected {release.entry_counts}. {remedy}"
        )
    return directory

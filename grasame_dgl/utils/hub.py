"""Locates the files of a model given as a directory or as a Hugging Face hub id."""

import re
from pathlib import Path

from grasame_dgl.errors import GrasameError

DEFAULT_BASE_MODEL = "google-t5/t5-small"
BUILT_IN_NAME = "built-in"
"""Name of the default run."""
BUILT_IN_DIRECTORIES = {
    BUILT_IN_NAME: Path(__file__).parent.with_name("default_model"),
    "built-in-webnlg": Path(__file__).parent.with_name("webnlg_model"),
}
"""The trained runs that are distributed with the package, by name."""

_HUB_ID_PATTERN = re.compile(r"\w[\w.-]*/\w[\w.-]*(:[\w.-]+)?")
# The hub accepts these ids of the original T5 models without an owner.
_UNQUALIFIED_T5_IDS = {f"t5-{size}" for size in ("small", "base", "large", "3b", "11b")}
_pinned_revisions: dict[str, str] = {}


def is_hub_id(name: str) -> bool:
    """Return whether `name` has the form `owner/name`, where `owner` is not a local path.

    If `owner` exists locally, `name` is treated as a mistyped path.
    """
    return bool(_HUB_ID_PATTERN.fullmatch(name)) and not Path(name).parent.exists()


def canonicalize_model_name(model: str) -> str:
    """Return an absolute path or a full hub id, which is valid in any working directory."""
    if Path(model).expanduser().is_dir():
        return str(Path(model).expanduser().resolve())
    return f"google-t5/{model}" if model in _UNQUALIFIED_T5_IDS else model


def get_public_name(model: str) -> str:
    """Return a hub id unchanged, or only the last component of a local path."""
    return model if is_hub_id(model) else Path(model).name


def get_pinned_revision(model: str) -> str | None:
    """Return the commit from which this process reads a hub model, once it has read a file."""
    return _pinned_revisions.get(model)


def find_model_file(model: str, filename: str) -> Path | None:
    """Locate one file of a model, downloading it if it is not in the hub cache.

    Within a process, all files of a hub model come from the commit of the first one.

    Args:
        model: A directory, a hub id or a key of `BUILT_IN_DIRECTORIES`.
        filename: Path of the file relative to the model's root.

    Returns:
        The local path, or None if the model has no such file. With `HF_HUB_OFFLINE`, that
        includes a file that is not in the model's cached snapshot.

    Raises:
        GrasameError: `model` is not a directory and cannot be fetched from the hub.
    """
    return _locate_file(model, filename, prefer_cache=True)


def refresh_model_file(model: str, filename: str) -> None:
    """Pin a hub model to its latest commit, or offline to the cached one, unless it is pinned."""
    _locate_file(model, filename, prefer_cache=model in _pinned_revisions)


def format_access_hint(model: str, error: BaseException | None) -> str | None:
    """Return the remedy if `error` was caused by a gated repository, or else None."""
    from huggingface_hub.errors import GatedRepoError

    while error and not isinstance(error, GatedRepoError):
        error = error.__cause__
    if error is None:
        return None
    return f"{model} is gated. Request access on its hub page, and log in with `hf auth login`."


def _locate_file(model: str, filename: str, prefer_cache: bool) -> Path | None:
    model = str(BUILT_IN_DIRECTORIES.get(model) or canonicalize_model_name(model))
    if Path(model).is_dir():
        return Path(model, filename) if Path(model, filename).is_file() else None

    from huggingface_hub import (
        _CACHED_NO_EXIST,
        errors,
        hf_hub_download,
        is_offline_mode,
        try_to_load_from_cache,
    )

    revision = _pinned_revisions.get(model)
    try:
        cached = prefer_cache and try_to_load_from_cache(model, filename, revision=revision)
        if cached is _CACHED_NO_EXIST:
            return None
        path = Path(cached or hf_hub_download(model, filename, revision=revision))
    except errors.RemoteEntryNotFoundError:
        return None
    except (OSError, ValueError) as error:
        # A downloaded snapshot does not record which files are absent.
        if revision and is_offline_mode():
            return None
        raise GrasameError(
            format_access_hint(model, error)
            or f"{model} is neither a directory nor a model that could be fetched from the "
            "Hugging Face hub. Check the name and the network connection. For a private model, "
            "log in with `hf auth login`."
        ) from error
    # The cache stores a file as snapshots/COMMIT/FILENAME.
    _pinned_revisions.setdefault(model, path.parents[filename.count("/")].name)
    return path

"""Read access to run directories. Opening a run needs no torch and executes no stored code."""

import json
import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel

from grasame_dgl.errors import GrasameError
from grasame_dgl.storage.manifest import Manifest
from grasame_dgl.storage.migrations import FORMAT_VERSION, migrate_manifest, migrate_settings
from grasame_dgl.utils.config import StrictSettings, read_config, validate_settings
from grasame_dgl.utils.hub import BUILT_IN_DIRECTORIES, find_model_file, is_hub_id

MANIFEST_FILE = "run.json"
CONFIG_FILE = "config.yaml"
WEIGHTS_FILE = "model.safetensors"
METRICS_FILE = "metrics.jsonl"
DEV_OUTPUTS_FILE = "outputs/dev.jsonl"
CHECKPOINT_FILE = "resume/state.safetensors"
DATA_SOURCE_FILE = "resume/data.txt"


@dataclass(frozen=True)
class RunDirectory[ManifestT: Manifest, SettingsT: StrictSettings]:
    """A run in a local directory or on the Hugging Face Hub. Each kind of run has a subclass.

    Attributes:
        name: The directory path, the Hub id, or `built-in`.
        manifest: The contents of `run.json`.
        settings: The contents of `config.yaml`.
    """

    name: str
    manifest: ManifestT
    settings: SettingsT

    kind: ClassVar[str]
    command: ClassVar[str]
    """The subcommand that creates this kind of run, for error messages."""
    manifest_type: ClassVar[type[Any]]
    settings_type: ClassVar[type[Any]]

    @classmethod
    def open(cls, run: str | Path) -> Self:
        """Read a run's manifest and settings, and migrate them to the current format.

        Args:
            run: A directory, a Hub id, or the string `built-in`.

        Raises:
            GrasameError: The run is missing, incomplete, corrupt, of another kind, or of a newer
                format version.
        """
        # A `Path` always refers to a local directory, even if it has the built-in run's name.
        run = run.absolute() if isinstance(run, Path) and str(run) in BUILT_IN_DIRECTORIES else run
        name = str(run)
        fields = _read_manifest_fields(run, cls.command)
        if fields["kind"] != cls.kind:
            raise GrasameError(
                f"Run '{name}' has kind '{fields['kind']}'; expected '{cls.kind}'. "
                f"Use a run created by `grasame-dgl {cls.command}`."
            )
        _check_required_keys(cls.manifest_type, fields, f"{name}/{MANIFEST_FILE}")
        try:
            manifest = cls.manifest_type.model_validate(fields)
        except ValueError as error:
            raise _make_corrupt_manifest_error(name) from error
        stored_settings = read_config(_get_required_file(name, CONFIG_FILE))
        values = migrate_settings(stored_settings, cls.kind, manifest.format_version)
        _check_required_keys(cls.settings_type, values, f"{name}/{CONFIG_FILE}")
        return cls(name, manifest, validate_settings(cls.settings_type, values))

    def is_writable(self) -> bool:
        """Return whether the run is a local directory to which outputs can be added."""
        return self.name not in BUILT_IN_DIRECTORIES and os.access(
            Path(self.name).expanduser(), os.W_OK
        )

    def get_file(self, name: str) -> Path:
        """Return the local path of a file of the run, downloading it if necessary.

        Raises:
            GrasameError: The run has no such file.
        """
        return _get_required_file(self.name, name)

    def read_word_set(self, name: str) -> set[str]:
        """Read a required file that contains one word per line."""
        return set(self.get_file(name).read_text().split())

    def read_records(self, name: str) -> list[dict[str, Any]]:
        """Read a JSON Lines file, ignoring an unterminated last line. A missing file is empty."""
        path = find_model_file(self.name, name)
        return [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]] if path else []


type AnyRun = RunDirectory[Any, Any]


def read_run_kind(run: str | Path, command: str) -> str:
    """Return the `kind` field of a run's manifest.

    Args:
        run: A directory, a Hub id, or the string `built-in`.
        command: The subcommand to suggest if the run does not exist.

    Raises:
        GrasameError: The run is missing, corrupt, or of a newer format version.
    """
    return _read_manifest_fields(run, command)["kind"]


def _read_manifest_fields(run: str | Path, command: str) -> dict[str, Any]:
    may_be_named_run = isinstance(run, str) and (run in BUILT_IN_DIRECTORIES or is_hub_id(run))
    if not may_be_named_run and not Path(run).expanduser().is_dir():
        raise GrasameError(
            f"Run directory '{run}' does not exist. Create one with `grasame-dgl {command}`."
        )
    try:
        stored = json.loads(_get_required_file(str(run), MANIFEST_FILE).read_bytes())
        if stored["format_version"] > FORMAT_VERSION:
            raise GrasameError(
                f"Run '{run}' has format version {stored['format_version']}, but this release "
                f"reads versions up to {FORMAT_VERSION}. Upgrade grasame-dgl."
            )
        fields = migrate_manifest(stored)
    except (ValueError, KeyError, TypeError) as error:
        raise _make_corrupt_manifest_error(str(run)) from error
    if "kind" not in fields:
        raise _make_corrupt_manifest_error(str(run))
    return fields


def _check_required_keys(schema: type[BaseModel], keys: Collection[str], path: str) -> None:
    """Reject missing keys, because today's defaults may differ from the values used in training."""
    if missing_keys := [key for key in schema.model_fields if key not in keys]:
        raise GrasameError(
            f"'{path}' is missing required keys: {', '.join(missing_keys)}. "
            "Restore the file that training wrote."
        )


def _make_corrupt_manifest_error(run_name: str) -> GrasameError:
    return GrasameError(
        f"'{run_name}/{MANIFEST_FILE}' is corrupt or was not written by grasame-dgl. "
        "Restore it from a backup."
    )


def _get_required_file(run_name: str, file_name: str) -> Path:
    if path := find_model_file(run_name, file_name):
        return path
    if file_name == WEIGHTS_FILE:
        raise GrasameError(
            f"Run '{run_name}' has no weights yet. "
            f"Complete an epoch with: train --resume --out {run_name}"
        )
    raise GrasameError(f"Run directory '{run_name}' is missing the required file '{file_name}'.")

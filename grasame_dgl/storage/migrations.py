"""Upgrades runs of earlier format versions in memory. Stored files are not modified.

To add a setting, add its key to the entry of the next format version in `MIGRATIONS`, with the
value that reproduces the behavior of earlier runs:

    5: Migration(added_settings={"graph-to-text": {"new_setting": False}}),
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Migration:
    """What a format version added, with the values implied by runs of the previous version.

    Attributes:
        added_manifest_fields: New keys of `run.json`.
        added_settings: New keys of `config.yaml`, by run kind. A callable value receives the
            stored settings and returns the value.
        renamed_values: By setting, the old values whose meaning moved to a new value.
        added_fields_by_kind: New keys of `run.json` that only some kinds of run have.
    """

    added_manifest_fields: Mapping[str, object] = field(default_factory=dict)
    added_settings: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    renamed_values: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    added_fields_by_kind: Mapping[str, Mapping[str, object]] = field(default_factory=dict)


MIGRATIONS = {
    2: Migration(
        added_manifest_fields={"kind": "graph-to-text"},
        added_settings={
            "graph-to-text": {
                "complete": False,
                "cuda_graph": True,
                "lora_optimiser": "adamw",
                "sampled_softmax": False,
            }
        },
    ),
    3: Migration(
        added_settings={
            "pretraining": {"dropout": None},
            "task": {
                "dropout": None,
                "evidence": False,
                "projection_pace": 1.0,
                "threshold": lambda stored: 0.5 if stored.get("task") == "sentences" else "auto",
                "word_model": 0.0,
            },
        }
    ),
    4: Migration(
        added_fields_by_kind={"pretraining": {"line_counts": {}}, "task": {"line_counts": {}}},
        added_settings={
            "graph-to-text": {"linearization": "words", "replay": 1.0},
            "pretraining": {"name_case": "ignore"},
            "task": {
                "infer_titles": False,
                "name_case": "ignore",
                "negative_labels": "0 0.0 false no none negative no_relation other".split(),
                "variant_ids": False,
            },
        },
        renamed_values={"init": {"built-in": "built-in-webnlg"}},
    ),
}
"""The migration to each format version from the version before it."""

FORMAT_VERSION = max(MIGRATIONS)
_FIRST_VERSION_WITH_TAILS = 3


def migrate_manifest(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields of a stored `run.json`, plus those added by later format versions.

    `format_version` keeps its stored value, which the other migrations need.
    """
    fields = dict(stored)
    for migration in _get_pending_migrations(stored["format_version"]):
        fields = {**migration.added_manifest_fields, **fields}
        fields = {**migration.added_fields_by_kind.get(fields.get("kind", ""), {}), **fields}
    return fields


def get_added_settings(
    kind: str, format_version: int, settings: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the settings added after `format_version`, with the values that its runs imply.

    Args:
        kind: The kind of run.
        format_version: The version with which the run was stored.
        settings: The run's stored settings.
    """
    return {
        key: value(settings) if callable(value) else value
        for migration in _get_pending_migrations(format_version)
        for key, value in migration.added_settings.get(kind, {}).items()
    }


def migrate_settings(stored: Mapping[str, Any], kind: str, format_version: int) -> dict[str, Any]:
    """Return the values of a stored `config.yaml`, plus those added after `format_version`."""
    values = {**get_added_settings(kind, format_version, stored), **stored}
    for migration in _get_pending_migrations(format_version):
        for key, new_values in migration.renamed_values.items():
            if isinstance(values.get(key), str):
                values[key] = new_values.get(values[key], values[key])
    return values


def migrate_embeddings(
    tensors: Mapping[str, "Tensor"], format_version: int, entity_count: int
) -> dict[str, "Tensor"]:
    """Return the tensors of `embeddings.safetensors`, with `tails` added for format version 2.

    The added table has shape (entity_count, 0).
    """
    if format_version >= _FIRST_VERSION_WITH_TAILS:
        return dict(tensors)
    import torch

    return {"tails": torch.empty(entity_count, 0, dtype=torch.int32), **tensors}


def _get_pending_migrations(format_version: int) -> list[Migration]:
    return [MIGRATIONS[version] for version in sorted(MIGRATIONS) if version > format_version]

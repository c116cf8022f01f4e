"""The hashes that name a suite's run directories. They must stay stable across releases."""

import hashlib
import json
from collections.abc import Mapping

from grasame_dgl.storage.migrations import get_added_settings

KEY_LENGTH = 12

_BASELINE_FORMAT_VERSION = 3
"""Every setting of this format version is hashed; later ones only if they change the run."""


def select_hashed_settings(values: Mapping[str, object], kind: str) -> dict[str, object]:
    """Return the settings that identify a run, in their original order.

    A setting added after the baseline format version is omitted if it has the value that its
    migration assigns to older runs. Such runs are equivalent, so they keep their directory and are
    reused. Any other value, including a new default, changes the hash.

    Args:
        values: All settings of the run.
        kind: The run's kind, which selects the migrations.
    """
    migrated_values = get_added_settings(kind, _BASELINE_FORMAT_VERSION, values)
    return {
        key: value
        for key, value in values.items()
        if key not in migrated_values or value != migrated_values[key]
    }


def compute_key(*parts: object) -> str:
    """Return a short hash of JSON-serializable `parts` that ignores the order of mapping keys."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:KEY_LENGTH]

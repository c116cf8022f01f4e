"""The user-facing exception type, and helpers for building its messages."""

import importlib
from types import ModuleType

_MAX_SUMMARY_LENGTH = 200


class GrasameError(Exception):
    """An error that the user can correct. The message states the cause and the remedy."""

    exit_code = 1


def import_optional(module: str, extra: str) -> ModuleType:
    """Import an optional dependency.

    Args:
        module: Dotted name of the module.
        extra: The package extra that installs it.

    Raises:
        GrasameError: The module cannot be imported.
    """
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise GrasameError(
            f"The optional dependency {module.partition('.')[0]} is required. "
            f'Run: pip install "grasame-dgl[{extra}]"'
        ) from error


def summarize_error(error: object) -> str:
    """Return the first line of another library's error, truncated to 200 characters."""
    return str(error).strip().partition("\n")[0][:_MAX_SUMMARY_LENGTH]

"""Atomic file output: after a crash, a file has either its old or its new content."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from grasame_dgl.errors import GrasameError


@contextmanager
def atomic_output_path(path: Path) -> Iterator[Path]:
    """Provide a temporary path that replaces `path` when the block exits without an error.

    Args:
        path: The destination. Missing parent directories are created.

    Yields:
        The temporary path to write, in the same directory as `path`.

    Raises:
        GrasameError: An `OSError` occurred. The previous content of `path` is intact.
    """
    temporary_path = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary_path
        with temporary_path.open("rb+") as file:
            os.fsync(file.fileno())
        temporary_path.replace(path)
    except OSError as error:
        raise build_write_error(path, error) from error
    finally:
        if temporary_path.is_file():
            temporary_path.unlink()


def write_atomically(path: Path, content: str | bytes) -> None:
    """Write `content` to `path` through `atomic_output_path`. Text is encoded as UTF-8."""
    with atomic_output_path(path) as temporary_path:
        temporary_path.write_bytes(content.encode() if isinstance(content, str) else content)


def write_json(path: Path, value: object) -> None:
    """Write `value` to `path` atomically, as indented JSON."""
    write_atomically(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """Write `lines` to `path` atomically, appending a newline to each."""
    write_atomically(path, "".join(f"{line}\n" for line in lines))


def write_json_lines(path: Path, records: Iterable[object]) -> None:
    """Write `records` to `path` atomically, as JSON Lines."""
    write_lines(path, (json.dumps(record, ensure_ascii=False) for record in records))


def build_write_error(path: Path, error: OSError) -> GrasameError:
    """Return the user-facing error for an `OSError` raised while writing `path`."""
    return GrasameError(
        f"Cannot write {path}: {error.strerror or error}. "
        "Free disk space or choose a writable path; previously saved files are intact."
    )

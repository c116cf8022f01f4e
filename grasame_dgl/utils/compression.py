"""Limits on the decompressed size of gzip files and zip archives."""

import gzip
import zlib
from pathlib import Path

from grasame_dgl.errors import GrasameError, summarize_error

MAX_DECOMPRESSED_BYTES = 2**30
MAX_COMPRESSION_RATIO = 200
_RATIO_EXEMPT_BYTES = 2**22
"""A small file can exceed the ratio, because it cannot exhaust the memory."""
_CHUNK_BYTES = 2**20


def validate_decompressed_size(size: int, compressed_size: int, source_name: str) -> None:
    """Raise `GrasameError`, naming `source_name`, if `size` bytes exceed a limit."""
    if size > MAX_DECOMPRESSED_BYTES:
        limit = f"{MAX_DECOMPRESSED_BYTES // 2**20:,} MiB"
    elif size > max(_RATIO_EXEMPT_BYTES, MAX_COMPRESSION_RATIO * compressed_size):
        limit = f"{MAX_COMPRESSION_RATIO} times its compressed size"
    else:
        return
    raise GrasameError(
        f"{source_name}: the decompressed size exceeds the limit of {limit}. "
        "If you trust the file, convert it to uncompressed text."
    )


def validate_gzip(path: Path) -> None:
    """Decompress `path` in constant memory, to check its size and its checksum before any use.

    Raises:
        GrasameError: The file is not gzip, is truncated or corrupt, or exceeds a size limit.
        OSError: The file cannot be read.
    """
    size = 0
    try:
        with path.open("rb") as compressed_file, gzip.open(compressed_file) as file:
            while chunk := file.read(_CHUNK_BYTES):
                size += len(chunk)
                validate_decompressed_size(size, compressed_file.tell(), str(path))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise GrasameError(
            f"{path} is not a complete gzip file ({summarize_error(error)})."
        ) from error

"""Decodes a file or standard input into lines of text."""

import gzip
import io
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, cast

from grasame_dgl.errors import GrasameError
from grasame_dgl.observer import logger
from grasame_dgl.utils.compression import validate_gzip

MAX_LINE_CHARACTERS = 2**28
STDIN_PATH = "-"
# Ordered from strictest to most permissive: almost any byte sequence is valid cp1252.
_CANDIDATE_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


@dataclass(frozen=True)
class TextFile:
    """A text input. `str(file)` is its name in error messages.

    Attributes:
        path: The file's path, or "-" for standard input. A name that ends in .gz is decompressed.
        encoding: The codec name, or None to detect UTF-8, UTF-16 or cp1252.
    """

    path: Path
    encoding: str | None = None

    def __str__(self) -> str:
        return "standard input" if str(self.path) == STDIN_PATH else str(self.path)

    @property
    def is_compressed(self) -> bool:
        """Whether the name ends in .gz."""
        return self.path.suffix.lower() == ".gz"

    @property
    def stem(self) -> str:
        """The name without .gz and without `suffix`."""
        return Path(self.path.stem).stem if self.is_compressed else self.path.stem

    @property
    def suffix(self) -> str:
        """The lower-case suffix of the content: ".csv" for both `a.csv` and `a.csv.gz`."""
        return (Path(self.path.stem) if self.is_compressed else self.path).suffix.lower()

    def lines(self) -> Iterator[str]:
        """Yield each line with its terminator normalized to LF and without a byte order mark.

        Raises:
            GrasameError: The file cannot be read or decoded, or a line is too long.
        """
        try:
            with (
                self.open_binary() as stream,
                io.TextIOWrapper(stream, self._detect_encoding(stream)) as file,
            ):
                lines = iter(lambda: file.readline(MAX_LINE_CHARACTERS), "")
                for line_number, line in enumerate(lines, 1):
                    if len(line) == MAX_LINE_CHARACTERS:
                        raise GrasameError(
                            f"{self}, line {line_number}: exceeds the limit of 2^28 characters."
                        )
                    if "\0" in line:
                        raise UnicodeError
                    yield line.removeprefix("\ufeff")
        except (UnicodeError, LookupError) as error:
            raise GrasameError(
                f"{self} is not text in {self.encoding or 'a recognized encoding'}. "
                "Save it as UTF-8, or specify its encoding with --encoding."
            ) from error
        except OSError as error:
            raise GrasameError(f"Cannot read {self}: {error.strerror}.") from error

    def open_binary(self) -> BinaryIO:
        """Open the decompressed content.

        Raises:
            GrasameError: A gzip file is corrupt or exceeds a size limit.
            OSError: The file cannot be opened.
        """
        if str(self.path) == STDIN_PATH:
            return open(sys.stdin.fileno(), "rb", closefd=False)
        if self.is_compressed:
            validate_gzip(self.path)
            return cast(BinaryIO, gzip.open(self.path))
        return self.path.open("rb")

    def _detect_encoding(self, stream: BinaryIO) -> str:
        # Detection reads the whole input and rewinds, which a pipe does not support.
        if self.encoding or not stream.seekable():
            return self.encoding or "utf_8"
        from charset_normalizer import from_bytes

        start_offset = stream.tell()
        matches = from_bytes(stream.read(), cp_isolation=_CANDIDATE_ENCODINGS, threshold=100)
        stream.seek(start_offset)
        encodings = (match.encoding for match in matches)
        encoding = min(encodings, key=_CANDIDATE_ENCODINGS.index, default="utf_8")
        if not encoding.startswith("utf"):
            logger.warning(
                "%s is not valid UTF-8, and is read as %s (Western European). If its names look "
                "wrong, specify the encoding with --encoding, or save it as UTF-8.",
                self,
                encoding,
            )
        return encoding


def read_text(path: Path, encoding: str | None = None) -> str:
    """Return the whole content of `path`, decoded as by `TextFile.lines`."""
    return "".join(TextFile(path, encoding).lines())

"""Reader for the UMLS Metathesaurus in Rich Release Format (RRF): pipe-terminated fields."""

import sys
from collections.abc import Iterator
from pathlib import Path

from grasame_dgl.data.example import Triple
from grasame_dgl.errors import GrasameError
from grasame_dgl.utils.text_file import TextFile

RELATIONS_FILE, NAMES_FILE = "MRREL.RRF", "MRCONSO.RRF"
_NOT_SUPPRESSED = ("N", "")


def find_directory(path: Path) -> Path | None:
    """Return the RRF directory, given an RRF file, that directory or its parent; else None."""
    if path.suffix.upper() == ".RRF":
        return path.parent
    for directory in (path, path / "META"):
        if (directory / RELATIONS_FILE).exists() or (directory / NAMES_FILE).exists():
            return directory
    return None


def read_triples(directory: Path) -> Iterator[Triple]:
    """Yield the unsuppressed relations between distinct concepts.

    A row states how CUI2 relates to CUI1, so CUI2 is the head.

    Raises:
        GrasameError: A row has the wrong number of fields.
    """
    for row in _read_rows(directory / RELATIONS_FILE, 16):
        tail, relation, head, attribute, suppression = row[0], row[3], row[4], row[7], row[14]
        if head != tail and suppression in _NOT_SUPPRESSED:
            yield head, attribute or relation, tail


def read_names(directory: Path) -> dict[str, list[str]]:
    """Return the unsuppressed English names of each concept, preferred name first.

    Raises:
        GrasameError: A row has the wrong number of fields.
    """
    names_by_concept: dict[str, list[str]] = {}
    for row in _read_rows(directory / NAMES_FILE, 18):
        concept, language, name, suppression = row[0], row[1], row[14], row[16]
        if language == "ENG" and suppression in _NOT_SUPPRESSED:
            names = names_by_concept.setdefault(sys.intern(concept), [])
            is_preferred = (row[2], row[4], row[6]) == ("P", "PF", "Y")
            names.insert(0 if is_preferred else len(names), name)
    return {concept: list(dict.fromkeys(names)) for concept, names in names_by_concept.items()}


def _read_rows(path: Path, field_count: int) -> Iterator[list[str]]:
    for line_number, line in enumerate(TextFile(path, "utf_8").lines(), 1):
        row = line.rstrip("\n").split("|")
        if len(row) in (field_count, field_count + 1):
            yield row
        elif line.strip():
            raise GrasameError(
                f"{path}, line {line_number}: expected {field_count} fields, found "
                f"{len(row) - (not row[-1])}. Use the file as MetamorphoSys writes it."
            )

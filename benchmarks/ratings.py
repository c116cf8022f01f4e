"""Human evaluation as in the paper's Table 4: blinded rating sheets, and their scoring."""

import json
import random
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import TypedDict

from grasame_dgl.data.example import Example
from grasame_dgl.data.normalization import normalize_triple
from grasame_dgl.data.readers.table import detect_delimiter, iter_rows
from grasame_dgl.errors import GrasameError
from grasame_dgl.utils.files import write_atomically, write_json
from grasame_dgl.utils.spreadsheet import format_spreadsheet
from grasame_dgl.utils.text_file import TextFile

CRITERIA = ("fluency", "meaning")
KEY_FILE = "key.json"
SHEETS_DIRECTORY = "sheets"

_REFERENCE_SYSTEM = "reference"
_HEADER = ("item", "facts", "text", *CRITERIA)
_INSTRUCTIONS = """\
Rate each text from 1 (worst) to 7 (best), in whole numbers, in both of the last two columns.

fluency   Is the text natural, grammatical and easy to read? Ignore the facts.
meaning   Does it state all the facts, correctly, and nothing else? Look out for what it adds.

Rate each row by itself, without consulting anyone. Save the sheet as CSV under the same name.
"""


class RatingsReport(TypedDict):
    """The output of `ratings score --json`. `means` is keyed by system, then by criterion."""

    raters: int
    texts: int
    means: dict[str, dict[str, float]]
    fleiss_kappa: dict[str, float | None]


def export_sheets(
    examples: Sequence[Example],
    texts_by_system: Mapping[str, Sequence[str]],
    study_directory: Path,
    graph_count: int,
    rater_count: int,
    seed: int,
) -> list[Path]:
    """Write one sheet per rater. All sheets have the same items, each in a different order.

    Args:
        examples: The graphs to sample from. Those without references are skipped.
        texts_by_system: Each system's texts, aligned with `examples`.
        study_directory: Receives the sheets, the instructions and the key.
        graph_count: The maximum number of graphs to sample.
        rater_count: The number of sheets.
        seed: The seed for sampling and shuffling.

    Returns:
        The paths of the sheets.

    Raises:
        GrasameError: `study_directory` is not empty, or a system is named `reference`.
    """
    if study_directory.exists() and (
        not study_directory.is_dir() or any(study_directory.iterdir())
    ):
        raise GrasameError(
            f"'{study_directory}' is not an empty directory and may contain ratings. "
            "Use another --out."
        )
    if _REFERENCE_SYSTEM in texts_by_system:
        raise GrasameError(
            f"The system name '{_REFERENCE_SYSTEM}' is reserved for the reference texts. "
            "Rename the file."
        )
    rng = random.Random(seed)
    eligible_indices = [index for index, example in enumerate(examples) if example.references]
    items = []
    for index in rng.sample(eligible_indices, min(graph_count, len(eligible_indices))):
        items.append((_REFERENCE_SYSTEM, index, rng.choice(examples[index].references)))
        items += [(system, index, texts[index]) for system, texts in texts_by_system.items()]
    rng.shuffle(items)

    key, rows = {}, []
    for number, (system, index, text) in enumerate(items, 1):
        item_id = f"item-{number}"
        key[item_id] = {"system": system, "graph": index}
        facts = (" | ".join(normalize_triple(triple)) for triple in examples[index].triples)
        rows.append([item_id, " ; ".join(facts), " ".join(text.split()), "", ""])

    sheets_directory = study_directory / SHEETS_DIRECTORY
    sheet_paths = [sheets_directory / f"rater-{index + 1}.csv" for index in range(rater_count)]
    for path in sheet_paths:
        write_atomically(path, format_spreadsheet([_HEADER, *rng.sample(rows, len(rows))]))
    write_atomically(sheets_directory / "instructions.txt", _INSTRUCTIONS)
    write_json(study_directory / KEY_FILE, key)
    return sheet_paths


def score_sheets(study_directory: Path) -> RatingsReport:
    """Return each system's mean ratings, and the agreement between raters.

    Raises:
        GrasameError: The key or the sheets are missing, or a sheet is incomplete or invalid.
    """
    key_path, sheets_directory = study_directory / KEY_FILE, study_directory / SHEETS_DIRECTORY
    if not key_path.is_file():
        raise GrasameError(
            f"'{study_directory}' has no {KEY_FILE}. Pass the directory from `ratings export`."
        )
    key = json.loads(key_path.read_bytes())
    sheets = [_read_sheet(path, key) for path in sorted(sheets_directory.glob("*.csv"))]
    if not sheets:
        raise GrasameError(f"'{sheets_directory}' contains no CSV sheets.")

    def compute_mean(system: str, criterion: str) -> float:
        item_ids = [item_id for item_id in key if key[item_id]["system"] == system]
        return fmean(sheet[item_id][criterion] for sheet in sheets for item_id in item_ids)

    def compute_agreement(criterion: str) -> float | None:
        ratings = [[sheet[item_id][criterion] for item_id in key] for sheet in sheets]
        return compute_fleiss_kappa(ratings)

    return {
        "raters": len(sheets),
        "texts": len(key),
        "means": {
            system: {criterion: compute_mean(system, criterion) for criterion in CRITERIA}
            for system in sorted({entry["system"] for entry in key.values()})
        },
        "fleiss_kappa": {criterion: compute_agreement(criterion) for criterion in CRITERIA},
    }


def compute_fleiss_kappa(ratings_by_rater: Sequence[Sequence[int]]) -> float | None:
    """Return Fleiss' κ, or None if it is undefined: with one rater or one distinct rating."""
    from nltk.metrics.agreement import AnnotationTask

    annotations = [
        (rater_index, item_index, rating)
        for rater_index, ratings in enumerate(ratings_by_rater)
        for item_index, rating in enumerate(ratings)
    ]
    if len(ratings_by_rater) < 2 or len({rating for *_, rating in annotations}) < 2:
        return None
    # Fleiss' κ is the multi-rater form of Scott's π. NLTK's `multi_kappa` is a different statistic.
    return float(AnnotationTask(annotations).pi())


def _read_sheet(path: Path, item_ids: Collection[str]) -> dict[str, dict[str, int]]:
    """Return the ratings by item id, then by criterion."""
    ratings: dict[str, dict[str, int]] = {}
    for location, row in _iter_sheet_rows(path):
        item_id = row.get("item", "")
        if item_id not in item_ids:
            raise GrasameError(f"{location}: item {item_id!r} is not in {KEY_FILE}.")
        if item_id in ratings:
            raise GrasameError(f"{location}: item {item_id!r} is rated twice.")
        ratings[item_id] = {
            criterion: _parse_rating(row.get(criterion, ""), criterion, location)
            for criterion in CRITERIA
        }
    if missing_ids := [item_id for item_id in item_ids if item_id not in ratings]:
        raise GrasameError(
            f"{path} is missing {len(missing_ids)} of the {len(item_ids)} rows, "
            f"such as {missing_ids[0]}."
        )
    return ratings


def _iter_sheet_rows(path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield the location and the cells, by column name, of each row below the header."""
    lines = list(TextFile(path).lines())
    header: list[str] = []
    for line_number, cells in iter_rows(lines, detect_delimiter(lines, len(_HEADER)), len(_HEADER)):
        if header:
            yield f"{path}, line {line_number}", dict(zip(header, cells, strict=False))
        elif {"item", *CRITERIA} <= {cell.lower() for cell in cells}:
            header = [cell.lower() for cell in cells]
    if not header:
        raise GrasameError(f"{path} has no header with the columns item, {' and '.join(CRITERIA)}.")


def _parse_rating(cell: str, criterion: str, location: str) -> int:
    if not re.fullmatch(r"[1-7]([.,]0+)?", cell):
        raise GrasameError(
            f"{location}: {criterion} is {cell or 'blank'}; expected a whole number from 1 to 7."
        )
    return int(cell[0])

import csv
import json

import pytest

from grasame_dgl.benchmarks.ratings import compute_fleiss_kappa

FLUENCY_BY_TEXT = {"Good text.": 6, "'=BAD()": 2}
EXPORT_ARGUMENTS = ("ratings", "export", "--data", "demo", "--out", "study", "--graphs", 4)


@pytest.fixture
def sheets(run_cli, tmp_path):
    """The rows of each exported sheet, by path."""
    (tmp_path / "ours.txt").write_text("Good text.\n" * 6)
    (tmp_path / "theirs.txt").write_text("=BAD()\n" * 6)
    result = run_cli(*EXPORT_ARGUMENTS, "--hypotheses", "ours.txt", "--hypotheses", "theirs.txt")
    paths = [tmp_path / name for name in result.stdout.split()]
    return {path: list(csv.reader(path.read_text("utf-8-sig").splitlines())) for path in paths}


def complete_sheets(sheets, edit_rows=lambda rows: rows):
    """Save rated sheets as a spreadsheet might: UTF-16, semicolons, and a line above the header."""
    for path, (header, *rows) in sheets.items():
        rated_rows = [[*row[:3], FLUENCY_BY_TEXT.get(row[2], 7), "4"] for row in rows]
        with path.open("w", encoding="utf-16", newline="") as file:
            csv.writer(file, delimiter=";").writerows([["Thanks!"], header, *edit_rows(rated_rows)])


def test_sheets_are_blinded_and_shuffled(sheets):
    first_sheet, second_sheet, _ = sheets.values()
    assert first_sheet != second_sheet
    assert sorted(first_sheet) == sorted(second_sheet)
    assert len(first_sheet) == 1 + 4 * 3
    assert not any(name in str(first_sheet) for name in ("ours.txt", "theirs", "reference"))


def test_score_reports_means_and_agreement(run_cli, sheets):
    complete_sheets(sheets)
    report = json.loads(run_cli("ratings", "score", "study", "--json").stdout)
    fluency_by_system = {system: means["fluency"] for system, means in report["means"].items()}
    assert fluency_by_system == {"ours.txt": 6, "theirs.txt": 2, "reference": 7}
    assert report["fleiss_kappa"] == {"fluency": 1, "meaning": None}
    table = " ".join(run_cli("ratings", "score", "study").stdout.split())
    assert table.endswith("theirs.txt 2.00 4.00 Fleiss' κ, 3 raters 1.00 undefined")


def test_export_rejects_nonempty_directory(run_cli, sheets):
    result = run_cli(*EXPORT_ARGUMENTS, "--hypotheses", "ours.txt", expect_success=False)
    assert "not an empty directory" in result.stderr


@pytest.mark.parametrize(
    ("edit_rows", "expected_message"),
    [
        (lambda rows: [[*rows[0][:4], 8], *rows[1:]], "rater-1.csv, line 3: meaning is 8"),
        (lambda rows: [rows[0][:3], *rows[1:]], "fluency is blank"),
        (lambda rows: rows[1:], "missing 1 of the 12 rows"),
        (lambda rows: rows + rows[:1], "rated twice"),
        (lambda rows: [["item-99", *rows[0][1:]], *rows], "'item-99' is not in key.json"),
    ],
)
def test_score_rejects_invalid_sheet(run_cli, sheets, edit_rows, expected_message):
    complete_sheets(sheets, edit_rows)
    assert expected_message in run_cli("ratings", "score", "study", expect_success=False).stderr


def test_fleiss_kappa_matches_closed_form():
    observed_agreement = (1 + 1 / 3 + 1 / 3 + 1) / 4
    chance_agreement = (6 / 12) ** 2 + (6 / 12) ** 2
    expected = (observed_agreement - chance_agreement) / (1 - chance_agreement)
    ratings_by_rater = [[1, 1, 1, 2], [1, 1, 2, 2], [1, 2, 2, 2]]
    assert compute_fleiss_kappa(ratings_by_rater) == pytest.approx(expected)

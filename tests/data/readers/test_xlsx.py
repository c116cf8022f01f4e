import datetime
import io
import zipfile

import openpyxl
import pytest

from grasame_dgl import GrasameError

ROWS = [("name", "price"), ("Axe", 39)]


def build_workbook(edit_sheet=None, **rows_by_sheet):
    workbook, buffer = openpyxl.Workbook(), io.BytesIO()
    for title, rows in rows_by_sheet.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    if edit_sheet:
        edit_sheet(sheet)
    workbook.save(buffer)
    return buffer.getvalue()


def replace_in_sheet(old, new):
    buffer = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(build_workbook(tools=ROWS))) as source,
        zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as target,
    ):
        for name in source.namelist():
            content = source.read(name)
            target.writestr(name, content.replace(old, new) if "sheet2" in name else content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (7, "000", "007"),
        (0.07, "0%", "7%"),
        (1.255, "0.0", "1.255"),
        (-1200.5, '#,##0.00 "kg";[Red]-0.00', "-1200.50 kg"),
        (39, "[$€-407]#,##0", "€39"),
        (2_500_000, '0.0,,"M"', "2500000"),
        (True, "General", "true"),
        (datetime.date(1907, 7, 11), "mm-dd-yy", "11 July 1907"),
        (datetime.date(1907, 7, 1), "mmm-yy", "July 1907"),
    ],
)
def test_cell_keeps_its_value_and_unit(write_and_read, value, number_format, expected):
    def set_value(sheet):
        sheet["B2"], sheet["B2"].number_format = value, number_format

    (example,) = write_and_read("a.xlsx", build_workbook(set_value, tools=ROWS))
    assert example.triples == (("Axe", "price", expected),)


def test_merged_cell_applies_to_each_of_its_rows(write_and_read):
    content = build_workbook(lambda sheet: sheet.merge_cells("B2:B3"), tools=[*ROWS, ("Saw",)])
    assert write_and_read("a.xlsx", content)[1].triples == (("Saw", "price", "39"),)


def test_node_sheet_is_joined_and_notes_are_ignored(write_and_read):
    content = build_workbook(
        notes=[("Exported in May",)],
        Nodes=[("id", "name"), (1, "Ida"), (2, "Ole")],
        Edges=[("source", "relation", "target"), (1, "knows", 2)],
    )
    assert write_and_read("a.xlsx", content)[0].triples == (("Ida", "knows", "Ole"),)


def test_several_tables_require_sheet_option(write_and_read):
    content = build_workbook(old=ROWS, new=[ROWS[0], ("Axe", 45)])
    with pytest.raises(GrasameError, match=r"old, new\. Choose one with --sheet"):
        write_and_read("a.xlsx", content)
    assert write_and_read("a.xlsx", content, sheet="new")[0].triples[0][2] == "45"


def test_wrong_declared_dimensions_do_not_truncate_sheet(write_and_read):
    assert len(write_and_read("a.xlsx", replace_in_sheet(b'"A1:B2"', b'"A1:A1"'))) == 1


INVALID_SHEETS = {
    "formula": (b"<v>39</v>", b"<f>1+1</f>", "cell B2: the formula has no stored result"),
    "error": (b't="n"><v>39', b't="e"><v>#REF!', "cell B2: has the error #REF!"),
    "size": (b"<sheetData>", b"<sheetData>" + b" " * 2**23, "200 times its compressed size"),
    "nesting": (b"<sheetData>", b"<a>" * 300 + b"</a>" * 300 + b"<sheetData>", "depth"),
    "entities": (b"<worksheet", b'<!DOCTYPE a [<!ENTITY b "c">]><worksheet', "DOCTYPE"),
    "merged-range": (b"</sheetData>", b'</sheetData><mergeCell ref="A1:A9999999"/>', "merged"),
    "rows": (b'<row r="2"', b'<row r="999999999"', "limit of 1,048,576 rows"),
    "malformed": (b"</sheetData>", b"", "not a readable workbook"),
}


@pytest.mark.parametrize("name", INVALID_SHEETS)
def test_invalid_workbook_is_rejected(write_and_read, name):
    old, new, message = INVALID_SHEETS[name]
    with pytest.raises(GrasameError, match=message):
        write_and_read("a.xlsx", replace_in_sheet(old, new))

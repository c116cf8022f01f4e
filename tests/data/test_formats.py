import csv
import io
import json

import pytest

from grasame_dgl import GrasameError, open_corpus
from grasame_dgl.data.example import MAX_TRIPLES

MILL = (("Moulin Bleu", "town", "Besançon"), ("Moulin Bleu", "built", "1820"))
POND = (("Étang Noir", "depth", "4,5 m"),)
PIPE_DELIMITED = (
    "Moulin Bleu | town | Besançon\nMoulin Bleu | built | 1820\n\nÉtang Noir | depth | 4,5 m\n"
)
VALID_JSON_LINE = '{"triples": [["a", "b", "c"]]}\n'


def build_table(delimiter=",", header=("head", "relation", "tail"), **options):
    buffer = io.StringIO()
    rows = [MILL[0], POND[0], MILL[1]]
    csv.writer(buffer, delimiter=delimiter, **options).writerows(
        [header, *rows] if header else rows
    )
    return buffer.getvalue()


def build_json_values(**options):
    return "".join(json.dumps({"triples": graph}, **options) + "\n" for graph in (MILL, POND))


FILE_VARIANTS = {
    "semicolons.csv": build_table(";"),
    "tabs.csv": build_table("\t"),
    "pipes.CSV": build_table("|"),
    "headerless.tsv": build_table("\t", header=None),
    "headerless-tabs.txt": build_table("\t", header=None),
    "headerless-semicolons.csv": build_table(";", header=None),
    "headerless.csv": build_table(header=None),
    "all-quoted.csv": build_table(quoting=csv.QUOTE_ALL),
    "column-aliases.csv": build_table(header=(" SUBJECT", "Property ", "Object")),
    "title-and-empty-cells.csv": "Mills, ponds\n,,\n\n"
    + build_table().replace("\r\n", ",,\r\n,,\r\n"),
    "excel-sep-line.csv": "sep=;\n" + build_table(";"),
    "concatenated.csv": build_table() * 2,
    "reordered-columns.csv": "tail,note,head,relation\nBesançon,,Moulin Bleu,town\n"
    '1820,x,Moulin Bleu,built\n "4,5 m" ,,Étang Noir,depth',
    "comment-and-whitespace.txt": "# mills\n\n"
    + PIPE_DELIMITED.replace(" | ", "|").replace("\n\n", "  \n \t\n\n"),
    "markdown.txt": "| Head | Relation | Tail |\n|---|---|---|\n"
    + PIPE_DELIMITED.replace("\n", " |\n"),
    "commented-out-triple.txt": PIPE_DELIMITED + "# Étang Noir | depth | 9 m\n",
    "commented-out-row.tsv": build_table("\t", header=None) + "# Étang Noir\tdepth\t9 m\n",
    "code-fence.csv": f"```csv\n{build_table()}```\n",
    "code-fence.txt": f"```\n{PIPE_DELIMITED}```\n",
    "typed-header.txt": "src | dst | rel\n"
    + "".join(f"{head} | {tail} | {relation}\n" for head, relation, tail in MILL + POND),
    "no-break-space.csv": build_table().replace("Moulin Bleu", "Moulin\xa0Bleu", 1),
    "list.json": json.dumps([{"Triples": MILL}, {"triples": POND}], indent=2),
    "indented.jsonl": build_json_values(indent=1),
}
INVALID_FILES = {
    "two-parts.txt": ("a | b | c\na | b\n", "line 2: a triple has three parts"),
    "empty-value.txt": ("a |  | c\n", "line 1: the relation is empty"),
    "empty.txt": ("", "has no graphs"),
    "long-value.txt": ("a | b | " + "c" * 20_001, "line 1: the tail has 20,001 characters"),
    "large-graph.txt": (
        "a | b | c\n" * (MAX_TRIPLES + 5),
        "line 100001: .* limit of 100,000 triples",
    ),
    "binary.txt": (b"\x89PNG\x00\x81\x8d", "--encoding"),
    "short-row.tsv": ("a\tb\tc\na\tb\n", "line 2: .* 2 columns"),
    "long-row.csv": ("head,relation,tail\na,b,c,d\n", "line 2 has 4 columns"),
    "missing-column.csv": ("head,relation,thing\na,b,c\n", "no tail column"),
    "duplicate-column.csv": ("head,relation,tail,tail\na,b,c,d\n", "two columns named tail"),
    "partial-ids.csv": ("id,head,relation,tail\n1,a,b,c\n,a,b,d\n", "line 3: some rows have an id"),
    "empty-graph.jsonl": (VALID_JSON_LINE + '{"triples": []}', "line 2: the graph has no triples"),
    "truncated.jsonl": (VALID_JSON_LINE + '\n{"triples": [', "line 3, column .* not valid JSON"),
    "null-value.jsonl": ('{"triples": [["a", "b", null]]}', "the tail must be text"),
    "surrogate.jsonl": ('{"triples": [["a", "b", "\\ud800"]]}', "not valid Unicode"),
    "unknown-schema.jsonl": ('{"facts": []}', 'no "triples"'),
    "repeated.jsonl": ('{"triples": [], "triples": []}', "duplicate key 'triples'"),
    "deep.json": ("[" * 100_000, "nested too deeply"),
    "workbook.xls": ("PK", "Save the sheet as CSV"),
    "hashtag.txt": ("a | b | c\n#Oslo | mayor | Ann\n", "line 2: .* either a comment, or a triple"),
    "four-parts.jsonl": ('{"triples": [["a", "b", "c", "d"]]}', "is not a qualifier"),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("filename", "content"),
    [
        ("a.txt", PIPE_DELIMITED),
        ("a.csv", build_table(lineterminator="\n")),
        ("a.jsonl", build_json_values(ensure_ascii=False)),
    ],
    ids=["txt", "csv", "jsonl"],
)
def test_graphs_are_independent_of_encoding_and_newline(
    write_and_read, filename, content, encoding, newline
):
    examples = write_and_read(filename, content.replace("\n", newline).encode(encoding))
    assert [example.triples for example in examples] == [MILL, POND]


@pytest.mark.parametrize("filename", FILE_VARIANTS)
def test_file_variants_give_identical_graphs(write_and_read, filename):
    examples = write_and_read(filename, FILE_VARIANTS[filename])
    assert [example.triples for example in examples] == [MILL, POND]


def test_explicit_encoding_overrides_detection(write_and_read):
    content = "Łódź | country | Poland".encode("cp1250")
    (example,) = write_and_read("a.txt", content, encoding="cp1250")
    assert example.triples[0][0] == "Łódź"


def test_cp1252_is_detected_from_one_character_at_end_of_long_file(write_and_read):
    content = "a | b | c\n\n" * 20_000 + "Malmö | b | c\n"
    assert write_and_read("a.txt", content.encode("cp1252"))[-1].triples[0][0] == "Malmö"


def test_only_non_unicode_encoding_is_reported(write_and_read, caplog):
    content = "Тверь | река | Волга\n"
    write_and_read("a.txt", content.encode("utf-16"))
    write_and_read("a.txt", content.encode("cp1251"), encoding="cp1251")
    assert not caplog.text
    write_and_read("a.txt", content.encode("cp1251"))
    assert "is read as cp1252" in caplog.text and "--encoding" in caplog.text


def test_typed_head_can_start_with_number_sign_and_digit(write_and_read):
    (example,) = write_and_read("a.txt", "#9 Dream | artist | John Lennon\n")
    assert example.triples[0][0] == "#9 Dream"


def test_abbreviated_keys_give_triple_and_reference(write_and_read):
    record = {"sent": "Ada is open.", "triples": [{"sub": "Ada", "rel": "open", "obj": True}]}
    (example,) = write_and_read("a.jsonl", json.dumps(record))
    assert (example.triples, example.references) == ((("Ada", "open", "true"),), ("Ada is open.",))


def test_qualifier_is_appended_to_its_own_fact(write_and_read):
    triples = [
        ["Ada", "employer", "Orbis"],
        ["Ada", "employer", "start time", "2001"],
        ["Ada", "employer", "Vega"],
        ["Ada", "employer", "start time", "2009"],
        ["Ada", "Orbis", "end time", "2008"],
    ]
    (example,) = write_and_read("a.jsonl", json.dumps({"triples": triples}))
    tails = [tail for _, _, tail in example.triples]
    assert tails == ["Orbis (start time 2001, end time 2008)", "Vega (start time 2009)"]


def test_json_numbers_keep_their_notation(write_and_read):
    (example,) = write_and_read("a.jsonl", '{"triples": [["a", "height", 1.50]]}')
    assert example.triples == (("a", "height", "1.50"),)


@pytest.mark.parametrize("filename", INVALID_FILES)
def test_invalid_file_error_names_file_and_cause(write_and_read, filename):
    content, message = INVALID_FILES[filename]
    with pytest.raises(GrasameError, match=f"{filename}.*{message}"):
        write_and_read(filename, content)


def test_pipe_delimited_graph_is_yielded_before_later_lines_are_parsed(tmp_path):
    (tmp_path / "a.txt").write_text("a | b | c\n\nbroken\n")
    assert next(open_corpus(tmp_path / "a.txt").stream()).triples == (("a", "b", "c"),)

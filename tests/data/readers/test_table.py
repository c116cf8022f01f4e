import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grasame_dgl import GrasameError
from grasame_dgl.data.readers.table import read_table

CELL_VALUES = st.text("abé ,;\"|'", min_size=1).map(str.strip).filter(bool)


def test_id_column_groups_rows_and_text_column_gives_references(write_and_read):
    content = 'id,head,relation,tail,text\n7,a,r,b,"One,\ntwo."\n8,a,r,c,\n7,b,r,c,Other.\n'
    content += "7,a,r,b,Other.\n"
    first, second = write_and_read("a.csv", content)
    assert (first.id, first.triples) == ("7", (("a", "r", "b"), ("b", "r", "c")))
    assert (first.references, second.references) == (("One,\ntwo.", "Other."), ())


@pytest.mark.parametrize("delimiter", "\t,")
def test_null_like_numeric_and_quoted_values_are_preserved(write_and_read, delimiter):
    tails = 'nan NA null None 007 "Bud 1.50 5" "52.0"(minutes) 1028 10280'.split()
    rows = (delimiter.join([f"n{index}", "is", tail]) for index, tail in enumerate(tails))
    examples = write_and_read("a.tsv", "\n".join(rows) + "\n")
    assert [example.triples[0][2] for example in examples] == tails


@given(
    st.lists(st.tuples(CELL_VALUES, CELL_VALUES, CELL_VALUES), min_size=1, unique=True),
    st.sampled_from(",;\t"),
)
def test_csv_writer_output_round_trips(triples, delimiter):
    buffer = io.StringIO()
    rows = [("id", "head", "relation", "tail"), *((1, *triple) for triple in triples)]
    csv.writer(buffer, delimiter=delimiter, lineterminator="\n").writerows(rows)
    (example,) = read_table(buffer.getvalue().splitlines(keepends=True), "a.csv")
    assert example.triples == tuple(triples)


def test_rows_without_ids_are_grouped_by_their_text(write_and_read):
    rows = ["a,r,b,One.", "a,s,c,Two.", "c,t,d,Two.", "a,r,b,First.", "e,r,f,Three.", "e,s,g,"]
    examples = write_and_read("a.csv", "\n".join(["head,relation,tail,text", *rows]))
    assert [(example.triples, example.references) for example in examples] == [
        ((("a", "r", "b"),), ("One.", "First.")),
        ((("a", "s", "c"), ("c", "t", "d")), ("Two.",)),
        ((("e", "r", "f"), ("e", "s", "g")), ("Three.",)),
    ]


@pytest.mark.parametrize(
    ("cell_count", "message"), [(16_385, "16,384 columns"), (2**21 + 1, r"2\^22 characters")]
)
def test_oversized_row_is_rejected(write_and_read, cell_count, message):
    with pytest.raises(GrasameError, match=f"line 2: .*limit of {message}"):
        write_and_read("a.csv", "head,relation,tail\n" + "a," * cell_count)

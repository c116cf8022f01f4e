import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grasame_dgl.bert_mk import Linker

phrases = st.lists(st.sampled_from(["ab", "abc", "c"]), min_size=1, max_size=12).map(" ".join)


def test_linker_selects_the_longest_whole_word_match():
    linker = Linker(
        [["heart"], ["cardiac", "Heart failure"], ["heart failure"], ["Pain"], ["failure rate"]]
    )
    text = "İ: HEART\xa0failure rate, hearts, pain, heart failures"
    matches = [(text[start:end], entity) for start, end, entity in linker(text)]
    assert matches == [("HEART\xa0failure", 2), ("heart", 0)]
    assert Linker([])("heart") == []


@given(st.lists(phrases.filter(lambda name: len(name) >= 5), min_size=1, unique=True), phrases)
def test_linker_matches_an_equivalent_regular_expression(names, text):
    pattern = rf"\b({'|'.join(sorted(names, key=len, reverse=True))})\b"
    expected = [(*match.span(), names.index(match[0])) for match in re.finditer(pattern, text)]
    assert Linker([[name] for name in names])(text) == expected


@pytest.mark.parametrize(
    ("name_case", "expected"),
    [
        ("short", ["KRAS", "Shell", "shell", "Cat", "CAT"]),
        ("exact", ["KRAS", "Shell", "Cat", "CAT"]),
        ("ignore", ["Shell", "shell"]),
    ],
)
def test_name_case_selects_the_names_that_must_match_exactly(name_case, expected):
    names = ["KRAS", "Shell", "CAT", "Cat", "A", "12"]
    text = "A KRAS kras KRAS2 Shell shell Cat CAT cat 12"
    links = Linker([[name] for name in names], name_case=name_case)(text)
    assert [text[link.start : link.end] for link in links] == expected
    assert [names[link.entity] for link in links] == [each.replace("sh", "Sh") for each in expected]

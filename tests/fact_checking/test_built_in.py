"""The packaged checker and the packaged open-domain model."""

import re

import pytest
from checker_support import OWNS

from grasame_dgl import GraphToText, Verifier
from grasame_dgl.graph_to_text.run import GraphToTextRun, is_general_run

ASPIRIN = ("Aspirin", "doesNotTreat", "Cancer")
GEICO = ("Berkshire Hathaway", "owns", "GEICO")
METFORMIN = ("Metformin", "TREATS", "type 2 diabetes")


@pytest.fixture(scope="module")
def verifier():
    return Verifier()


@pytest.mark.parametrize(
    ("triple", "correct", "incorrect"),
    [
        (ASPIRIN, "Aspirin does not treat cancer.", "Aspirin is an anti-cancer drug."),
        (GEICO, "GEICO is owned by Berkshire Hathaway.", "Berkshire Hathaway is owned by GEICO."),
        (METFORMIN, "Metformin treats type 2 diabetes.", "Metformin is type 2 diabetes."),
    ],
)
def test_checker_passes_only_the_correct_text(verifier, triple, correct, incorrect):
    results = verifier.verify([[triple]] * 2, [correct, incorrect])
    assert [result.is_passed for result in results] == [True, False]


@pytest.mark.parametrize(
    ("text", "expected_verdict"),
    [
        ("Bolt owns Acme.", "reversed"),
        ("Acme does not own Bolt.", "negated"),
        ("Acme sued Bolt.", "misstated"),
    ],
)
def test_checker_names_the_kind_of_error(verifier, text, expected_verdict):
    assert verifier.verify([[OWNS]], [text])[0].verdicts[0].verdict == expected_verdict


def test_checker_finds_an_addition_without_a_name_or_number(verifier):
    (result,) = verifier.verify([[OWNS]], ["Acme owns Bolt, which is bankrupt."])
    assert (result.has_addition, result.unsupported_words) == (True, [])


def test_model_keeps_polarity_direction_and_relation():
    descriptions = GraphToText.load().describe([[ASPIRIN], [GEICO], [METFORMIN]])
    patterns = [
        r"Aspirin does not treat [Cc]ancer\.",
        r"Berkshire Hathaway owns GEICO\.|GEICO is owned by Berkshire Hathaway\.",
        r"Metformin (treats|is used to treat) type 2 diabetes\.",
    ]
    for description, pattern in zip(descriptions, patterns, strict=True):
        assert re.fullmatch(pattern, description.text)
        assert description.verdicts[0].method == "model"


def test_only_the_default_model_replays_the_corpus():
    assert is_general_run(GraphToTextRun.open("built-in"))
    assert not is_general_run(GraphToTextRun.open("built-in-webnlg"))

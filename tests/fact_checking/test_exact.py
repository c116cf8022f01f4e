import unicodedata

import pytest
from checker_support import OWNS, UNUSUAL_GRAPHS
from hypothesis import given
from hypothesis import strategies as st

from grasame_dgl.data.surface_forms import spell_triples
from grasame_dgl.fact_checking.exact import run_exact_checks

ARBITRARY_TEXTS = st.text('aeİßſ019٣²東_-−+$%.,:/\\()" \n\u0301\u200b', min_size=1)
# The relation, the value, a correct spelling, and incorrect spellings.
CASES = [
    ("size", "1200", "1,200", ["120", "1,200 kg", "-1200", "1200.5"]),
    ("low", "-40", "minus 40", ["40"]),
    ("gain", "5 dB", "5 dB", ["-5 dB", "−5 dB", "minus 5 dB"]),
    ("mass", "5 kg", "five kilograms", ["5 g", "5"]),
    ("power", "5 mW", "5 mW", ["5 MW"]),
    ("dose", "500 mg/day", "500 milligrams per day", ["500 g/day"]),
    ("dose", "500 mg twice daily", "500 mg, twice daily", ["500 g twice daily"]),
    ("limit", "<5 mg", "<5 mg", ["5 mg", ">5 mg"]),
    ("weightKg", "70", "70 kilograms", ["70", "70 lb"]),
    ("runtime (minutes)", "52", "52 min", ["52", "52 hours"]),
    ("billableHrs", "36", "36 billable hours", ["36"]),
    ("birthYear", "1954", "1954", ["1945"]),
    ("visitsPerDay", "12", "12 daily visits", ["21 daily visits"]),
    ("DENSITY_KG_M3", "3", "3 kg/m³", ["3"]),
    ("flowLpm", "2", "2 litres per minute", ["2 litres"]),
    ("age", "45", "45 years", ["45 days"]),
    ("revenueMillion", "3.5", "3.5 million", ["3.5 billion"]),
    ("price", "$5", "5 dollars", ["€5"]),
    ("opened", "2020-05-03", "May 3rd, 2020", ["5 March 2020", "2020"]),
    ("range", "10-20", "10 to 20", ["20-10", "10-30"]),
    ("score", "3-1", "3–1", ["1-3"]),
    ("opens", "14:30", "14:30", ["30:14", "14:03"]),
    ("version", "3.10", "3.10", ["3.1"]),
    ("release", "2.10.3", "2.10.3", ["2.3.10", "2.10.3.1"]),
    ("zipCode", "90210", "90210", ["90,210"]),
    ("agent", "007", "007", ["7"]),
    ("phoneNumber", "+4915112345678", "+4915112345678", ["4915112345678"]),
    ("serial", "1" * 39 + "2", "1" * 39 + "2", ["1" * 39 + "3"]),
    ("host", "192.0.2.1", "192.0.2.1", ["192.0.2.10", "192.0.1.2"]),
    ("job", "etl_daily", "etl_daily", ["etl daily", "Etl_daily", "etl_daily_v2", "etl_daily-old"]),
    ("site", "https://example.org/a", "https://example.org/a", ["https://example.org/a?b=1"]),
    ("address", "12 Elm St, Leeds", "12 Elm St, Leeds", ["12 Elm Street in Leeds"]),
    ("language", "C++", "C++", ["C", "C#"]),
    ("bloodType", "AB-", "AB-", ["AB+", "AB"]),
    ("country", "Italy", "Italian roots", ["Spain"]),
    ("owner", "Ann Marie Lee", "Ann Marie Lee", ["Ann Lee"]),
    ("owner", "José_Núñez", unicodedata.normalize("NFD", "José Núñez"), ["José"]),
    ("owner", "Иван Петров", "Иван Петров", ["Иван Сидоров"]),
    ("city", "東京", "東京", ["京都"]),
]


@pytest.mark.parametrize(("relation", "value", "correct", "incorrect"), CASES)
def test_only_the_correct_spelling_states_a_value(relation, value, correct, incorrect):
    graph = [("Acme", relation, value)]
    assert run_exact_checks(graph, f"Acme has {correct}.") == (["stated"], [])
    for spelling in incorrect:
        assert run_exact_checks(graph, f"Acme has {spelling}.").verdicts != ["stated"], spelling


def test_absent_value_is_missing_and_altered_value_is_wrong():
    graph = [OWNS, ("Acme", "low", "-4"), ("Acme", "listed", "true")]
    assert run_exact_checks(graph, "Acme is at 4.").verdicts == ["missing", "wrong_value", "stated"]


@pytest.mark.parametrize("text", ["", " \n", "."])
def test_empty_text_states_nothing(text):
    assert run_exact_checks([OWNS], text) == (["missing"], [])


def test_added_names_and_numbers_are_reported():
    result = run_exact_checks([OWNS], "Acme owns Bolt in Oslo since 1999.")
    assert result == (["stated"], ["Oslo", "1999"])
    assert not result.is_passed


@pytest.mark.parametrize(
    ("tail", "expected"), [("Oslo", ["she", "his"]), ("female", ["his"]), ("male", ["she"])]
)
def test_gendered_pronoun_requires_the_gender_in_the_graph(tail, expected):
    result = run_exact_checks([("Kim", "has", tail)], f"Kim has {tail}, and she has his.")
    assert result.unsupported_words == expected


@given(UNUSUAL_GRAPHS)
def test_verbatim_values_pass(graph):
    graph = [(head, "has", tail) for head, _, tail in graph]
    text = " ".join(f"The item {head} has {tail} too." for head, _, tail in spell_triples(graph))
    assert run_exact_checks(graph, text).is_passed


@given(ARBITRARY_TEXTS.map(str.strip).filter(bool), ARBITRARY_TEXTS)
def test_arbitrary_value_gets_a_verdict(value, text):
    result = run_exact_checks([("Acme", value, value)], text + value)
    assert result.verdicts in (["stated"], ["missing"], ["wrong_value"])


@pytest.mark.parametrize(("capacity", "expected"), [("12", "stated"), ("12 W", "wrong_value")])
def test_number_inside_a_name_states_no_quantity(capacity, expected):
    text = f"Extractor RX-12 has a frame capacity of {capacity}."
    result = run_exact_checks([("Extractor RX-12", "frame capacity", "12")], text)
    assert result.verdicts == [expected]


@pytest.mark.parametrize(("tail", "expected"), [("Riga", "stated"), ("Riga Airport", "missing")])
def test_name_inside_a_longer_name_is_no_mention(tail, expected):
    result = run_exact_checks([("Riga Airport", "serves", "Riga")], f"Riga Airport serves {tail}.")
    assert result.verdicts == [expected]

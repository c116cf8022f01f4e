"""Dates, quantities and units."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grasame_dgl.fact_checking.literals import find_dates, find_quantities
from grasame_dgl.fact_checking.units import get_unit, is_same_unit


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,234,567.5", [("1234567.5", "")]),
        ("−3.5 °C", [("-3.5", "°c")]),
        ("minus 4 degrees Celsius", [("-4", "°c")]),
        ("-$5 or $-6", [("-5", "$"), ("-6", "$")]),
        ("€2.1 million", [("2100000", "€")]),
        ("twelve square metres", [("12", "m2")]),
        ("a 5-year term", [("5", "yr")]),
        ("10-20 km", [("10", ""), ("20", "km")]),
        ("1e-9 s", [("1e-9", "s")]),
        ("5 mg/kg and 7 mangoes", [("5", ""), ("7", "")]),
        ("A380, someone, fıve", []),
    ],
)
def test_quantities_have_sign_scale_and_unit(text, expected):
    actual = [(quantity.number, quantity.unit) for quantity in find_quantities(text)]
    assert actual == [(Decimal(number), unit) for number, unit in expected]


@given(st.decimals(-(10**12), 10**12, places=2), st.sampled_from(["{}", "{:,}"]))
def test_number_is_read_back_with_its_span(number, template):
    spelling = f"{template.format(number)} kg"
    assert list(find_quantities(f"is {spelling}.")) == [(number, "kg", (3, 3 + len(spelling)))]


@given(
    st.dates().filter(lambda date: date.year >= 1000),
    st.sampled_from(["%Y-%m-%d", "%d %B %Y", "%B %d, %Y", "%b. %d %Y", "%dth of %B, %Y"]),
)
def test_date_is_read_back_in_every_format(date, date_format):
    (mention,) = find_dates(f"It ended on {date.strftime(date_format)}.")
    assert mention[:3] == (date.year, date.month, date.day)


@pytest.mark.parametrize("text", ["May 2020", "03/05/2020", "2020-05-031", "3 ſep 2020"])
def test_incomplete_or_ambiguous_date_is_not_read(text):
    assert list(find_dates(text)) == []


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("KG", "kilograms", True),
        ("μg", "µg", True),
        ("pounds", "lb", True),
        ("pounds", "GBP", True),
        ("lb", "GBP", False),
        ("ms", "m", False),
        ("mW", "MW", False),
        ("Mb", "megabytes", False),
    ],
)
def test_units_are_compared_by_meaning(first, second, expected):
    assert is_same_unit(get_unit(first), get_unit(second)) == expected

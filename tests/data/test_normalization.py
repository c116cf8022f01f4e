import pytest

from grasame_dgl.data.normalization import normalize_entity, normalize_relation


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("New_York", "New York"),
        ('"Aarhus, Denmark"', "Aarhus, Denmark"),
        ('"52.0"(minutes)', "52.0 (minutes)"),
        ('"Bud', '"Bud'),
        ('"A" and "B"', '"A" and "B"'),
        ("McDonald", "McDonald"),
        ("_", "_"),
    ],
)
def test_normalize_entity_removes_underscores_and_enclosing_quotes(value, expected):
    assert normalize_entity(value) == expected


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("birthPlace", "birth place"),
        ("1stRunwayLength", "1st runway length"),
        ("hasISBN", "has ISBN"),
        ("ICAO_Code", "ICAO Code"),
    ],
)
def test_normalize_relation_splits_camel_case(value, expected):
    assert normalize_relation(value) == expected

import pytest
from checker_support import UNUSUAL_GRAPHS
from hypothesis import given

from grasame_dgl.data.surface_forms import map_surface_forms, restore_identifiers, spell_triples


@pytest.mark.parametrize(
    "identifier",
    [
        "etl_daily",
        "_private",
        "Ops_Team@example.com",
        "https://example.org/wiki/New_York",
        "/var/log/app_1.log",
        "~/My Documents/tax_2024",
        "C:\\Program Files\\my_app",
        "Annual_Report.pdf",
        "@jane_doe",
        "--dry_run",
        "$HOME_DIR",
    ],
)
def test_identifier_keeps_its_underscores_beside_a_name(identifier):
    graph = [("New_York", "has_link", identifier), ("a", "b", f'"{identifier}"')]
    assert spell_triples(graph) == [("New York", "has_link", identifier), ("a", "b", identifier)]


@pytest.mark.parametrize(("head", "expected"), [("Job", "NASA_JPL"), ("New_York", "NASA JPL")])
def test_uppercase_value_is_an_identifier_unless_names_have_underscores(head, expected):
    assert map_surface_forms([(head, "r", "NASA_JPL")])["NASA_JPL"] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Etl daily feeds etl daily report.", "etl_daily feeds etl daily report."),
        ("See HTTPS://example.org/a.", "See https://example.org/A."),
        ("The netl daily job.", "The netl daily job."),
    ],
)
def test_identifiers_are_restored_outside_longer_values(text, expected):
    graph = [("etl_daily", "feeds", "etl daily report"), ("a", "url", "https://example.org/A")]
    assert restore_identifiers(text, map_surface_forms(graph)) == expected


@given(UNUSUAL_GRAPHS)
def test_spelling_is_idempotent_and_needs_no_restoration(graph):
    spelled = spell_triples(graph)
    assert spell_triples(spelled) == spelled
    text = " ".join(" ".join(triple) for triple in spelled)
    assert restore_identifiers(text, map_surface_forms(graph)) == text

"""Verified generation, with scripted candidates and a scripted checker."""

import pytest
from checker_support import OWNS, UNUSUAL_GRAPHS
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from grasame_dgl import Verifier
from grasame_dgl.data.surface_forms import BOOLEAN_VALUES, spell_triples
from grasame_dgl.generation.generator import Candidate
from grasame_dgl.generation.verified import VerifiedGenerator
from grasame_dgl.graph.partition import partition_graph

pytestmark = pytest.mark.usefixtures("scripted_checker")

SELLS, FUNDS = ("Acme", "sells", "nails"), ("Acme", "funds", "Cog")
MAKES = ("Bolt", "makes", "screws")


class ScriptedGenerator:
    """Proposes `get_texts(subgraph, min_beam_count)`. A text without a period is truncated."""

    def __init__(self, get_texts):
        self.get_texts = get_texts

    def partition_graph(self, graph):
        return partition_graph(graph, 5, lambda _: True) if len(graph) > 5 else [graph]

    def generate_candidates(self, subgraphs, min_beam_count=1, observer=None):
        return [
            [Candidate(text, text.endswith(".")) for text in self.get_texts(s, min_beam_count)]
            for s in subgraphs
        ]


def describe_graph(graph, texts_by_subgraph, phrases=None):
    generator = ScriptedGenerator(lambda subgraph, _: texts_by_subgraph.get(subgraph, []))
    (description,) = VerifiedGenerator(generator, Verifier(phrases)).describe_graphs([graph])
    assert (description.missing, description.truncated) == ([], False)
    return description.text, [outcome.method for outcome in description.verdicts]


def test_best_passing_candidate_is_selected(scripted_checker):
    texts = [
        "Acme owns Bolt and",
        "Acme owns it.",
        "Acme owns Bolt in Oslo.",
        "Acme owns owns Bolt.",
        "Bolt owns Acme.",
        "Acme happily owns Bolt.",
        "Acme owns Bolt.",
        "Bolt belongs to Acme.",
    ]
    scripted_checker.verdicts["Bolt owns Acme.", OWNS] = "reversed"
    scripted_checker.additions.add("Acme happily owns Bolt.")
    assert describe_graph([OWNS], {(OWNS,): texts}) == ("Acme owns Bolt.", ["model"])
    assert [text for _, text in scripted_checker.passages] == texts[4:7]


@pytest.mark.parametrize(
    ("confidence", "expected_text"),
    [
        (0.999, "Bolt belongs to Acme."),
        (0.99, "Acme owns Bolt."),
        (0.95, 'Acme has the relation "owns" to Bolt.'),
    ],
)
def test_paraphrase_requires_a_higher_probability(scripted_checker, confidence, expected_text):
    scripted_checker.confidence = confidence
    texts = {(OWNS,): ["Bolt belongs to Acme.", "Acme owns Bolt."]}
    assert describe_graph([OWNS], texts)[0] == expected_text


def test_graph_is_split_by_subject_before_it_is_split_by_triple():
    texts = {(triple,): [f"{' '.join(triple)}."] for triple in (OWNS, SELLS, MAKES)}
    graph = [MAKES, OWNS, SELLS]
    by_triple = "Acme owns Bolt. Acme sells nails. Bolt makes screws."
    assert describe_graph(graph, texts) == (by_triple, ["split"] * 3)
    texts[OWNS, SELLS] = ["Acme owns Bolt and sells nails."]
    by_subject = "Acme owns Bolt and sells nails. Bolt makes screws."
    assert describe_graph(graph, texts) == (by_subject, ["split"] * 3)


def test_rejected_triple_is_separated_and_gets_the_template(scripted_checker):
    rejected = "Acme owns Bolt, buys nails and funds Cog."
    scripted_checker.verdicts[rejected, SELLS] = "misstated"
    texts = {(OWNS, SELLS, FUNDS): [rejected], (OWNS, FUNDS): ["Acme owns Bolt and funds Cog."]}
    assert describe_graph([OWNS, SELLS, FUNDS], texts) == (
        'Acme owns Bolt and funds Cog. Acme has the relation "sells" to nails.',
        ["split", "template", "split"],
    )


def test_wider_search_precedes_the_template():
    generator = ScriptedGenerator(lambda _, beam_count: ["Acme owns Bolt."] * (beam_count > 1))
    (description,) = VerifiedGenerator(generator, Verifier()).describe_graphs([[OWNS]])
    assert description.text == "Acme owns Bolt."


def test_gender_is_not_guessed():
    graph = (("Kim", "owns", "Bolt"), ("Kim", "sells", "nails"))
    texts = ["Kim owns Bolt. She sells nails.", "Kim owns Bolt and sells nails."]
    assert describe_graph(graph, {graph: texts})[0] == texts[1]


@pytest.mark.parametrize(
    ("relation", "value", "candidate", "expected_method"),
    [
        ("job", "etl_daily", "Etl daily", "model"),
        ("site", "https://example.org/A_b", "https://example.org/a b", "model"),
        ("site", "https://example.org/a", "https://example.com/a", "template"),
        ("contact", "ops@example.com", "ops at example.com", "template"),
        ("address", "12 Elm St, Leeds", "12 Elm Street in Leeds", "template"),
        ("version", "3.10", "3.1", "template"),
        ("island", "Bora Bora", "Bora Bora", "model"),
        ("foundingYear", "1954", "1954", "model"),
    ],
)
def test_value_appears_unchanged(relation, value, candidate, expected_method):
    graph = (("Acme", relation, value),)
    text, methods = describe_graph(graph, {graph: [f"Acme has {candidate}."]})
    assert text.endswith(f" {value}.")
    assert methods == [expected_method]


def test_phrase_replaces_the_model_for_its_relation():
    texts = {(OWNS,): ["Acme owns Bolt."], (SELLS,): ["Acme sells nails."]}
    phrases = {"OWNS": "{tail} is a unit of {head}"}
    assert describe_graph([OWNS], texts, phrases) == ("Bolt is a unit of Acme.", ["phrase"])
    assert describe_graph([OWNS, SELLS], texts, phrases) == (
        "Acme sells nails. Bolt is a unit of Acme.",
        ["phrase", "split"],
    )


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)
@given(graphs=st.lists(UNUSUAL_GRAPHS, max_size=3), stated_count=st.integers(0, 3))
def test_no_triple_is_dropped_by_a_model_that_omits(graphs, stated_count):
    def get_texts(subgraph, _):
        clauses = [f"{h} has {t}" for h, _, t in spell_triples(subgraph)[:stated_count]]
        return [f"The item {' and '.join(clauses)}."]

    verifier = Verifier({"owns": "{head} holds {tail}"})
    descriptions = VerifiedGenerator(ScriptedGenerator(get_texts), verifier).describe_graphs(graphs)
    for graph, description in zip(graphs, descriptions, strict=True):
        assert [outcome.triple for outcome in description.verdicts] == list(dict.fromkeys(graph))
        assert {outcome.verdict for outcome in description.verdicts} == {"stated"}
        values = {value for triple in spell_triples(graph) for value in triple[::2]}
        assert [v for v in values - BOOLEAN_VALUES.keys() if v not in description.text] == []


def test_large_graph_is_described_completely():
    graph = [("Acme", "owns", f"Plant {index}") for index in range(2000)]
    text, methods = describe_graph(graph, {})
    assert methods == ["template"] * 2000
    assert Verifier().verify([graph], [text])[0].is_passed

import pytest
from model_support import VOCABULARY, build_model
from support import GRAPHS, MADRID

from grasame_dgl import GraphToText, open_corpus
from grasame_dgl.generation.beam_search import Hypothesis
from grasame_dgl.generation.generator import InputLimits, TextGenerator
from grasame_dgl.model.settings import DecodingSettings

LIMITS = InputLimits(max_triples=7, max_tokens=200)
LISBON = GRAPHS[1]


@pytest.fixture
def build_stub_generator(monkeypatch):
    """Build a generator whose hypotheses depend only on the triple count of the graph.

    A text without a final period counts as truncated.
    """

    def build_generator(texts_by_triple_count, limits=LIMITS, **settings):
        def get_hypotheses(graph):
            triple_count = (graph.token_ids == VOCABULARY.first_marker_id + 1).sum()
            return [
                Hypothesis(0, list(VOCABULARY.encode(text)), text.endswith("."))
                for text in texts_by_triple_count[triple_count]
            ]

        monkeypatch.setattr(
            "grasame_dgl.generation.generator.run_beam_search",
            lambda model, decoder, graphs, *_: list(map(get_hypotheses, graphs)),
        )
        return TextGenerator(build_model(), DecodingSettings(**settings), limits)

    return build_generator


@pytest.mark.parametrize("beam_count", [1, 4])
def test_texts_are_independent_of_batch_size_and_order(small_model, beam_count):
    def generate_texts(graphs, batch_size):
        settings = DecodingSettings(beams=beam_count)
        generator = TextGenerator(small_model.generator.model, settings, LIMITS, batch_size)
        return [description.text for description in generator.describe_graphs(graphs)]

    expected = generate_texts(GRAPHS, 1)
    assert len(set(expected)) == len(GRAPHS)
    assert generate_texts(GRAPHS, 2) == expected
    assert generate_texts(GRAPHS, 5) == expected
    assert generate_texts(GRAPHS[::-1], 5) == expected[::-1]


def test_names_keep_their_original_spelling(small_model):
    names = ["Győr", "Rodríguez", "Łódź", "Αθήνα", "東京", "a{b}", "x < y", "<H> and </s>"]
    names.append("long " * 600 + "name")
    graphs = [[(name, "country", "Norway")] for name in names]
    graphs += [[("Ada Lovelace", "birthPlace", name)] for name in names]
    for name, text in zip(names * 2, small_model.generate(graphs), strict=True):
        assert name in text


def test_large_graph_is_described_almost_completely(small_model):
    examples = open_corpus("demo").read("train")
    triples = [triple for example in examples for triple in example.triples][:60]
    (description,) = small_model.describe([[*triples, triples[0]]])
    assert not description.truncated
    assert len(description.missing) <= 3
    text = description.text.lower()
    assert sum(tail.replace("_", " ").lower() in text for _, _, tail in triples) >= 54


@pytest.mark.parametrize(
    ("faithful", "expected_text", "expected_missing"),
    [(True, "Madrid is in Spain.", []), (False, "Madrid is nice.", MADRID)],
)
def test_faithful_setting_selects_the_best_hypothesis_without_errors(
    build_stub_generator, faithful, expected_text, expected_missing
):
    texts = [
        "Madrid is nice.",
        "Madrid is in Spain since 1561.",
        "Madrid is in Spain and",
        "Madrid is in Spain.",
        "Madrid, Spain.",
    ]
    (description,) = build_stub_generator({1: texts}, faithful=faithful).describe_graphs([MADRID])
    assert (description.text, description.missing) == (expected_text, expected_missing)


def test_truncated_text_is_marked_and_logged(tiny_run, caplog):
    (description,) = GraphToText.load(tiny_run, max_target_tokens=2, verify=False).describe(
        [MADRID]
    )
    assert description.truncated
    assert description.text.endswith("[…]")
    assert "max_target_tokens=2" in caplog.text


def test_truncated_text_is_regenerated_in_halves(build_stub_generator):
    generator = build_stub_generator(
        {2: ["Lisbon Lisbon"], 1: ["Lisbon, Portugal."]}, faithful=False
    )
    (description,) = generator.describe_graphs([LISBON])
    assert description.text == "Lisbon, Portugal. Lisbon, Portugal."
    assert not description.truncated


@pytest.mark.parametrize(("complete", "expected_missing"), [(False, LISBON), (True, [])])
def test_incomplete_text_is_regenerated_with_complete_setting(
    build_stub_generator, complete, expected_missing
):
    generator = build_stub_generator({2: ["Lisbon."], 1: ["Lisbon, Portugal."]}, complete=complete)
    assert generator.describe_graphs([LISBON])[0].missing == expected_missing


def test_incomplete_text_is_regenerated_only_for_partitioned_graphs(build_stub_generator):
    generator = build_stub_generator(
        {2: ["Lisbon."], 1: ["Lisbon, Portugal."]}, InputLimits(2, 200)
    )
    small, large = generator.describe_graphs([LISBON, [*LISBON, ("Portugal", "city", "Lisbon")]])
    assert (small.missing, large.missing) == (LISBON, [])


def test_fast_decoding_matches_most_texts_and_copies_tokens_outside_the_shortlist(small_model):
    fast_model = GraphToText.load(small_model.run, fast=True, verify=False)
    assert sum(map(str.__eq__, fast_model.generate(GRAPHS), small_model.generate(GRAPHS))) >= 4
    (token_id,) = small_model.generator.model.vocabulary.encode("Toronto")
    assert token_id > 2000
    assert token_id not in small_model.run.read_target_tokens()
    assert "Toronto" in fast_model.generate([[("Toronto", "country", "Canada")]])[0]

import pytest
from checker_support import OWNS, UNUSUAL_GRAPHS
from hypothesis import HealthCheck, given, settings

from grasame_dgl import GrasameError
from grasame_dgl.data.surface_forms import spell_triples
from grasame_dgl.fact_checking.relation_phrases import build_template_sentence
from grasame_dgl.fact_checking.verifier import MAX_TEXT_CHARACTERS, Verifier

pytestmark = pytest.mark.usefixtures("scripted_checker")


def list_verdicts(verification):
    return [verdict.verdict for verdict in verification.verdicts]


@pytest.mark.parametrize("verdict", ["stated", "missing", "reversed", "negated", "misstated"])
def test_learned_verdict_applies_when_exact_checks_pass(scripted_checker, verdict):
    scripted_checker.verdicts["Acme and Bolt.", OWNS] = verdict
    (result,) = Verifier().verify([[OWNS]], ["Acme and Bolt."])
    assert (list_verdicts(result), result.is_passed) == ([verdict], verdict == "stated")


def test_exact_checks_override_the_learned_checker():
    graphs = [[("Oslo", "low", "-4")], [OWNS], [OWNS]]
    wrong, empty, added = Verifier().verify(graphs, ["Oslo has 4.", "", "Acme owns Bolt in Rome."])
    assert (list_verdicts(wrong), list_verdicts(empty)) == (["wrong_value"], ["missing"])
    assert (added.has_addition, added.unsupported_words, added.is_passed) == (True, ["Rome"], False)


def test_verdicts_keep_the_given_spelling_order_and_duplicates(scripted_checker):
    graph = [("New_York", "hosts", "Acme"), OWNS, ("New_York", "hosts", "Acme")]
    text = "Acme hosts New York and owns Bolt."
    scripted_checker.verdicts[text, ("New York", "hosts", "Acme")] = "reversed"
    (result,) = Verifier().verify([graph], [text])
    assert [verdict.triple for verdict in result.verdicts] == graph
    assert list_verdicts(result) == ["reversed", "stated", "reversed"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(graph=UNUSUAL_GRAPHS)
def test_template_sentences_pass_without_the_learned_checker(scripted_checker, graph):
    sentences = map(build_template_sentence, spell_triples(list(dict.fromkeys(graph))))
    (result,) = Verifier().verify([graph], ["\n".join(sentences)])
    assert (result.is_passed, result.score, scripted_checker.passages) == (True, 1, [])


def test_text_around_a_phrase_is_still_checked(scripted_checker):
    scripted_checker.additions.add("It is rich!")
    verifier = Verifier({"owns": "{head} holds {tail}"})
    texts = ["It is rich! Acme holds Bolt.", "It is false that Acme holds Bolt."]
    added, _ = verifier.verify([[OWNS]] * 2, texts)
    assert (list_verdicts(added), added.has_addition) == (["stated"], True)
    assert scripted_checker.passages == [([], "It is rich!"), ([OWNS], texts[1])]


def test_error_in_a_large_graph_is_attributed_to_its_triple():
    graph = [(f"Pump P{index}", "pressure", f"{index % 7} kg") for index in range(2000)]
    sentences = [f"{head} has a pressure of {tail}." for head, _, tail in graph]
    del sentences[1234]
    (result,) = Verifier().verify([graph], [" ".join(sentences)])
    assert list_verdicts(result) == ["stated"] * 1234 + ["missing"] + ["stated"] * 765


@pytest.mark.parametrize(
    ("texts", "expected_message"),
    [
        ("A", "list of 1 texts"),
        (["A.", "B."], "list of 1 texts"),
        ([None], "Text 1 must be a string"),
        (["a" * (MAX_TEXT_CHARACTERS + 1)], "Text 1 exceeds the limit"),
    ],
)
def test_invalid_texts_are_rejected(texts, expected_message):
    with pytest.raises(GrasameError, match=expected_message):
        Verifier().verify([[OWNS]], texts)

import pytest
from checker_support import OWNS, UNUSUAL_VALUES

from grasame_dgl import GrasameError
from grasame_dgl.fact_checking.relation_phrases import RelationPhrases, build_template_sentence


@pytest.fixture
def read_phrases(tmp_path):
    def write_and_read(content, encoding="utf-8"):
        (tmp_path / "phrases.txt").write_bytes(content.encode(encoding))
        return RelationPhrases.from_source(tmp_path / "phrases.txt")

    return write_and_read


@pytest.mark.parametrize(
    "content",
    [
        "owns: {head} owns {tail}",
        "# Firms\r\n\r\n  OWNS :  {head}  owns {tail}.  \r\n",
        "owns:{head} owns {tail}",
        "owns\t{head} owns {tail}",
        "owns | {head} owns {tail}",
        "owns = {Head} owns { tail }",
        "owns => {{head}} owns {{tail}}",
        '"owns": "{head} owns {tail}"  # a comment',
        "- owns: '{head} owns {tail}'",
        "owns: “{head} owns {tail}”",
        "owns: {head} owns {tail}\nOwns: {head} owns {tail}.",
    ],
)
def test_typed_variants_give_the_same_sentence(read_phrases, content):
    assert read_phrases(content).build_sentence(OWNS) == "Acme owns Bolt."


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_file_is_read_in_common_encodings(read_phrases, encoding):
    phrases = read_phrases("owns: {head} owns the café {tail}\n", encoding)
    assert phrases.build_sentence(OWNS) == "Acme owns the café Bolt."


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ('"{head}" cites "{tail}"', '"Acme" cites "Bolt".'),
        ("'{head}'s unit is {tail}'", "Acme's unit is Bolt."),
        ("{head} has order # {tail}", "Acme has order # Bolt."),
        ("Owner: {head} = {tail}!", "Owner: Acme = Bolt!"),
    ],
)
def test_punctuation_inside_a_phrase_is_kept(read_phrases, phrase, expected):
    assert (
        read_phrases(f"ex:owns: {phrase}").build_sentence(("Acme", "ex:owns", "Bolt")) == expected
    )


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("\nowns", "line 2: expected a line"),
        ("{head}: owner of {tail}", "line 1: expected a line"),
        ('{"owns": "{head} owns {tail}"}', "line 1: expected a line"),
        ("owns: {head} owns it", "line 1: .* must contain"),
        ("owns: {head} {relation} {tail}", "no other slot"),
        ("owns: {head} owns {tail}\nOWNS: {tail} owns {head}", "line 2: .* already has"),
    ],
)
def test_invalid_file_error_names_the_line(read_phrases, content, expected_message):
    with pytest.raises(GrasameError, match=expected_message):
        read_phrases(content)


def test_phrase_applies_to_every_spelling_of_its_relation_only():
    phrases = RelationPhrases({"reportsTo": "{tail} manages {head}"})
    for relation in ("REPORTS_TO", "reports to", "reports-to"):
        assert phrases.build_sentence(("Ann", relation, "Bo")) == "Bo manages Ann."
    assert phrases.build_sentence(("Ann", "reports", "Bo")) is None


def test_values_are_inserted_verbatim_with_one_final_period():
    phrases = RelationPhrases({"owns": "{head} owns {tail}."})
    for value in UNUSUAL_VALUES:
        expected = f"{value} owns {value}"
        sentence = phrases.build_sentence((value, "owns", value))
        assert sentence == (expected if value[-1] in ".!?" else f"{expected}.")


@pytest.mark.parametrize(
    ("triple", "expected"),
    [
        (("Ann", "REPORTS_TO", "Bo"), 'Ann has the relation "reports to" to Bo.'),
        (("Ann", "isActive", "false"), 'For Ann, the value of "is active" is false.'),
        (("Oslo", "low", "-4"), 'For Oslo, the value of "low" is -4.'),
    ],
)
def test_template_quotes_the_relation(triple, expected):
    assert build_template_sentence(triple) == expected

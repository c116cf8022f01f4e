import pytest
from hypothesis import given
from hypothesis import strategies as st

from grasame_dgl.graph.token_graph import LinearizedGraph
from grasame_dgl.graph.transliteration import Transliterator

VALUES = st.one_of(
    st.sampled_from(
        ["<H>", "</s>", "<pad>", "<extra_id_0>", "Győr", "Gyor", "東京", "a{b}", "x < y", "ﬁ½", "▁"]
    ),
    st.text(min_size=1, max_size=12).filter(str.strip),
)


@given(st.lists(st.tuples(VALUES, VALUES, VALUES), min_size=1, max_size=4))
def test_every_value_round_trips_without_special_tokens(t5_vocabulary, triples):
    linearized = LinearizedGraph(triples, t5_vocabulary)
    for field in linearized.fields:
        token_ids = [linearized.token_ids[position] for position in field.token_positions]
        assert token_ids
        assert max(token_ids) < t5_vocabulary.first_marker_id
        assert not any("<" in t5_vocabulary.get_token(token_id) for token_id in token_ids)
        assert linearized.transliterator.restore_text(t5_vocabulary.decode(token_ids)) == field.text


@pytest.mark.parametrize(
    ("values", "generated_text", "expected_text"),
    [
        (["Łódź", "Rodríguez"], "Rodriguez's Lodz.", "Rodríguez's Łódź."),
        (["éclair"], "Eclair is sweet.", "Éclair is sweet."),
        (["Malmö", "Malmo"], "Malmö and Malmo.", "Malmö and Malmo."),
        (["Ås"], "As Velmar is small.", "As Ås is small."),
        (["東京", "Velmar"], "Torvik and Velmar.", "東京 and Velmar."),
        (["word " * 600 + "end"], "It is Velmar.", "It is " + "word " * 600 + "end."),
    ],
    ids=["diacritics", "capitalized", "ambiguous", "stop_word", "placeholder_collision", "long"],
)
def test_restore_text_changes_only_transliterated_names(
    t5_vocabulary, values, generated_text, expected_text
):
    assert Transliterator(values, t5_vocabulary).restore_text(generated_text) == expected_text


def test_reference_is_transliterated_like_its_graph(t5_vocabulary):
    transliterator = Transliterator(["Győr", "twin", "東京"], t5_vocabulary)
    target = transliterator.transliterate_reference("Győr, near  Komárno, likes 東京.")
    assert target == "Gyor, near Komarno, likes Velmar."

import pytest

from grasame_dgl import GrasameError
from grasame_dgl.bert_mk.settings import TaskSettings
from grasame_dgl.bert_mk.text.data.labels import detect_negative_labels, resolve_negative_labels


def test_common_spellings_of_no_relation_are_detected():
    negative = ["0", "False", "DDI-false", "CPR:false", "No Relation", "NA", "rel_none", "Other"]
    positive = ["1", "DDI-effect", "Negative_Correlation", "effect-negative", "org:other", "CPR:10"]
    assert detect_negative_labels(negative + positive) == sorted(negative)


def test_unrecognized_negative_label_is_reported_and_can_be_set(caplog):
    labels = ["binds", "LABEL_0"]
    assert resolve_negative_labels(labels, "auto") == []
    assert "--set negative_labels" in caplog.text
    assert resolve_negative_labels(labels, ["label_0"]) == ["LABEL_0"]
    with pytest.raises(GrasameError, match="'LABEL_1', but the labels are LABEL_0, binds"):
        resolve_negative_labels(labels, ["LABEL_0", "LABEL_1"])


@pytest.mark.parametrize(
    ("value", "expected"), [("a, b", ["a", "b"]), (0, ["0"]), ([0], ["0"]), ("", []), (None, [])]
)
def test_setting_accepts_the_forms_of_yaml_and_the_command_line(value, expected):
    assert TaskSettings(negative_labels=value).negative_labels == expected

import math
from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file
from support import FIXTURES
from torch.testing import assert_close

from grasame_dgl.bert_mk import Annotator, Document, Knowledge
from grasame_dgl.bert_mk.runs import TaskRun
from grasame_dgl.bert_mk.settings import TaskSettings
from grasame_dgl.bert_mk.text.data.documents import Mention, Relation
from grasame_dgl.bert_mk.text.data.readers import open_documents
from grasame_dgl.bert_mk.text.tasks.document_relations.features import CandidatePairs
from grasame_dgl.bert_mk.text.tasks.document_relations.linear_model import (
    compute_linear_logits,
    fit_linear_weights,
)
from grasame_dgl.bert_mk.text.tasks.document_relations.pipeline import build_schema
from grasame_dgl.bert_mk.text.tasks.metrics import DocumentRelationMetric
from grasame_dgl.bert_mk.text.tasks.pair_counts import PairCounts

ARGUMENT_TYPES = [("Head", "Tail")]

pairs = st.tuples(st.sampled_from("abc"), st.sampled_from("xyz"))


@pytest.fixture
def annotator(task_runs):
    annotator = Annotator.load(task_runs["documents"])
    annotator.pipeline.model.eval()
    return annotator


def build_document(related_pairs):
    """Return a document that mentions every id, and relates `related_pairs`."""
    mentions = tuple(Mention(0, 1, "Head" if id in "abc" else "Tail", id) for id in "abcxyz")
    return Document("1", "-", "", mentions, tuple(Relation("r", *pair) for pair in related_pairs))


def build_candidates(document):
    return CandidatePairs(document, ARGUMENT_TYPES, TaskSettings())


def count_pairs(documents):
    return build_schema(documents, TaskSettings(word_model=0), None).pair_counts


def build_sentence(id_suffix, verb, labels):
    head, tail = f"H{id_suffix}", f"T{id_suffix}"
    mentions = (Mention(0, 1, "Head", head), Mention(len(verb) + 3, len(verb) + 4, "Tail", tail))
    relations = tuple(Relation(label, head, tail) for label in labels)
    return Document("1", f"A {verb} b", "", mentions, relations)


def fit_and_predict(train, test, labels, knowledge=None):
    weights = fit_linear_weights(
        [(each, build_candidates(each)) for each in train], labels, knowledge
    )
    return torch.cat(
        [compute_linear_logits(weights, each, build_candidates(each), knowledge) for each in test]
    )


def test_pair_counts_count_documents_by_head_tail_and_pair():
    counts = count_pairs(list(map(build_document, [["ax", "ay"], ["ay"], ["bx"], ["bx", "bx"]])))
    assert PairCounts.from_records(counts.to_records()) == counts
    features = counts.compute_features([("a", "x"), ("x", "a")], ["r"], PairCounts())
    assert features.expm1().round().tolist() == [[[2, 3, 1, 2, 1, 3]], [[0] * 6]]


@given(st.lists(st.sets(pairs, min_size=1), min_size=2, max_size=4))
def test_excluding_a_document_equals_never_counting_it(related_pairs):
    first, *others = documents = list(map(build_document, related_pairs))
    candidates = build_candidates(first).pairs
    excluded = PairCounts.from_document(candidates, first.relations)
    expected = count_pairs(others).compute_features(candidates, ["r"], PairCounts())
    assert count_pairs(documents).compute_features(candidates, ["r"], excluded).equal(expected)


@pytest.mark.parametrize("title", ["A x.", "A x,"])
def test_layout_features_match_hand_computed_values(title):
    rows = [(0, "Head", "a"), (2, "Tail", "x"), (5, "Head", "b"), (17, "Head", "b")]
    mentions = tuple(Mention(start, start + 1, type, id) for start, type, id in rows)
    candidates = build_candidates(Document("1", title, "B, i.e. so. B.", mentions))
    assert candidates.pairs == [("a", "x"), ("b", "x")]
    assert candidates.compute_sentence_ids().diff().tolist() == [0, 1, 1]
    head_features = [math.log(2), 0, 1, math.log(2), 0, 1, 5 / 19, 17 / 19]
    tail_features = [0, 1, 1, 0, 1, 0, 2 / 19, 2 / 19]
    expected = [*head_features, *tail_features, math.log(2)]
    assert candidates.compute_layout_features()[1].tolist() == pytest.approx(expected)


def test_linear_model_generalizes_a_verb_to_new_ids():
    labels_by_verb = {"harms": ["always", "bad"], "heals": ["always"]}
    train = [
        build_sentence(f"{verb}{index}", verb, labels)
        for verb, labels in labels_by_verb.items()
        for index in range(10)
    ]
    test = [build_sentence("new", verb, []) for verb in labels_by_verb]
    logits = fit_and_predict([*train, Document("2", "-")], test, ["always", "bad", "never"])
    assert (logits > 0).tolist() == [[True, True, False], [True, False, False]]


def test_linear_model_generalizes_a_graph_class_to_new_ids():
    labels_by_class = {"poison": ["bad"], "food": []}
    ids = [
        *labels_by_class,
        *(f"H{name}{index}" for name in labels_by_class for index in range(11)),
    ]
    tails = torch.tensor([-1, -1, *[0] * 11, *[1] * 11])[:, None]
    knowledge = Knowledge(ids, [], {}, tails)
    train = [
        build_sentence(f"{name}{index}", "and", labels)
        for name, labels in labels_by_class.items()
        for index in range(10)
    ]
    test = [build_sentence(f"{name}10", "and", []) for name in labels_by_class]
    poison_logit, food_logit = fit_and_predict(train, test, ["bad"], knowledge)
    assert poison_logit - food_logit > 0.3
    poison_logit, food_logit = fit_and_predict(
        train, test, ["bad"], knowledge.select_vectors("none")
    )
    assert poison_logit == food_logit


def test_metric_counts_a_relation_without_mentions_as_a_false_negative():
    first, second = (Relation("CID", "C1", tail) for tail in ("D1", "D2"))
    gold = Document("1", "a", relations=(first, second))
    scores = DocumentRelationMetric().compute_scores([gold], [replace(gold, relations=(first,))])
    assert scores == pytest.approx({"precision": 100, "recall": 50, "f1": 200 / 3})


def test_gold_relations_affect_logits_only_in_training(annotator):
    model, featurizer = annotator.pipeline.model, annotator.pipeline.featurizer
    gold = next(document for document in open_documents("demo").read("train") if document.relations)
    logits = model(featurizer.featurize_document(gold))
    assert logits.equal(model(featurizer.featurize_document(replace(gold, relations=()))))
    assert not logits.equal(model(featurizer.featurize_train_split([gold])))


def test_prediction_averages_the_logits_of_both_models(annotator):
    pipeline, document = annotator.pipeline, open_documents("demo").read()[0]
    pipeline.model.threshold.data.zero_()
    (example,) = pipeline.featurizer.featurize_document(document)
    weights, knowledge = pipeline.decoder.schema.linear_weights, pipeline.decoder.knowledge
    linear_logits = compute_linear_logits(weights, document, example.details.candidates, knowledge)
    expected = ((pipeline.model([example]) + linear_logits) / 2).sigmoid().flatten().tolist()
    (prediction,) = annotator.predict([document])
    assert [relation.probability for relation in prediction.relations] == pytest.approx(expected)


def test_logits_depend_on_a_mention_beyond_the_first_window(annotator):
    pipeline, prefix = annotator.pipeline, "It was mild. " * 300
    mentions = (
        Mention(0, 2, "Chemical", "C1"),
        Mention(len(prefix), len(prefix) + 6, "Disease", "D1"),
    )
    documents = [Document("1", prefix + name, "", mentions) for name in ("nausea", "sepsis")]
    first, second = map(pipeline.model, map(pipeline.featurizer.featurize_document, documents))
    assert first.shape == (1, 1)
    assert not first.equal(second)


@pytest.mark.parametrize(("variant_ids", "head_count"), [(True, 1), (False, 5)])
def test_variant_relation_is_a_candidate_or_is_reported(caplog, variant_ids, head_count):
    variant, settings = "c|SUB|G|20210|A", TaskSettings(variant_ids=variant_ids, word_model=0)
    mentions = (Mention(0, 1, "Head", variant), Mention(0, 1, "Tail", "x"))
    document = Document("9", "-", "", mentions, (Relation("r", variant, "x"),))
    assert len(CandidatePairs(document, ARGUMENT_TYPES, settings).pairs) == head_count
    build_schema([document, build_document(["ax"])], settings, None)
    assert ("1 of 2 relations cannot be predicted" in caplog.text) != variant_ids


def test_first_sentence_of_an_untitled_text_is_its_title(annotator):
    titled = open_documents("demo").read("dev")[0]
    untitled = replace(titled, title=titled.text, abstract="")
    first, second = annotator.predict([titled, untitled])
    assert [pytest.approx(each, abs=1e-5) for each in first.relations] == list(second.relations)
    candidates = CandidatePairs(
        untitled, [("Chemical", "Disease")], TaskSettings(infer_titles=False)
    )
    assert not candidates.compute_title_mask().any()
    (prediction,) = annotator.predict(["Ibuprofen led to gastritis."])
    assert [relation[:3] for relation in prediction.relations] == [("CID", "E01", "E38")]


@pytest.mark.filterwarnings("error")
def test_linear_model_matches_the_weights_that_liblinear_fitted():
    run = TaskRun.open(FIXTURES / "format-3/documents")
    knowledge, corpus = Knowledge.from_run(run), open_documents("demo")
    schema = build_schema(corpus.read("train"), run.settings, knowledge)
    stored_weights = load_file(run.get_file("word_model.safetensors"))["weights"]
    for document in corpus.read("dev") + corpus.read("test"):
        candidates = CandidatePairs(document, schema.argument_types, run.settings)
        actual, expected = (
            compute_linear_logits(weights, document, candidates, knowledge)
            for weights in (schema.linear_weights, stored_weights)
        )
        assert_close(actual, expected, rtol=0, atol=2e-3)

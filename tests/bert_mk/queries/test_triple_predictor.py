import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from bert_mk_support import collect_named_triples
from support import FIXTURES, TINY_EMBEDDING_SETTINGS, parse_json_lines

from grasame_dgl import GrasameError, bert_mk
from grasame_dgl.bert_mk import TriplePredictor
from grasame_dgl.bert_mk.kg.readers import read_graph
from grasame_dgl.bert_mk.runs import EmbeddingRun


@pytest.fixture(scope="module")
def predictor(embedding_run):
    return TriplePredictor.load(embedding_run)


def get_ids(answers):
    return [answer.id for answer in answers]


@pytest.mark.parametrize("vectors", ["transe", "contextual"])
def test_known_answers_rank_high_in_both_directions(embedding_run, vectors):
    predictor = TriplePredictor.load(embedding_run, vectors)
    triples = sorted(collect_named_triples(read_graph("demo")))[::4]
    for predict, queries in (
        (predictor.predict_tails, triples),
        (predictor.predict_heads, [triple[::-1] for triple in triples]),
    ):
        hits = [
            expected in get_ids(predict(entity, relation, 8, include_known=True))
            for entity, relation, expected in queries
        ]
        assert sum(hits) >= 0.9 * len(hits)  # Chance is 8 of 52.


def test_triples_of_every_split_and_the_query_entity_are_filtered(predictor):
    graph = read_graph("demo")
    triples = collect_named_triples(graph)
    for head, relation, tail in (graph.train[0], graph.dev[0], graph.test[0]):
        head, relation, tail = graph.entities[head], graph.relations[relation], graph.entities[tail]
        known_tails = {each[2] for each in triples if each[:2] == (head, relation)}
        known_heads = {each[0] for each in triples if each[1:] == (relation, tail)}
        for predict, entity, known_ids in (
            (predictor.predict_tails, head, known_tails),
            (predictor.predict_heads, tail, known_heads),
        ):
            answers = predict(entity, relation, 1000, include_known=True)
            assert set(get_ids(answers)) == set(graph.entities) - {entity}
            assert {answer.id for answer in answers if answer.is_known} == known_ids
            assert predict(entity, relation, 1000) == [
                each for each in answers if not each.is_known
            ]
            scores = [answer.score for answer in answers]
            assert scores == sorted(scores, reverse=True)


def test_query_entity_is_a_candidate_only_for_a_reflexive_relation(tmp_path):
    triples = [("a", "cites", "a"), ("b", "cites", "c"), ("b", "partOf", "a")]
    run = bert_mk.embed(triples, tmp_path, settings=TINY_EMBEDDING_SETTINGS | {"transe_epochs": 1})
    predictor = TriplePredictor.load(run)
    assert sorted(get_ids(predictor.predict_tails("b", "cites"))) == ["a", "b"]
    assert get_ids(predictor.predict_tails("b", "part of")) == ["c"]


def test_answers_depend_on_neither_spelling_nor_other_threads(predictor):
    expected = predictor.predict_tails("E01", "is_a")
    with ThreadPoolExecutor(4) as executor:
        results = executor.map(predictor.predict_tails, ["IBUPROFEN"] * 8, ["is a"] * 8)
    assert list(results) == [expected] * 8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("ibuprofin", "treats"), "entity 'ibuprofin'. Did you mean 'ibuprofen'"),
        (("ibuprofen", "treat"), "relation 'treat'. Did you mean 'treats'"),
        (("ibuprofen", "treats", 0), "`count` cannot be 0"),
    ],
)
def test_invalid_query_names_its_cause(predictor, arguments, message):
    with pytest.raises(GrasameError, match=message):
        predictor.predict_tails(*arguments)


def test_original_graph_replaces_the_stored_triples(embedding_run, predictor, tmp_path):
    run = shutil.copytree(embedding_run, tmp_path / "copy")
    (run / "graph.safetensors").unlink()
    answers = TriplePredictor.load(run, kg="demo").predict_heads("headache", "treats")
    assert answers == predictor.predict_heads("headache", "treats")
    with pytest.raises(GrasameError, match=r"differs from the graph.*\(demo\)"):
        TriplePredictor.load(run, kg=[("a", "r", "b")])


def test_format_2_run_answers_once_it_is_given_its_graph(run_cli):
    run = EmbeddingRun.open(FIXTURES / "format-2/embedding").name
    command = ["bert-mk", "query", "--run", run, "--head", "ibuprofen", "--relation", "treats"]
    assert "(demo) with --kg" in run_cli(*command, expect_success=False).stderr
    result = run_cli(*command, "--kg", "demo", "--include-known", "--json")
    assert "E28" in [each["id"] for each in parse_json_lines(result.stdout) if each["is_known"]]


def test_command_prints_the_answers_for_exactly_one_entity(embedding_run, predictor, run_cli):
    command = ["bert-mk", "query", "--run", embedding_run, "--relation", "treats", "--count", 3]
    header, _, *rows = run_cli(*command, "--tail", "headache").stdout.splitlines()
    assert header.split() == ["id", "name", "score"]
    expected = get_ids(predictor.predict_heads("headache", "treats", 3))
    assert [row.split()[0] for row in rows] == expected
    for options in ([], ["--head", "aspirin", "--tail", "headache"]):
        assert "either --head or --tail" in run_cli(*command, *options, expect_success=False).stderr

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import FIXTURES, parse_json_lines
from tensorboard.plugins.base_plugin import TBContext
from tensorboard.plugins.projector.projector_plugin import ProjectorPlugin
from werkzeug.test import Client

from grasame_dgl import GrasameError
from grasame_dgl.bert_mk import EntityVectors, Knowledge

STORED_RUN = FIXTURES / "format-2/embedding"


def build_vectors(names_by_id, table=None):
    table = torch.ones(len(names_by_id), 2) if table is None else torch.tensor(table)
    knowledge = Knowledge(list(names_by_id), list(names_by_id.values()), {"transe": table}, None)
    return EntityVectors(knowledge, "transe")


def test_neighbors_are_ranked_by_cosine_similarity():
    names = {"a": ["Oak"], "b": ["Elm"], "c": ["Ash"], "d": ["Yew"]}
    vectors = build_vectors(names, [[1.0, 0], [0, 1], [30, 40], [-2, 0]])
    assert vectors.find_neighbors("oak") == [
        ("c", "Ash", pytest.approx(0.6)),
        ("b", "Elm", 0),
        ("d", "Yew", -1),
    ]
    assert len(vectors.find_neighbors("a", count=1)) == 1


def test_id_outranks_a_name_and_case_resolves_an_ambiguous_name():
    names = {"1": ["CAT", "2"], "2": ["Cat"], "3": ["Café"]}
    find_index = build_vectors(names).entities.find_index
    assert list(map(find_index, ["2", "CAT", "Cat", " cafe\u0301"])) == [1, 0, 1, 2]
    with pytest.raises(GrasameError, match=r"ambiguous.*1 \(CAT\), 2 \(Cat\)"):
        find_index("cat")


def test_unknown_kind_of_vectors_is_rejected():
    with pytest.raises(GrasameError, match=r"cannot be 'tails'.*transe"):
        EntityVectors.load(STORED_RUN, "tails")


def test_neighbors_command_reads_a_format_2_run(run_cli):
    result = run_cli("bert-mk", "neighbors", "Aspirin", "--run", STORED_RUN, "--json")
    expected = EntityVectors.load(STORED_RUN).find_neighbors("aspirin")
    assert parse_json_lines(result.stdout) == [neighbor._asdict() for neighbor in expected]
    assert len(expected) == 10


def test_word2vec_export_restores_the_vectors_exactly(run_cli, tmp_path):
    options = ["--format", "word2vec", "--vectors", "transe", "-o", "a.txt"]
    run_cli("bert-mk", "export", "--run", STORED_RUN, *options)
    header, *rows = (line.split(" ") for line in (tmp_path / "a.txt").read_text().splitlines())
    knowledge = Knowledge.load(STORED_RUN)
    assert header == ["53", "8"]
    assert [row[0] for row in rows] == knowledge.ids
    table = np.array([row[1:] for row in rows], np.float32)
    assert np.array_equal(table, knowledge.vectors["transe"])


@given(st.lists(st.sampled_from(["a b", "a_b", "a\nb", "a_b#2", "é"]), min_size=1, max_size=8))
def test_word2vec_keys_are_unique_words(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "keys.txt"
    vectors = build_vectors({str(index): [name] for index, name in enumerate(names)})
    vectors.export_word2vec(path, by_name=True)
    keys = [key for key, _, _ in map(str.split, path.read_text("utf-8").splitlines()[1:])]
    assert len(set(keys)) == len(names)
    assert all(
        key.startswith("_".join(name.split())) for key, name in zip(keys, names, strict=True)
    )


def test_tensorboard_reads_the_projector_export(run_cli, tmp_path):
    run_cli("bert-mk", "export", "--run", STORED_RUN, "--format", "projector", "-o", "logs")
    routes = ProjectorPlugin(TBContext(logdir=str(tmp_path / "logs"))).get_plugin_apps()
    tensor, metadata = (
        Client(routes[route]).get("/?run=.&name=entities").data
        for route in ("/tensor", "/metadata")
    )
    expected = Knowledge.load(STORED_RUN).vectors["contextual"]
    assert np.array_equal(np.frombuffer(tensor, np.float32), expected.flatten())
    assert metadata.decode().splitlines()[:2] == ["name\tid", "ibuprofen\tE01"]


def test_projector_metadata_has_one_row_per_entity(tmp_path):
    build_vectors({"a\tb": ["two\nlines"]}).export_projector(tmp_path)
    assert (tmp_path / "metadata.tsv").read_text() == "name\tid\ntwo lines\ta b\n"

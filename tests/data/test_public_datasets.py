import json

import pytest

from grasame_dgl import GrasameError, open_corpus
from grasame_dgl.data.statistics import compute_statistics
from grasame_dgl.data.webnlg import RELEASES


def test_directory_of_several_releases_is_rejected(public_data):
    with pytest.raises(GrasameError, match="several datasets"):
        open_corpus(public_data / "webnlg")


@pytest.mark.parametrize(
    ("name", "reference_counts", "shared_triple_count", "test_triple_count"),
    [
        ("webnlg", [34338, 4313, 4222], 2116, 2146),
        ("webnlg-constrained", [34536, 4217, 4148], 0, 654),
        ("webnlg-v2.1-constrained", [34403, 4226, 4244], 1842, 1873),
        ("webnlg2020", [35426, 4464, 5150], 292, 770),
        ("webnlg2017", [18102, 2268, 4928], 1219, 2331),
    ],
)
def test_webnlg_release_has_published_counts(
    public_data, name, reference_counts, shared_triple_count, test_triple_count
):
    release = RELEASES[name]
    corpus = open_corpus(public_data / release.name)
    statistics = compute_statistics(corpus, corpus.splits)
    assert corpus.name == release.name
    assert {split: statistics[split].graph_count for split in statistics} == release.entry_counts
    assert [statistics[split].reference_count for split in statistics] == reference_counts
    assert statistics["test"].count_shared_triples(statistics["train"]) == shared_triple_count
    assert len(statistics["test"].distinct_triples) == test_triple_count


def test_webnlg_json_equals_webnlg_xml(public_data):
    directory = public_data / "webnlg/webnlg_challenge_2017"
    json_contents, xml_contents = (
        sorted((example.triples, example.references) for example in open_corpus(path).read(split))
        for path, split in ((directory / "json/dev.json", None), (directory, "dev"))
    )
    assert json_contents == xml_contents


def test_dart_dev_split_has_published_counts(public_data):
    dev = compute_statistics(open_corpus(public_data / "dart"), ["dev"])["dev"]
    assert (dev.graph_count, dev.triple_count, dev.reference_count) == (2768, 10466, 6980)


def test_sample_inputs_match_expected_graphs(public_data):
    directory = public_data.parent / "inputs"
    if not directory.is_dir():
        pytest.skip("there is no inputs directory beside GRASAME_DATA")
    for filename, expected in json.loads((directory / "expected.json").read_text()).items():
        corpus = open_corpus(directory / filename)
        if "graphs" in expected:
            records = [example.to_record() for example in corpus.read()]
            graphs = [{key: record[key] for key in ("triples", "references")} for record in records]
            assert graphs == expected["graphs"], filename
        else:
            with pytest.raises(GrasameError, match=f"{filename}, line"):
                corpus.read()

import pytest

from grasame_dgl import GrasameError, Selection, open_corpus

EXPECTED = [(("Ida", "acted in", "Dune"), ("Ida", "born", "1970"))]
EXPORTS = {
    "gephi": {
        "cast [Nodes].csv": "Id,Label,born,x,y,size\n1,Ida,1970,0.5,2,10\n2,Dune,,1,3,10\n",
        "edges.csv": "Source,Target,Type,Label\n1,2,Directed,acted in\n",
    },
    "neo4j-id-spaces": {
        "people.csv": "personId:ID(Person),name,born:int,:LABEL\n1,Ida,1970,Actor\n",
        "films.csv": "filmId:ID(Film),title,:LABEL\n1,Dune,Film\n",
        "edges.csv": ":START_ID(Person),:END_ID(Film),:TYPE\n1,1,acted in\n",
    },
    "headerless-edges": {
        "nodes.tsv": "id\tname\tborn\nq1\tIda\t1970\nq2\tDune\nTotal\t\t1970\n",
        "edges.csv": "q1,acted in,q2\n",
    },
}


def write_files(directory, content_by_name):
    for name, content in content_by_name.items():
        (directory / name).write_text(content)


@pytest.mark.parametrize("name", EXPORTS)
def test_node_files_are_joined_by_option_and_in_directory(tmp_path, name):
    write_files(tmp_path, EXPORTS[name])
    selection = Selection(nodes=[tmp_path / file for file in EXPORTS[name] if file != "edges.csv"])
    for corpus in (open_corpus(tmp_path), open_corpus(tmp_path / "edges.csv", selection)):
        assert [example.triples for example in corpus.read()] == EXPECTED


def test_node_properties_are_only_in_train_split(tmp_path):
    nodes, edges = EXPORTS["gephi"].values()
    write_files(tmp_path, {"nodes.csv": nodes, "train.csv": edges, "test.csv": edges})
    corpus = open_corpus(tmp_path)
    assert corpus.read("train")[0].triples == EXPECTED[0]
    assert corpus.read("test")[0].triples == EXPECTED[0][:1]


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("id,name\n1,Ida\n", "edges.csv, line 2: no node has the id '2'"),
        ("id,name\n1,Ida\n1,Ole\n", "line 3: the node id '1' is both 'Ida' and 'Ole'"),
        ("1,Ida\n2,Ole\n", "no header with an `id` column"),
    ],
)
def test_inconsistent_node_file_is_rejected(write_and_read, tmp_path, nodes, message):
    (tmp_path / "nodes.csv").write_text(nodes)
    with pytest.raises(GrasameError, match=message):
        write_and_read("edges.csv", "src,rel,dst\n1,knows,2\n", nodes=tmp_path / "nodes.csv")

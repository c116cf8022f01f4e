import contextlib
import re
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grasame_dgl import GrasameError
from grasame_dgl.data.readers.table import read_table

TRIPLE = ("Ida Berg", "employer", "Orbis")
EDGE_LISTS = {
    "neo4j": "from,:START_ID,:END_ID,:TYPE\n1999,Ida Berg,Orbis,employer",
    "apoc": "_id,_labels,name,title,_start,_end,_type,since\n4,:Person,Ida Berg,,,,,\n"
    "5,:Firm,,Orbis,,,,\n,,,,4,5,employer,1999",
    "gephi": "Source,Target,Type,Id,Label,Weight\nIda Berg,Orbis,Directed,0,employer,1.0",
    "hetionet": "source,metaedge,target\nIda Berg,employer,Orbis",
    "primekg": "relation,display_relation,x_index,x_type,x_name,x_source,y_index,y_name,y_source\n"
    "person_firm,employer,4,person,Ida Berg,A,5,Orbis,B",
    "sparql-labels": "itemLabel,propertyLabel,valueLabel\nIda Berg,employer,Orbis",
    "sparql-ids": "s,sLabel,p,pLabel,o,oLabel\nex:Q4,Ida Berg,ex:P1,employer,ex:Q5,Orbis",
    "entity-classes": "head,head_label,relation,tail,tail_label\nIda Berg,PER,employer,Orbis,ORG",
    "kgtk": "id,node1,label,node2\ne1,Ida Berg,employer,Orbis",
    "id-suffixes": "head_id,relation,tail_id\nIda Berg,employer,Orbis",
    "abbreviations": "src,rel,dst\nIda Berg,employer,Orbis",
    "numbered": "Entity 1,Entity 2,Relation Type\nIda Berg,Orbis,employer",
    "pandas-defaults": ",0,1,2\n0,Ida Berg,employer,Orbis",
    "provenance": "source,subject,predicate,object\nwiki,Ida Berg,employer,Orbis",
}
WIDE_TABLES = {
    "name-column": "age,name,employer\n41,Ida Berg,Orbis\n,Ole Vik,Vega",
    "entity-noun": "person,age,employer\nIda Berg,41,Orbis\nOle Vik,n/a,Vega",
    "unknown-words": "who,age,employer\nIda Berg,41,Orbis\nOle Vik,-,Vega",
    "pandas-index": ",name,age,employer\n0,Ida Berg,41,Orbis\n1,Ole Vik,,Vega",
    "title-total": "Staff\n\n,name,age,employer\n,Ida Berg,41,Orbis\n,Ole Vik,,Vega\n,Total,41",
    "sparql": "item,itemLabel,age,employer,employerLabel\nex:Q4,Ida Berg,41,ex:Q5,Orbis\n"
    "ex:Q6,Ole Vik,,ex:Q7,Vega",
    "markdown": "| who | age | employer |\n|---|---|---|\n| Ida Berg | 41 | Orbis |\n"
    "| Ole Vik | | Vega |",
}
# Each table has the first triple of every reading that its message must offer.
AMBIGUOUS_TABLES = {
    "unknown-header": (
        "who,link,what\nIda,knows,Ole\nOle,owns,Vega",
        ["Ida | knows | Ole", "Ida | link | knows", "who | link | what"],
    ),
    "generic-names": (
        "event,start,end,type\nExpo,1990,1991,fair",
        ["1990 | fair | 1991", "Expo | start | 1990", "event | start | end"],
    ),
    "no-relation": ("source,target\nIda,Ole", ["Ida | RELATION | Ole", "Ida | target | Ole"]),
    "keys-and-values": ("Name,Ida\nAge,41", ["Age | RELATION | 41", "Age | Ida | 41"]),
    "four-columns": (
        "Ida,knows,Ole,1999\nOle,knows,Eva,2004",
        ["Ole | knows | Eva", "Ole | knows | knows", "Ida | knows | Ole"],
    ),
    "swapped": (
        "Ida,Orbis,employer\nOle,Vega,employer",
        ["Ida | employer | Orbis", "Ida | Orbis | employer"],
    ),
    "swapped-numbers": (
        "".join(f"{index},{index + 1},{index % 2}\n" for index in range(5, 25)),
        ["5 | 1 | 6", "5 | 6 | 1", "5 | RELATION | 6"],
    ),
    "weights": (
        "Ida,Ole,1\nOle,Eva,2\nEva,Ida,5",
        ["Ida | 1 | Ole", "Ida | Ole | 1", "Ida | RELATION | Ole"],
    ),
    "foreign-header": (
        "Firma,Chef,Ort\nOrbis,Ida,Oslo\nVega,Ole,Bern",
        ["Orbis | Ida | Oslo", "Orbis | Chef | Ida", "Firma | Chef | Ort"],
    ),
    "numbered-pair": (
        "person1,person2,tie\nIda,Ole,friend",
        ["Ida | friend | Ole", "Ida | person2 | Ole", "person1 | person2 | tie"],
    ),
}


@pytest.mark.parametrize("name", EDGE_LISTS)
def test_edge_list_header_is_recognized(write_and_read, name):
    (example,) = write_and_read("a.csv", EDGE_LISTS[name])
    assert (example.triples, example.id) == ((TRIPLE,), None)


@pytest.mark.parametrize("name", WIDE_TABLES)
def test_wide_table_gives_graph_for_each_row(write_and_read, name):
    examples = write_and_read("a.txt" if name == "markdown" else "a.csv", WIDE_TABLES[name])
    assert [example.triples for example in examples] == [
        (("Ida Berg", "age", "41"), TRIPLE),
        (("Ole Vik", "employer", "Vega"),),
    ]


def test_wide_table_has_ids_and_references_and_treats_category_as_relation(write_and_read):
    (example,) = write_and_read("a.csv", "id,name,category,text\n007,Axe,tool,An axe is a tool.")
    assert example.to_record() == {
        "triples": [["Axe", "category", "tool"]],
        "references": ["An axe is a tool."],
        "id": "007",
    }


@pytest.mark.parametrize("name", AMBIGUOUS_TABLES)
def test_each_option_in_ambiguity_message_gives_reading_shown(write_and_read, name):
    content, expected = AMBIGUOUS_TABLES[name]
    with pytest.raises(GrasameError) as error_info:
        write_and_read("a.csv", content)
    readings = re.findall(r"\n  As .*?: (.*)\n    --(\w+) (.*)", str(error_info.value))
    assert [triple for triple, _, _ in readings] == expected
    for triple, option, value in readings:
        examples = write_and_read("a.csv", content, **{option: shlex.split(value)[0]})
        assert " | ".join(examples[0].triples[0]) == triple


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["Ida Berg", "Orbis", "Q42", "1907"]),
            st.sampled_from(["country", "birthPlace", "PART_OF", "name", "type"]),
            st.sampled_from(["Norway", "84 m", "tool", "true", "Q5"]),
        ),
        min_size=1,
    )
)
def test_headerless_triples_are_read_unchanged(triples):
    examples = read_table([",".join(triple) + "\n" for triple in triples], "a.csv")
    assert {triple for example in examples for triple in example.triples} == set(triples)


CELLS = [
    "",
    "name",
    "id",
    "type",
    "source",
    "target",
    "x",
    "# a",
    "#",
    "Oslo",
    "near",
    "1",
    "_",
    '"',
]


@given(st.lists(st.lists(st.sampled_from(CELLS), max_size=5), max_size=5))
def test_any_table_gives_complete_triples_or_user_facing_error(rows):
    with contextlib.suppress(GrasameError):
        for example in read_table([",".join(cells) + "\n" for cells in rows], "a.csv"):
            assert example.triples and all(map(all, example.triples))


def test_columns_option_maps_optional_fields_and_quoted_names(write_and_read):
    content = 'Staff\nno,Who,"Works, how",Where,said\n7,Ida Berg,employer,Orbis,Ida works there.'
    columns = 'who,"works, how",where,id=no,text=said'
    (example,) = write_and_read("a.csv", content, columns=columns)
    assert (example.triples, example.id) == ((TRIPLE,), "7")
    assert example.references == ("Ida works there.",)


def test_entities_with_equal_names_and_distinct_ids_get_separate_graphs(write_and_read):
    content = "x_id,x_name,relation,y_id,y_name\n1,Kim,knows,3,Ole\n2,Kim,knows,3,Ole\n"
    assert len(write_and_read("a.csv", content)) == 2


@pytest.mark.parametrize(
    ("content", "selection", "message"),
    [
        ("Source,Target,Type\na,b,Directed", {}, "holds edge directions.*=RELATION"),
        ("Source,Target,Type,Label\na,b,Undirected,r", {}, "undirected.*Source,Label,Target"),
        ("name,age,town\n,41,Oslo\nIda,40,Bern", {}, "line 2: the column 'name' is empty"),
        ("name,,age,town\nIda,x,41,Oslo", {}, "line 2: column 2 has no name"),
        ("name,age\nIda,41\nname,town\nOle,Bern", {}, "line 3 is a second header"),
        ("a,b,c\nd,e,f", {"columns": "a,b,z"}, "no header with the columns.*a,b,c"),
        ("src,rel,dst\nd,e,f", {"columns": "1,2,3"}, "numbers are for a table without a header"),
        ("a,b,c", {"columns": "1,2"}, "--columns 1,2 is invalid"),
        ("a,b,c", {"columns": "1,2,1"}, "uses a column twice"),
        ("a,b,c", {"columns": "1,2,3", "wide": "a"}, "not both"),
        ("a,b,c", {"sheet": "a"}, "--sheet does not apply"),
    ],
)
def test_invalid_table_or_option_is_rejected(write_and_read, content, selection, message):
    with pytest.raises(GrasameError, match=message):
        write_and_read("a.csv", content, **selection)

import socket

import pytest

from grasame_dgl import GrasameError
from grasame_dgl.data.example import get_identifier

PREFIXES = """@prefix : <http://example.org/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
"""
NTRIPLES_LINE = '<http://example.org/a> <http://example.org/v#name> "Gy\\u0151r"@hu .\n'


@pytest.fixture
def read_turtle(write_and_read):
    return lambda text, **selection: [
        list(example.triples) for example in write_and_read("a.ttl", PREFIXES + text, **selection)
    ]


def test_labels_become_names_with_english_preferred(read_turtle):
    graphs = read_turtle("""
        :q1 rdfs:label "Wien"@de, "Vindobona", "Vienna"@en-GB ;
            a :City ; :p17 :q2 ; :river :Old%20Danube .
        :q2 rdfs:label "Österreich"@de . :p17 rdfs:label "country" .""")
    assert graphs == [
        [
            ("Vienna", "is a", "City"),
            ("Vienna", "country", "Österreich"),
            ("Vienna", "river", "Old Danube"),
        ]
    ]


@pytest.mark.parametrize(
    ("literal", "expected"),
    [
        ('"1907-07-01"^^xsd:date', "1 July 1907"),
        ('"1907-07-01T00:00:00Z"^^xsd:dateTime', "1 July 1907"),
        ('"2001-02-03T14:30:00Z"^^xsd:dateTime', "3 February 2001 at 14:30 UTC"),
        ('"1907"^^xsd:gYear', "1907"),
        ('"1.5E3"^^xsd:double', "1500"),
        ('"84"^^xsd:integer', "84"),
        ("1.50", "1.50"),
        ('"007"', "007"),
        ('"many"^^xsd:integer', "many"),
        ('"-0043-03-15"^^xsd:date', "15 March 44 BC"),
        ('"0000"^^xsd:gYear', "1 BC"),
        ('"1907-05:00"^^xsd:gYear', "1907"),
        ('"1907-05"^^xsd:gYearMonth', "May 1907"),
        ('"1900-02-29"^^xsd:date', "1900-02-29"),
        ('"1907"^^xsd:dateTime', "1907"),
        ('"12.5"^^xsd:integer', "12.5"),
        ('"0"^^xsd:boolean', "false"),
        ('"1E300"^^xsd:double', "1E300"),
        ('"2.5E6"^^<http://dbpedia.org/datatype/usDollar>', "2500000 US dollars"),
        ('"20"^^<http://dbpedia.org/datatype/poundSterling>', "20 pounds sterling"),
        ('"20"^^<http://dbpedia.org/datatype/swissFranc>', "20 Swiss francs"),
        ('"1.0"^^<http://dbpedia.org/datatype/squareKilometre>', "1 square kilometre"),
        ('"80"^^<http://dbpedia.org/datatype/kilometrePerHour>', "80 kilometres per hour"),
        ('"-4"^^<http://dbpedia.org/datatype/degreeCelsius>', "-4 degrees Celsius"),
        ('"6"^^<http://dbpedia.org/datatype/foot>', "6 feet"),
        ('"about 6"^^<http://dbpedia.org/datatype/foot>', "about 6"),
        ('"3"^^<http://qudt.org/vocab/unit/KiloGM>', "3 KiloGM"),
        ('"See"@de, "lake"@en', "lake"),
    ],
)
def test_literal_is_formatted_by_datatype(read_turtle, literal, expected):
    assert read_turtle(f":a :value {literal} .") == [[("a", "value", expected)]]


def test_blank_nodes_are_inlined_into_referring_subject(read_turtle):
    (graph,) = read_turtle("""
        :shop :address [ :city "Oslo" ], [ :city "Bergen" ] ; :sells ( :tea :jam ) ;
              :owner [ rdfs:label "Coop" ; :founded 1906 ] .""")
    assert set(graph) == {
        ("shop", "address 1 city", "Oslo"), ("shop", "address 2 city", "Bergen"),
        ("shop", "sells", "tea"), ("shop", "sells", "jam"),
        ("shop", "owner", "Coop"), ("Coop", "founded", "1906"),
    }  # fmt: skip


def test_blank_node_cycle_terminates_and_keeps_literals(read_turtle):
    (graph,) = read_turtle('_:a :next _:b ; :n "1" . _:b :next _:a ; :n "2" .')
    assert {"1", "2"} <= {tail for *_, tail in graph}


def test_resources_with_equal_labels_remain_distinct(read_turtle):
    text = ':q1 rdfs:label "Paris" ; :in :France . :q2 rdfs:label "Paris" ; :in :Texas .'
    assert read_turtle(text, entities=["q2"]) == [[("Paris", "in", "Texas")]]
    with pytest.raises(GrasameError, match=r"ambiguous.*q1 or .*q2"):
        read_turtle(text, entities=["Paris"])


def test_ntriples_is_read_without_network_access(write_and_read, monkeypatch):
    monkeypatch.setattr(socket, "socket", lambda *_: pytest.fail("a socket was opened"))
    (example,) = write_and_read("a.nt", f"# comment\n\n{NTRIPLES_LINE}")
    assert example.triples == (("a", "name", "Győr"),)


def test_invalid_ntriples_error_names_line(write_and_read):
    with pytest.raises(GrasameError, match=r"a\.nt, line 2"):
        write_and_read("a.nt", NTRIPLES_LINE + "<a> broken\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (":a :b :c .\n:a :b", "not valid Turtle"),
        (":a :b :c .\n:a no:b :c .", "line 5"),
        (':a :b "open', "not valid Turtle"),
        (":a :b " + "[ :b " * 40 + "1" + "]" * 40 + " .", "limit of 32"),
        (":a :b " + "[ :b " * 4000 + "1" + "]" * 4000 + " .", "limit of 32"),
    ],
    ids=["truncated", "unknown-prefix", "unclosed-string", "depth-40", "depth-4000"],
)
def test_invalid_turtle_is_rejected(read_turtle, text, message):
    with pytest.raises(GrasameError, match=message):
        read_turtle(text)


@pytest.mark.parametrize(
    "predicate",
    [
        "http://www.w3.org/2004/02/skos/core#prefLabel",
        "http://schema.org/name",
        "https://schema.org/name",
        "http://xmlns.com/foaf/0.1/name",
    ],
)
def test_labels_of_other_vocabularies_become_names(read_turtle, predicate):
    text = f':c1 <{predicate}> "Hafer"@de, "oat"@en ; :broader :c2 . :c2 <{predicate}> "grain" .'
    assert read_turtle(text) == [[("oat", "broader", "grain")]]


def test_skos_xl_label_becomes_name(read_turtle):
    graphs = read_turtle("""@prefix xl: <http://www.w3.org/2008/05/skos-xl#> .
        :c1 xl:prefLabel :l1, :l2 ; :broader :grain .
        :l1 xl:literalForm "Hafer"@de ; :created 2001 . :l2 xl:literalForm "oat"@en .""")
    assert graphs == [[("oat", "broader", "grain")]]


@pytest.mark.parametrize("tag", ["", "@mul"])
def test_neutral_label_outranks_foreign_one(read_turtle, tag):
    text = f':q rdfs:label "Вена"@ru ; <http://schema.org/name> "Wien"{tag} ; :in :Austria .'
    assert read_turtle(text) == [[("Wien", "in", "Austria")]]


def test_name_that_differs_from_the_label_is_a_fact(read_turtle):
    text = ':q rdfs:label "Mark Twain"@en ; <http://xmlns.com/foaf/0.1/name> "Sam Clemens"@en .'
    assert read_turtle(text) == [[("Mark Twain", "name", "Sam Clemens")]]


def test_annotation_becomes_qualifier_and_quotation_is_not_asserted(read_turtle):
    graphs = read_turtle(":mill :owner :Coop {| :since 1998 |} . << :mill :owner :Bo >> :by :Al .")
    assert graphs == [
        [("mill", "owner", "Coop (since 1998)")],
        [("something", "reifies", "mill owner Bo"), ("something", "by", "Al")],
    ]


def test_blank_node_identifiers_repeat_in_each_parse_and_differ_between_files(read_turtle):
    def read_identifiers(name):
        graphs = read_turtle(f'[ :knows [ rdfs:label "{name}" ], [] ] .')
        return [get_identifier(value) for triple in graphs[0] for value in triple[::2]]

    assert read_identifiers("Ann") == read_identifiers("Ann")
    assert len(set(read_identifiers("Ann"))) == 3
    assert set(read_identifiers("Ann")).isdisjoint(read_identifiers("Bea"))


def test_terms_need_no_spaces(write_and_read):
    (example,) = write_and_read("a.nt", '<urn:x:tea><urn:x:price>"4".\n')
    assert example.triples == (("tea", "price", "4"),)

import json

import pytest

from grasame_dgl import GrasameError
from grasame_dgl.bert_mk.kg.readers import read_graph

PREFIXES = "".join(
    f"@prefix {prefix}: <http://www.wikidata.org/{path}> .\n"
    for prefix, path in {
        "wd": "entity/", "s": "entity/statement/", "v": "value/", "ref": "reference/",
        "p": "prop/", "wdt": "prop/direct/", "wdtn": "prop/direct-normalized/",
        "ps": "prop/statement/", "psv": "prop/statement/value/", "pr": "prop/reference/",
        "psn": "prop/statement/value-normalized/", "wdno": "prop/novalue/",
        "pq": "prop/qualifier/", "pqv": "prop/qualifier/value/",
    }.items()
) + """@prefix wikibase: <http://wikiba.se/ontology#> . @prefix schema: <http://schema.org/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> . @prefix skos: <http://www.w3.org/2004/02/skos/core#> .
"""  # fmt: skip  # noqa: E501
TURTLE = """
<https://www.wikidata.org/wiki/Special:EntityData/Q90001> a schema:Dataset ; schema:about wd:Q90001 .
<https://en.wikipedia.org/wiki/Sol> a schema:Article ; schema:about wd:Q90001 ; schema:name "S"@en .
<https://en.wikipedia.org/> wikibase:wikiGroup "wikipedia" .
wd:Q90001 a wikibase:Item, wdno:P84 ; rdfs:label "Ponte Sol"@pt, "Sol Bridge"@en ;
    skos:prefLabel "Sol Bridge"@en ; skos:altLabel "The Sol"@en ; schema:description "bridge"@en ;
    wdt:P127 wd:Q90002 ; wdt:P2043 "+1.2"^^xsd:decimal ; wdt:P214 "77" ; wdtn:P214 <urn:viaf:77> ;
    wdt:P373 "Sol" ; wdt:P86 [] ; wdt:P625 "Point(-7.9 37.02)" ;
    p:P127 s:a, s:b ; p:P2043 s:c, s:d ; p:P571 s:e ; p:P17 s:f .
s:a wikibase:rank wikibase:PreferredRank ; ps:P127 wd:Q90002 ;
    pq:P580 "1998-01-01T00:00:00Z"^^xsd:dateTime ; pqv:P580 v:a ;
    <http://www.w3.org/ns/prov#wasDerivedFrom> ref:a .
s:b wikibase:rank wikibase:NormalRank ; ps:P127 wd:Q90003 .
s:c wikibase:rank wikibase:NormalRank ; ps:P2043 "+1.2"^^xsd:decimal ; psv:P2043 v:b ; psn:P2043 v:c .
s:d wikibase:rank wikibase:DeprecatedRank ; ps:P2043 9 .
s:e ps:P571 "1616-05-03T00:00:00Z"^^xsd:dateTime ; psv:P571 v:d .
s:f wikibase:rank wikibase:DeprecatedRank ; ps:P17 wd:Q90003 .
ref:a a wikibase:Reference ; pr:P854 <urn:source> .
v:a wikibase:timeValue "1998-01-01T00:00:00Z"^^xsd:dateTime ; wikibase:timePrecision 9 .
v:b wikibase:quantityAmount "+1.2"^^xsd:decimal ; wikibase:quantityUnit wd:Q828224 .
v:c wikibase:quantityAmount "+1200"^^xsd:decimal ; wikibase:quantityUnit wd:Q11573 .
v:d wikibase:timeValue "1616-05-03T00:00:00Z"^^xsd:dateTime ; wikibase:timePrecision 11 ;
    wikibase:timeCalendarModel wd:Q1985786 .
wd:Q90002 rdfs:label "Coop"@en .
wd:P127 a wikibase:Property ; rdfs:label "owner"@en-gb ; wikibase:directClaim wdt:P127 .
wd:P214 wikibase:propertyType wikibase:ExternalId . wdt:P127 a owl:ObjectProperty .
wdno:P84 a owl:Class ; owl:complementOf [ a owl:Restriction ; owl:onProperty wdt:P84 ] .
"""  # noqa: E501
EXPECTED = (
    ("Sol Bridge", "owner", "Coop (start time 1998)"),
    ("Sol Bridge", "length", "1.2 kilometres"),
    ("Sol Bridge", "inception", "23 April 1616"),
    ("Sol Bridge", "coordinate location", "37.02 N, 7.9 W"),
)


def build_snak(value, datatype="string"):
    return {"snaktype": "value", "datatype": datatype, "datavalue": {"value": value}}


def build_claim(value, datatype="string", **fields):
    return {"mainsnak": build_snak(value, datatype), "rank": "normal", **fields}


def build_entity(entity_id, label, claims=()):
    labels = {"pt": {"language": "pt", "value": "?"}, "en": {"language": "en", "value": label}}
    return {"type": "item", "id": entity_id, "labels": labels, "claims": claims or []}


def build_time(time, precision):
    return {"time": f"{time}T00:00:00Z", "precision": precision}


CLAIMS = {
    "P127": [
        build_claim(
            {"id": "Q90002"},
            rank="preferred",
            qualifiers={"P580": [build_snak(build_time("+1998-00-00", 9))]},
        ),
        build_claim({"id": "Q90003"}),
    ],
    "P2043": [
        build_claim({"amount": "+1.2", "unit": "http://www.wikidata.org/entity/Q828224"}),
        build_claim({"amount": "+9", "unit": "1"}, rank="deprecated"),
    ],
    "P571": [build_claim(build_time("+1616-04-23", 11))],
    "P625": [build_claim({"latitude": 37.02, "longitude": -7.9})],
    "P214": [build_claim("77", "external-id")],
    "P373": [build_claim("Sol")],
    "P86": [{"mainsnak": {"snaktype": "somevalue"}}],
}
ENTITIES = [
    build_entity("Q90001", "Sol Bridge", CLAIMS),
    build_entity("Q90002", "Coop"),
    build_entity("P127", "owner"),
]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.ttl", PREFIXES + TURTLE),
        ("a.json", json.dumps({"entities": {entity["id"]: entity for entity in ENTITIES}})),
        ("a.json", "[\n" + ",\n".join(map(json.dumps, ENTITIES)) + "\n]\n"),
        ("a.jsonl", "\n".join(map(json.dumps, ENTITIES))),
    ],
    ids=["turtle", "entity-data", "dump", "lines"],
)
def test_export_gives_its_best_claims_without_bookkeeping(write_and_read, caplog, name, content):
    (example,) = write_and_read(name, content)
    assert (example.triples, example.id) == (EXPECTED, "http://www.wikidata.org/entity/Q90001")
    assert not caplog.records


@pytest.mark.parametrize(
    ("time", "precision", "expected"),
    [
        ("-0044-03-15", 11, "15 March 44 BC"),
        ("+1907-07-01", 10, "July 1907"),
        ("+1907-01-01", 11, "1 January 1907"),
        ("+1927-00-00", 8, "1920s"),
        ("+1200-00-00", 7, "12th century"),
        ("-0250-00-00", 7, "3rd century BC"),
        ("+1500-00-00", 6, "2nd millennium"),
        ("-66000000-00-00", 3, "about 66000000 BC"),
    ],
)
def test_time_has_its_precision(write_and_read, time, precision, expected):
    entity = build_entity("Q1", "Sol", {"P571": [build_claim(build_time(time, precision))]})
    (example,) = write_and_read("a.json", json.dumps(entity))
    assert example.triples == (("Sol", "inception", expected),)


@pytest.mark.parametrize(
    ("date", "expected"),
    [("1907-01-01", "1907"), ("1907-07-01", "July 1907"), ("1907-01-02", "2 January 1907")],
)
def test_time_without_precision_states_no_padding(write_and_read, date, expected):
    text = f'wd:Q5 wdt:P571 "{date}T00:00:00Z"^^xsd:dateTime .'
    assert write_and_read("a.ttl", PREFIXES + text)[0].triples[0][2] == expected


def test_ids_without_labels_are_reported_and_can_be_named(write_and_read, tmp_path, caplog):
    (tmp_path / "names.tsv").write_text("Q90002\tCoop\n")
    examples = write_and_read("a.json", json.dumps(ENTITIES[0]), names=tmp_path / "names.tsv")
    assert examples[0].triples[0] == ("Sol Bridge", "owned by", "Coop (start time 1998)")
    assert "no label for 1 Wikibase ids, such as Q90002" in caplog.text


def test_qualified_tail_is_the_same_node_as_its_entity(write_and_read, tmp_path):
    (example,) = write_and_read("a.ttl", PREFIXES + TURTLE, entities=["Coop"])
    assert example.triples == EXPECTED[:1]
    graph = read_graph(tmp_path / "a.ttl")
    assert graph.get_entity_names("http://www.wikidata.org/entity/Q90002") == ["Coop"]


def test_other_statements_beside_wikibase_ones_are_kept(write_and_read):
    text = """wd:Q7 a schema:Person ; schema:knows <urn:x:Bo> ; wdt:P31 wd:Q5 .
        <urn:x:Essay> schema:about wd:Q7 ."""
    examples = write_and_read("a.ttl", PREFIXES + text)
    relations = [triple[1] for example in examples for triple in example.triples]
    assert relations == ["instance of", "is a", "knows", "about"]


def test_unit_without_label_is_reported(write_and_read, caplog):
    quantity = {"amount": "+3", "unit": "http://www.wikidata.org/entity/Q90009"}
    write_and_read(
        "a.json", json.dumps(build_entity("Q1", "Sol", {"P2043": [build_claim(quantity)]}))
    )
    assert "such as Q90009" in caplog.text


@pytest.mark.parametrize(
    "claims",
    [
        {"P1": [{}]},
        {"P1": [build_claim({"other": 1})]},
        {"P1": [build_claim("a", rank="top")]},
        "text",
    ],
)
def test_invalid_entity_is_rejected(write_and_read, claims):
    with pytest.raises(GrasameError, match="line 1: not a valid Wikibase entity"):
        write_and_read("a.json", json.dumps(build_entity("Q1", "Sol", claims)))

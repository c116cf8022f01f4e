import gzip
import json
import socket

import pyoxigraph
import pytest
import rdflib

import grasame_dgl
from grasame_dgl import GrasameError
from grasame_dgl.bert_mk.kg.readers import read_graph
from grasame_dgl.data.readers.objects import convert_to_example
from grasame_dgl.data.readers.rdf import examples, files

TURTLE = """@prefix : <http://example.org/> .
:q1 <http://schema.org/name> "Café Sol"@en ; :address [ :city :Faro ] ; :owner :Coop ;
    :opened "1931-05-02"^^<http://www.w3.org/2001/XMLSchema#date> .
"""
EXPECTED = {
    ("Café Sol", "address city", "Faro"),
    ("Café Sol", "owner", "Coop"),
    ("Café Sol", "opened", "2 May 1931"),
}
RDF_XML = """<?xml version="1.0" encoding="{encoding}"?><!DOCTYPE rdf:RDF [{entities}]>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://example.org/">
<rdf:Description rdf:about="&base;Omsk"><river>{text}</river></rdf:Description></rdf:RDF>"""


@pytest.fixture(autouse=True)
def _forbid_sockets(monkeypatch):
    monkeypatch.setattr(socket, "socket", lambda *_: pytest.fail("a socket was opened"))


def serialize_document(extension):
    syntax = pyoxigraph.RdfFormat.from_extension(extension)
    graph_name = pyoxigraph.NamedNode("urn:graph") if syntax.supports_datasets else None
    triples = pyoxigraph.parse(TURTLE, pyoxigraph.RdfFormat.TURTLE)
    return pyoxigraph.serialize(
        [pyoxigraph.Quad(*q.triple, graph_name) for q in triples], None, syntax
    )


def format_rdf_xml(text, entities="", encoding="utf-8"):
    entities += '<!ENTITY base "http://example.org/">'
    return RDF_XML.format(text=text, entities=entities, encoding=encoding).encode(encoding)


@pytest.mark.parametrize(
    ("extension", "name"),
    [
        *(
            (extension, f"a.{extension}")
            for extension in ("ttl", "nt", "nq", "trig", "jsonld", "rdf")
        ),
        *((extension, "a.txt") for extension in ("ttl", "nt", "nq")),
        ("rdf", "a.xml"),
        ("rdf", "a.owl"),
        ("jsonld", "a.json"),
    ],
)
@pytest.mark.parametrize("is_compressed", [False, True])
def test_every_syntax_gives_the_same_graph(
    write_and_read, tmp_path, extension, name, is_compressed
):
    content = serialize_document(extension)
    if is_compressed:
        name, content = f"{name}.gz", gzip.compress(content)
    (example,) = write_and_read(name, content)
    assert (set(example.triples), example.id) == (EXPECTED, "http://example.org/q1")
    assert read_graph(tmp_path / name).get_entity_names(example.id) == ["Café Sol"]


@pytest.mark.parametrize("extension", ["ttl", "nt", "nq", "trig", "jsonld", "rdf"])
def test_truncated_document_is_rejected(write_and_read, extension):
    with pytest.raises(GrasameError, match=r"not valid|truncated"):
        write_and_read(f"a.{extension}", serialize_document(extension)[:-10])


def test_schema_org_context_is_built_in(write_and_read):
    document = {
        "@context": ["https://schema.org/", {"@version": 1.1}],
        "type": "Person",
        "name": "Ines Vale",
        "birthDate": "1984-06-07",
        "worksFor": {"name": "Coop", "numberOfEmployees": 12},
    }
    (example,) = write_and_read("a.json", json.dumps(document, indent=2))
    assert set(example.triples) == {
        ("Ines Vale", "is a", "Person"),
        ("Ines Vale", "birthDate", "7 June 1984"),
        ("Ines Vale", "worksFor", "Coop"),
        ("Coop", "numberOfEmployees", "12"),
    }


def test_json_ld_key_without_definition_is_kept(write_and_read):
    (example,) = write_and_read("a.jsonld", '{"@context": {}, "@id": "tea", "price": 1.50}')
    assert example.triples == (("tea", "price", "1.50"),)


@pytest.mark.parametrize(
    "context",
    ["context.jsonld", {"@import": "context.jsonld"}, {"a": {"@context": "context.jsonld"}}],
)
def test_other_external_context_is_rejected(write_and_read, context):
    with pytest.raises(GrasameError, match=r"context\.jsonld, which is never fetched"):
        write_and_read("a.jsonld", json.dumps({"@context": context, "a": 1}))


def test_record_with_json_ld_key_is_not_rdf(write_and_read):
    (example,) = write_and_read("a.jsonl", '{"@id": "x", "triples": [["a", "b", "c"]]}')
    assert example.triples == (("a", "b", "c"),)


def test_rdf_xml_has_entities_and_declared_encoding(write_and_read):
    (example,) = write_and_read("a.owl", format_rdf_xml("Иртыш", encoding="windows-1251"))
    assert example.triples == (("Omsk", "river", "Иртыш"),)


def test_external_xml_entity_is_not_read(write_and_read, tmp_path):
    (tmp_path / "other.txt").write_text("Irtysh")
    declaration = f'<!ENTITY other SYSTEM "{(tmp_path / "other.txt").as_uri()}">'
    with pytest.raises(GrasameError, match="Entity 'other' not defined"):
        write_and_read("a.rdf", format_rdf_xml("&other;", declaration))


NESTED_ENTITIES = '<!ENTITY e0 "word">' + "".join(
    f'<!ENTITY e{level} "{f"&e{level - 1};" * 10}">' for level in range(1, 10)
)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.rdf", format_rdf_xml("&e9;", NESTED_ENTITIES), "amplification"),
        ("a.rdf", format_rdf_xml("<a>" * 300 + "</a>" * 300), "depth"),
        ("a.jsonld", '{"a":' * 100 + "1" + "}" * 100, "limit of 64"),
        ("a.ttl", "<a> <b> " + "<<( <a> <b> " * 50 + "1" + " )>>" * 50 + " .", "limit of 8"),
        (
            "a.ttl",
            f"@prefix : <urn:{'x' * 20_000}/> ." + "".join(f":{n} :b :c ." for n in range(2000)),
            "IRIs expand",
        ),
        ("a.ttl", f'<a> <b> "{"x" * 20_001}" .', "limit of 20,000"),
        ("a.owl", "<Ontology/>", "OWL/XML"),
        (
            "a.ttl",
            f"@prefix : <urn:{'x' * 20_000}/> . <a> <b> 1" + ',"1"^^:t' * 2000,
            "IRIs expand",
        ),
        ("a.srj", '{"head": {}, "results":' + "[" * 100 + "]" * 100 + "}", "limit of 64"),
        ("a.jsonld", json.dumps({"@context": {"@vocab": "x" * 1001}}), "1,000 characters"),
        (
            "a.jsonld",
            json.dumps({"@context": {f"t{n}": f"t{n + 1}:x" for n in range(300)}}),
            "256 chained",
        ),
        (
            "a.jsonld",
            json.dumps(
                {
                    "@context": {f"t{n}": "urn:x" for n in range(6000)},
                    "@graph": [{"@context": {}}] * 6000,
                }
            ),
            "terms times objects",
        ),
    ],
    ids=[
        "entities",
        "xml-depth",
        "json-depth",
        "triple-terms",
        "prefixes",
        "value",
        "owl-xml",
        "datatypes",
        "results-depth",
        "context-value",
        "term-chain",
        "nested-contexts",
    ],
)
def test_input_over_a_limit_is_rejected(write_and_read, name, content, message):
    with pytest.raises(GrasameError, match=message):
        write_and_read(name, content)


@pytest.mark.parametrize("name", ["a.ttl", "a.txt"])
def test_document_size_is_limited(write_and_read, monkeypatch, name):
    monkeypatch.setattr(files, "MAX_DOCUMENT_BYTES", 100)
    with pytest.raises(GrasameError, match="MiB for RDF"):
        write_and_read(name, TURTLE)


def test_repetition_of_shared_blank_nodes_is_limited(write_and_read, monkeypatch):
    monkeypatch.setattr(examples, "MAX_REPEATED_STATEMENTS", 5)
    with pytest.raises(GrasameError, match="limit of 5 statements"):
        write_and_read("a.ttl", "_:x <p> 1, 2, 3 . <a> <b> _:x . <c> <b> _:x . <d> <b> _:x .")


def build_store():
    store = pyoxigraph.Store()
    store.load(TURTLE, pyoxigraph.RdfFormat.TURTLE)
    return store


@pytest.mark.parametrize(
    "build_graph",
    [
        lambda: rdflib.Graph().parse(data=TURTLE),
        lambda: rdflib.Dataset().parse(data=serialize_document("trig"), format="trig"),
        build_store,
        lambda: pyoxigraph.Dataset(build_store()),
    ],
    ids=["rdflib-graph", "rdflib-dataset", "store", "dataset"],
)
def test_graph_object_is_read_like_a_file(build_graph):
    (example,) = grasame_dgl.open_corpus(build_graph()).read()
    assert set(example.triples) == set(convert_to_example(build_graph()).triples) == EXPECTED
    assert len({read_graph(build_graph()).compute_fingerprint() for _ in range(3)}) == 1

import pyoxigraph
import pytest

from grasame_dgl import GrasameError

XSD = "http://www.w3.org/2001/XMLSchema#"
TRIPLES_TSV = f"""?s\t?p\t?o
<urn:x:q1>\t<http://www.w3.org/2000/01/rdf-schema#label>\t"Café \\"Sol\\""@en
<urn:x:q1>\t<urn:x:opened>\t"1931-05-02"^^<{XSD}date>
<urn:x:q1>\t<urn:x:seats>\t40
"""
WIKIDATA_TSV = f"""?item\t?itemLabel\t?country\t?countryLabel\t?inception
<http://www.wikidata.org/entity/Q7>\t"Faro"@en\t<http://www.wikidata.org/entity/Q45>\t"Portugal"@en\t"1540-01-01T00:00:00Z"^^<{XSD}dateTime>
<http://www.wikidata.org/entity/Q8>\t"Vigo"@en\t<http://www.wikidata.org/entity/Q29>\t"Spain"@en\t
"""


@pytest.fixture(params=["a.tsv", "a.txt", "a.json", "a.srj", "a.xml", "a.srx"])
def read_results(request, write_and_read):
    """A function that converts TSV results to the syntax of each file name, and reads them."""

    def convert_and_read(tsv, **selection):
        syntax = pyoxigraph.QueryResultsFormat.from_extension(
            request.param[2:].replace("txt", "tsv")
        )
        results = pyoxigraph.parse_query_results(tsv, pyoxigraph.QueryResultsFormat.TSV)
        examples = write_and_read(request.param, results.serialize(format=syntax), **selection)
        return [list(example.triples) for example in examples]

    return convert_and_read


def test_triples_are_read_as_rdf(read_results):
    assert read_results(TRIPLES_TSV) == [
        [('Café "Sol"', "opened", "2 May 1931"), ('Café "Sol"', "seats", "40")]
    ]


def test_other_variables_are_a_wide_table_with_labels(read_results, caplog):
    assert read_results(WIKIDATA_TSV) == [
        [("Faro", "country", "Portugal"), ("Faro", "inception", "1540")],
        [("Vigo", "country", "Spain")],
    ]
    assert not caplog.records


def test_columns_option_selects_variables(read_results):
    graphs = read_results(WIKIDATA_TSV, columns="countryLabel,=has city,itemLabel")
    assert graphs == [[("Portugal", "has city", "Faro")], [("Spain", "has city", "Vigo")]]


def test_triples_with_a_graph_variable_have_formatted_terms(read_results):
    tsv = f'?g\t?s\t?p\t?o\n<urn:x:g>\t<urn:x:Sol>\t<urn:x:opened>\t"1931-05"^^<{XSD}gYearMonth>\n'
    assert read_results(tsv) == [[("Sol", "opened", "May 1931")]]


def test_tsv_may_have_empty_rows_and_padding(write_and_read):
    edited = "\n" + TRIPLES_TSV.replace("\n", "\t\n\t\t\n").replace("\t<", "\t <")
    assert write_and_read("a.tsv", edited) == write_and_read("b.tsv", TRIPLES_TSV)


def test_tsv_without_rdf_terms_is_an_ordinary_table(write_and_read):
    (example,) = write_and_read("a.tsv", "?s\t?p\t?o\nCafé Sol\tcity\tFaro\n")
    assert example.triples == (("Café Sol", "city", "Faro"),)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '{"head": {}, "boolean": true}', "ASK query"),
        ("a.json", '{"head": {"vars": ["s"]}, "results": {"bindings": [{"s": {}}]}}', "not valid"),
        ("a.csv", TRIPLES_TSV.replace("\t", ";"), "without editing it"),
        ("a.tsv", "Our cafés\n" + TRIPLES_TSV, "without editing it"),
        ("a.tsv", TRIPLES_TSV + "<urn:x:a>\t<urn:x:b>\ttwo words\n", "not valid SPARQL results"),
    ],
)
def test_invalid_results_are_rejected(write_and_read, name, content, message):
    with pytest.raises(GrasameError, match=message):
        write_and_read(name, content)


def test_csv_results_with_bare_iris_are_read_as_rdf(write_and_read):
    content = (
        "s,p,o\r\n"
        "http://example.org/Mill,http://example.org/location,http://example.org/Bergen\r\n"
        'http://example.org/Mill,http://example.org/nickname,"Old, ""tall"" wheel"\r\n'
    )
    (example,) = write_and_read("results.csv", content)
    assert example.triples == (
        ("Mill", "location", "Bergen"),
        ("Mill", "nickname", 'Old, "tall" wheel'),
    )

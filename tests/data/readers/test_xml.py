import pytest

from grasame_dgl import GrasameError


def build_xml(entry_content="<lex>Oslo is in Norway.</lex>", prolog=""):
    return f"""{prolog}<benchmark><entries><entry category="City" eid="Id4">
      <originaltripleset><otriple>Oslo | x | y</otriple></originaltripleset>
      <modifiedtripleset><mtriple>Oslo | country | Norway</mtriple></modifiedtripleset>
      {entry_content}</entry></entries></benchmark>"""


def test_plain_and_enriched_lex_are_read_and_empty_lex_is_logged(write_and_read, caplog):
    enriched = "<lex>\n <references><reference>Oslo</reference></references><text>Two.</text></lex>"
    content = build_xml(f"<lex>One &amp; all.</lex>{enriched}<lex> </lex>")
    (example,) = write_and_read("a.xml", content)
    assert example.triples == (("Oslo", "country", "Norway"),)
    assert (example.references, example.category) == (("One & all.", "Two."), "City")
    assert "a.xml, line 1, entry Id4" in caplog.text


def test_dart_xml_is_read_without_benchmark_element(write_and_read):
    content = build_xml('<lex comment="e2e" lid="Id1">A.</lex>')
    content = content.removeprefix("<benchmark>").removesuffix("</benchmark>")
    assert write_and_read("dart.xml", content)[0].references == ("A.",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (build_xml()[:150], r"a.xml, line 3, column \d+: the XML is malformed or truncated"),
        (build_xml("<lex>&a;</lex>", '<!DOCTYPE b [<!ENTITY a "aaaa">]>'), "XML entities"),
        (build_xml("<lex>&a;</lex>", '<!DOCTYPE b [<!ENTITY a SYSTEM "b.txt">]>'), "XML entities"),
        (build_xml("<a>" * 500 + "</a>" * 500), "line 4.*depth"),
        ("<html></html>", "has no graphs"),
    ],
    ids=["truncated", "internal-entity", "external-entity", "depth-500", "no-entries"],
)
def test_invalid_xml_is_rejected(write_and_read, content, message):
    with pytest.raises(GrasameError, match=message):
        write_and_read("a.xml", content)

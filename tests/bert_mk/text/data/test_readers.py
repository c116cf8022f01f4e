import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grasame_dgl import GrasameError
from grasame_dgl.bert_mk import Document
from grasame_dgl.bert_mk.text.data.documents import Mention, Relation
from grasame_dgl.bert_mk.text.data.pubtator import format_pubtator
from grasame_dgl.bert_mk.text.data.readers import open_documents, read_train_and_dev

ABSTRACT = (
    "7|t|TNF-α and gout\n7|a|Aspirin | helps.\n"
    "7\t10\t14\tgout\tDisease\tD1|D2\tgout\n7\t15\t22\tAspirin\tChemical\t-1\n7\tCID\tC1\tD1\n\n"
)


@pytest.fixture
def read_documents(tmp_path):
    def write_and_read_file(name, content, task=None):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return open_documents(tmp_path / name, task).read()

    return write_and_read_file


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_pubtator_offsets_count_characters_and_one_separator(read_documents, line_end, encoding):
    (document,) = read_documents("a.txt", ABSTRACT.replace("\n", line_end).encode(encoding))
    assert document.text == "TNF-α and gout Aspirin | helps."
    assert list(map(document.get_mention_text, document.mentions)) == ["gout", "Aspirin"]
    assert [mention.split_ids() for mention in document.mentions] == [["D1", "D2"], []]
    assert document.relations == (Relation("CID", "C1", "D1"),)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("7\t0\t5\tTNF-a\tGene\t1", "line 7: in document '7'.*'TNF-α'.*'TNF-a'"),
        ("7\t11\t15\tgout\tDisease\tD1", "document '7'.*'out '.*'gout'"),
        ("8\t10\t14\tgout\tDisease\tD1", "line 7 does not belong"),
        ("7\t10 14 gout", "line 7 is neither"),
    ],
)
def test_invalid_annotation_error_names_its_location(read_documents, line, message):
    with pytest.raises(GrasameError, match=message):
        read_documents("a.txt", ABSTRACT + line)


def test_trailing_whitespace_does_not_shift_offsets(read_documents):
    (clean,) = read_documents("a.txt", ABSTRACT)
    (padded,) = read_documents("b.txt", ABSTRACT.replace("\n", "  \n"))
    assert (padded.text.rstrip(), padded.mentions) == (clean.text, clean.mentions)
    offsets_with_padding = "7|t|Gout  \n7|a|Low\xa0dose\n7\t7\t15\tLow dose\tDose\n"
    assert read_documents("c.txt", offsets_with_padding)[0].title == "Gout  "


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('// exported\n{"text": "a"}', "line 1, column 1: not valid JSON"),
        ('{"text": "a", "mentions": [{"start": 0, "end": Infinity}]}', "line 1 needs"),
    ],
)
def test_invalid_json_raises_instead_of_being_read_as_plain_text(read_documents, content, message):
    with pytest.raises(GrasameError, match=message):
        read_documents("a.jsonl", content)


def test_pubtator_and_json_output_round_trip(read_documents):
    mentions = (Mention(0, 3, "Chemical", "C1"), Mention(4, 7, "Disease", "D1"))
    document = Document("1", "One two", "", mentions, (Relation("CID", "C1", "D1"),))
    assert read_documents("a.txt", format_pubtator(document)) == [document]
    assert read_documents("a.jsonl", json.dumps(document.to_record())) == [document]
    (sanitized,) = read_documents(
        "b.txt", format_pubtator(Document("a|t|b", "One\n9|t|two\tthree"))
    )
    assert sanitized.text == "One 9|t|two three"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", '"Bad" @GENE$ in @DISEASE$, we find\t1\n'),
        ("a.txt", 'index\tsentence\tlabel\r\n0\t"Bad" @GENE$ in @DISEASE$, we find\t1\r\n'),
        ("a.tsv", '0\t"Bad" @GENE$ in @DISEASE$, we find\t1\n\n'),
        ("a.csv", 'Label,Text\n1,"""Bad"" @GENE$ in @DISEASE$, we find"\n'),
        ("a.jsonl", '{"text": "\\"Bad\\" @GENE$ in @DISEASE$, we find", "label": 1}'),
        ("a.txt", '[\n {\n  "text": "\\"Bad\\" @GENE$ in @DISEASE$, we find",\n  "label": 1}\n]'),
    ],
)
def test_every_sentence_format_gives_the_same_document(read_documents, name, content):
    (sentence,) = read_documents(name, content)
    assert sentence.text == '"Bad" GENE in DISEASE, we find'
    assert list(map(sentence.get_mention_text, sentence.mentions)) == ["GENE", "DISEASE"]
    assert sentence.relations[0].type == "1"


def test_sentence_with_one_marked_mention_is_rejected(read_documents):
    with pytest.raises(GrasameError, match="line 2 marks 1 mentions"):
        read_documents("a.txt", "@a$ and @b$\nonly @a$\n", "sentences")


def test_public_corpora_have_their_published_sizes(public_data):
    corpus = open_documents(public_data / "bc5cdr")
    counts = [
        (
            len(split),
            sum(len(document.mentions) for document in split),
            sum(len(document.relations) for document in split),
        )
        for split in map(corpus.read, ("train", "dev", "test"))
    ]
    assert counts == [(500, 9385, 1038), (500, 9591, 1012), (500, 9809, 1066)]
    fold = open_documents(public_data / "gad/1")
    train, dev = read_train_and_dev(fold)
    assert (len(train) + len(dev), len(fold.read())) == (4796, 534)
    assert {document.text for document in train}.isdisjoint(document.text for document in dev)


@pytest.mark.parametrize(
    "ids",
    [
        ["p|SUB|R|175|H"],
        ["c|DEL|737,739|"],
        ["|SUB|C|677|T", "rs1801133"],
        ["7157", "c|INS|88_89|A", "p|Allele|R|72"],
        ["tmVar:p|FS|P|246|H|13", "1956"],
    ],
)
@pytest.mark.parametrize("separator", ",;")
def test_sequence_variant_is_one_id(ids, separator):
    assert Mention(0, 1, id=separator.join(ids)).split_ids() == ids


@given(st.text("ab1|;, -"))
def test_other_ids_split_at_every_separator(id):
    expected = [part for part in re.split("[|;]|,(?! )", id) if part not in ("", "-", "-1")]
    assert Mention(0, 1, id=id).split_ids() == Mention(0, 1, id=id).split_ids(False) == expected


def test_mention_text_may_have_spaces_in_place_of_quotes(read_documents):
    passage = '3|t|A "dry" cough\n3|a|It ended.\n'
    (document,) = read_documents("a.txt", passage + "3\t2\t13\t dry  cough\tDisease\tD1\n")
    assert document.get_mention_text(document.mentions[0]) == '"dry" cough'
    with pytest.raises(GrasameError, match="Correct the offsets"):
        read_documents("a.txt", passage + "3\t3\t14\t dry  cough\tDisease\tD1\n")


def test_overlap_marker_gives_two_mentions_and_one_warning(read_documents, caplog):
    rows = ["@DRUG$ or @DRUG$\tint", "A @DRUG-DRUG$ mix\tfalse", "@CHEM-GENE$ levels\tfalse"]
    _, overlap, _ = read_documents("a.tsv", "\n".join(rows))
    assert [(each.start, each.end, each.id) for each in overlap.mentions] == [
        (2, 11, "1"),
        (2, 11, "2"),
    ]
    (warning,) = caplog.messages
    assert "2 sentences" in warning


@pytest.mark.parametrize("train_name", ["train.json", "train.jsonl"])
def test_json_files_are_splits_unless_they_hold_no_texts(tmp_path, caplog, train_name):
    (tmp_path / train_name).write_text('{"text": "one"}\n{"text": "two"}')
    (tmp_path / "dev.json").write_text('[{"text": "three"}]')
    (tmp_path / "labels.json").write_text('{"binds": 1}')
    (tmp_path / "Train.BioC.JSON").write_text('{"documents": []}')
    (tmp_path / "test.parquet").touch()
    train, dev = read_train_and_dev(open_documents(tmp_path))
    assert [[each.text for each in split] for split in (train, dev)] == [["one", "two"], ["three"]]
    (warning,) = caplog.messages
    assert ": Train.BioC.JSON, test.parquet." in warning


@pytest.mark.parametrize("null", [None, float("nan")])
def test_null_value_is_absent(read_documents, null):
    mention = {"start": 0, "end": 4, "type": null, "id": null, "text": null}
    record = {"id": null, "text": "Zinc", "mentions": [mention], "relations": null, "label": null}
    assert read_documents("a.jsonl", json.dumps(record)) == [
        Document("1", "Zinc", "", (Mention(0, 4),))
    ]
    (sentence,) = open_documents([{"text": "@a$ @b$", "label": null}], "sentences").read()
    assert sentence.relations == ()
    record["relations"] = [{"type": "r", "head": "a", "tail": null}]
    with pytest.raises(GrasameError, match=r"line 1 needs.*null"):
        read_documents("a.jsonl", json.dumps(record))


def test_json_output_keeps_the_title_boundary(read_documents):
    (document,) = read_documents("a.txt", ABSTRACT)
    assert read_documents("a.jsonl", json.dumps(document.to_record())) == [document]
    for title_end in (3, -1):
        with pytest.raises(GrasameError, match=f"line 1: title_end={title_end} is not"):
            read_documents("a.jsonl", json.dumps(document.to_record() | {"title_end": title_end}))

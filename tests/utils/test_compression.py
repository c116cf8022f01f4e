import gzip
import tracemalloc

import pytest

from grasame_dgl import GrasameError, open_corpus

CONTENT_BY_SUFFIX = {
    "": "Åse | knows | Ole\n",
    ".TSV": "Åse\tknows\tOle\n",
    ".jsonl": '{"triples": [["Åse", "knows", "Ole"]]}\n',
    ".nt": "<urn:x:Åse> <urn:x:knows> <urn:x:Ole> .\n",
    ".xml": "<entry><modifiedtripleset><mtriple>Åse | knows | Ole</mtriple></modifiedtripleset>"
    "</entry>",
}
COMPRESSED_TRIPLE = gzip.compress(b"a | b | c\n")


@pytest.mark.parametrize("suffix", CONTENT_BY_SUFFIX)
def test_gzip_is_read_by_inner_suffix(write_and_read, suffix):
    content = gzip.compress(CONTENT_BY_SUFFIX[suffix].encode())
    assert write_and_read(f"a{suffix}.gz", content)[0].triples == (("Åse", "knows", "Ole"),)


def test_directory_has_compressed_splits_and_rejects_their_copies(tmp_path):
    (tmp_path / "train.txt.gz").write_bytes(COMPRESSED_TRIPLE)
    assert len(open_corpus(tmp_path).read("train")) == 1
    (tmp_path / "train.txt").write_text("a | b | c\n")
    with pytest.raises(GrasameError, match="may be the same data"):
        open_corpus(tmp_path).read("train")


@pytest.mark.parametrize("content", [COMPRESSED_TRIPLE[:-3], b"a | b | c\n"])
def test_truncated_or_uncompressed_file_is_rejected(write_and_read, content):
    with pytest.raises(GrasameError, match="not a complete gzip file"):
        write_and_read("a.txt.gz", content)


def test_excessive_ratio_is_rejected_in_bounded_memory(write_and_read):
    content = gzip.compress(b"a" * 2**20) * 4096
    tracemalloc.start()
    try:
        with pytest.raises(GrasameError, match="200 times its compressed size"):
            write_and_read("a.csv.gz", content)
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()


def test_excessive_size_is_rejected(write_and_read, monkeypatch):
    monkeypatch.setattr("grasame_dgl.utils.compression.MAX_DECOMPRESSED_BYTES", 2**20)
    with pytest.raises(GrasameError, match="limit of 1 MiB"):
        write_and_read("a.txt.gz", gzip.compress(b"a" * 2**21))

import gzip

from support import TINY_EMBEDDING_SETTINGS

from grasame_dgl import bert_mk


def test_embed_resumes_on_compressed_rdf_with_blank_nodes(tmp_path, interrupt_and_resume):
    statements = (
        f'<shop{n}> <owner> [ <http://schema.org/name> "Owner {n}" ; <city> <city{n % 3}> ] ;'
        f" <city> <city{n % 3}> ; <near> <shop{(n + 1) % 12}> ."
        for n in range(12)
    )
    path = tmp_path / "shops.trig.gz"
    path.write_bytes(gzip.compress(f"<graph> {{ {' '.join(statements)} }}".encode()))
    settings = TINY_EMBEDDING_SETTINGS | {"transe_epochs": 4}
    run = interrupt_and_resume(bert_mk.embed, 1, kg=path, out=tmp_path / "run", settings=settings)
    assert ["Owner 5"] in bert_mk.Knowledge.load(run).names

"""Calls the API documented in release 0.3.0, passing every documented parameter by keyword."""

from support import FIXTURES, MADRID, TINY_EMBEDDING_SETTINGS, TINY_FUSION_SETTINGS, TINY_SETTINGS

from grasame_dgl import Example, GraphToText, Selection, bert_mk, evaluate, open_corpus, train


def test_graph_to_text_accepts_released_parameter_names(tmp_path):
    settings = TINY_SETTINGS | {"max_train_graphs": 4}
    run = train(data="demo", out=tmp_path, config="default", settings=settings, resume=False)
    model = GraphToText.load(run=run, beams=1, verify=False)
    [description] = model.describe(graphs=[MADRID])
    assert model.generate(graphs=[MADRID]) == [description.text]
    assert list(description.missing) == MADRID  # The tiny model generates no entity names.
    assert description.truncated == description.text.endswith("[…]")
    assert list(model.stream(graphs=[MADRID])) == [(Example(tuple(MADRID)), description)]
    report = evaluate(data="demo", split="test", run=run, protocol="webnlg2020", metrics=["bleu"])
    assert report["count"] == len(open_corpus("demo").read("test"))


def test_corpus_and_scoring_accept_released_parameter_names():
    selection = Selection(entities=(), hops=1, keep=(), drop=(), names=None, encoding="utf-8")
    examples = open_corpus(data="demo", selection=selection).read(split="test")
    hypotheses = [example.references[0] for example in examples]
    assert round(evaluate(data="demo", hypotheses=hypotheses, metrics=["bleu"])["bleu"]) == 100


def test_bert_mk_accepts_released_parameter_names(tmp_path):
    embedding_run = bert_mk.embed(
        kg=None,
        out=tmp_path / "embedding",
        config=None,
        settings=TINY_EMBEDDING_SETTINGS,
        resume=False,
        names=None,
    )
    knowledge = bert_mk.Knowledge.load(run=embedding_run)
    assert len(knowledge.vectors["transe"]) == len(knowledge.ids)
    assert len(knowledge.vectors["contextual"]) == len(knowledge.names)
    name = knowledge.names[0][0]
    assert list(bert_mk.Linker(knowledge.names)(text=name)) == [(0, len(name), 0)]
    pretrained_run = bert_mk.pretrain(
        data="demo",
        knowledge=FIXTURES / "format-2/embedding",
        out=tmp_path / "pretrained",
        settings=TINY_FUSION_SETTINGS,
    )
    run = bert_mk.train(
        data="demo",
        knowledge=pretrained_run,
        out=tmp_path / "task",
        task="documents",
        settings=TINY_FUSION_SETTINGS,
    )
    assert bert_mk.evaluate(data="demo", run=run, split="dev")["count"] == 6
    [document] = bert_mk.Annotator.load(run=run).predict(texts=[name])
    assert (len(document.mentions), len(document.relations)) == (1, 0)
    assert document.to_record()["text"] == name


def test_figures_accept_released_parameter_names(tiny_run, tmp_path):
    from grasame_dgl import viz

    model = GraphToText.load(tiny_run, verify=False)
    figures = [
        viz.draw_graph(graph=MADRID, model=model, entities=True),
        viz.draw_attention(graph=MADRID, model=model),
        viz.training_curves(records=model.run.read_records("metrics.jsonl")),
    ]
    for index, figure in enumerate(figures):
        viz.save_figure(figure, tmp_path / f"{index}.svg")
    viz.Drawing.of(graph=MADRID, model=None).save(path=tmp_path / "drawing.svg")
    assert ["<svg" in path.read_text() for path in tmp_path.glob("*.svg")] == [True] * 4

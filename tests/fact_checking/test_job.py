"""Trains the checker on a tiny, randomly initialized DeBERTa."""

import shutil

import pytest
import torch
from checker_support import OWNS
from support import GRAPHS, TINY_BERT, read_losses
from transformers import DebertaV2Config, DebertaV2Model

from grasame_dgl import GraphToText, GrasameError, Verifier, open_corpus
from grasame_dgl.fact_checking.entailment import EntailmentModel
from grasame_dgl.fact_checking.job import train_checker
from grasame_dgl.fact_checking.settings import CheckerRun
from grasame_dgl.runtime.hardware import Hardware
from grasame_dgl.runtime.settings import HardwareSettings
from grasame_dgl.storage.weights import load_run_weights

CPU = HardwareSettings(device="cpu", precision="fp32")


@pytest.fixture(scope="module")
def checker_settings(tmp_path_factory):
    directory = tmp_path_factory.mktemp("deberta")
    torch.manual_seed(0)
    config = DebertaV2Config(
        vocab_size=512,
        hidden_size=16,
        intermediate_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        relative_attention=True,
        position_buckets=256,
        position_biased_input=False,
        pos_att_type=["p2c", "c2p"],
        share_att_key=True,
        initializer_range=0.2,
    )
    DebertaV2Model(config).save_pretrained(directory)
    shutil.copy(TINY_BERT / "tokenizer.json", directory)
    sizes = {"layers": 1, "lora_rank": 2, "steps": 16, "batch_size": 8, "lr": 0.03}
    return {"model": str(directory), **sizes, **CPU.model_dump()}


def train_tiny_checker(run_directory, settings):
    demo = open_corpus("demo")
    data = {"train": [*demo.read("train")[:6], {"triples": [OWNS]}], "dev": demo.read("dev")}
    return train_checker(data, run_directory, settings)


@pytest.fixture(scope="module")
def checker_run(tmp_path_factory, checker_settings):
    return train_tiny_checker(tmp_path_factory.mktemp("checker") / "run", checker_settings)


def test_training_lowers_the_loss_and_reports_dev_accuracy(checker_run):
    manifest, losses = CheckerRun.open(checker_run).manifest, read_losses(checker_run)
    assert sum(losses[-4:]) < sum(losses[:4])
    assert manifest.finished
    assert f"{manifest.progress.best_score:.1f}%" in (checker_run / "README.md").read_text()


def test_training_is_reproducible(checker_run, checker_settings, tmp_path):
    assert read_losses(train_tiny_checker(tmp_path, checker_settings)) == read_losses(checker_run)


def test_verifier_equals_the_unmerged_model_in_any_batch(checker_run):
    run = CheckerRun.open(checker_run)
    model = EntailmentModel(run.settings, Hardware.for_inference(CPU))
    load_run_weights(model, run)
    graphs = GRAPHS[:3]
    texts = [" ".join(f"{' '.join(triple)}." for triple in graph) for graph in graphs]
    results = Verifier(hardware=CPU, run=checker_run).verify(graphs, texts)
    for graph, text, result in zip(graphs, texts, results, strict=True):
        logits, _ = model.eval()(model.encode_texts([(graph, text)]))
        expected = logits.softmax(-1)[0, :, 0].tolist()
        assert [v.probability for v in result.verdicts] == pytest.approx(expected, abs=1e-5)


def test_model_accepts_an_empty_text_a_long_text_and_a_text_without_triples(checker_run):
    verifier = Verifier({"owns": "{head} holds {tail}"}, CPU, checker_run)
    assert verifier.verify([[OWNS]], [""])[0].verdicts[0].verdict == "missing"
    assert verifier.verify([[OWNS]], ["Acme holds Bolt. It is in Oslo."])[0].has_addition
    assert not verifier.verify([[OWNS]], ["Acme " + "x," * 2000])[0].is_passed


def test_checker_run_is_not_a_generation_run(checker_run):
    with pytest.raises(GrasameError, match="kind 'fact-checker'"):
        GraphToText.load(checker_run)

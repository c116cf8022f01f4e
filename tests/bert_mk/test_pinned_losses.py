"""Per-step losses recorded with release 0.3.0, on a CPU in fp32 with the default seed."""

import pytest
from support import FIXTURES, TINY_FUSION_SETTINGS, read_losses

from grasame_dgl import bert_mk

EXPECTED_LOSSES = {
    "transe": [4.149667, 4.275368, 4.441487, 4.147509, 3.930422, 3.986264],
    "contextual": [4.221406, 4.152267, 4.151199, 3.956199, 4.042912, 3.844342],
    "pretrain": [6.543689, 6.394851, 6.580084, 6.41575, 6.385278, 6.558163],
    "typing": [1.097786, 1.037031, 1.02944, 0.9738262, 0.9675136, 1.033982, 0.9422647, 0.977757],
    "sentences": [0.6691996, 0.8673066, 0.684906, 0.6946886, 0.8195087, 0.6356276],
    "documents": [
        0.6886005, 0.4666328, 0.4495007, 0.3787118, 0.3419722, 0.3251399,
        0.2725528, 0.2384139, 0.2663639, 0.5903122, 0.2730658, 0.3465002,
    ],
}  # fmt: skip
TEXT_ARGUMENTS = {
    "knowledge": FIXTURES / "format-2" / "embedding",
    "settings": TINY_FUSION_SETTINGS | {"epochs": 2},
}


def assert_losses_match(run_directory, name):
    assert read_losses(run_directory) == pytest.approx(EXPECTED_LOSSES[name], rel=2e-5)


def test_embed_reproduces_pinned_losses_in_both_stages(tmp_path):
    settings = {"width": 16, "layers": 2, "samples": 1, "device": "cpu"}
    schedule = {"transe_epochs": 2, "epochs": 2, "transe_batch_size": 32, "batch_size": 32}
    run_directory = bert_mk.embed(out=tmp_path, settings=settings | schedule)
    assert_losses_match(run_directory / "transe", "transe")
    assert_losses_match(run_directory, "contextual")


def test_pretrain_reproduces_pinned_losses(tmp_path):
    assert_losses_match(bert_mk.pretrain(out=tmp_path, **TEXT_ARGUMENTS), "pretrain")


@pytest.mark.parametrize("task", ["typing", "sentences", "documents"])
def test_train_reproduces_pinned_losses(tmp_path, task):
    assert_losses_match(bert_mk.train(out=tmp_path, task=task, **TEXT_ARGUMENTS), task)

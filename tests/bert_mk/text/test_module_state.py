"""Models keep no per-call state, so deep copies are independent and threads can share a model."""

from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from threading import Barrier

import numpy as np
import pytest
import torch
from bert_mk_support import build_encoder
from support import FIXTURES

from grasame_dgl.bert_mk import Annotator
from grasame_dgl.bert_mk.text.data.readers import open_documents
from grasame_dgl.bert_mk.text.tasks.pretraining import DenoisingFeaturizer, DenoisingModel

TASKS = ["typing", "sentences", "documents"]


def run_in_lockstep(encoder, function, inputs):
    """Call `function` in one thread per input; all enter each BERT layer together."""
    barrier = Barrier(len(inputs), timeout=60)

    def wait_for_threads(*_):
        barrier.wait()

    for layer in encoder.bert.base_model.encoder.layer:
        layer.register_forward_pre_hook(wait_for_threads)
    with ThreadPoolExecutor(len(inputs)) as executor:
        return list(executor.map(function, inputs))


@torch.no_grad()
def zero_parameters(module):
    for parameter in module.parameters():
        parameter.zero_()


@pytest.mark.parametrize("task", TASKS)
def test_annotator_deep_copy_is_equal_and_independent(task_runs, task):
    annotator, documents = Annotator.load(task_runs[task]), open_documents("demo", task).read()
    expected = annotator.predict(documents)
    copy = deepcopy(annotator)
    zero_parameters(annotator.pipeline.model)
    assert copy.predict(documents) == expected
    zero_parameters(copy.pipeline.model.encoder.fusions)
    assert copy.predict(documents) != expected


def test_annotator_without_knowledge_can_be_deep_copied(monkeypatch):
    monkeypatch.chdir(FIXTURES / "format-2")
    annotator, texts = Annotator.load("sentences"), ["@Codeine$ caused @nausea$."]
    assert deepcopy(annotator).predict(texts) == annotator.predict(texts)


@pytest.mark.parametrize("task", TASKS)
def test_two_threads_sharing_an_annotator_match_sequential_calls(task_runs, task):
    annotator = Annotator.load(task_runs[task])
    documents = open_documents("demo", task).read("train")
    inputs = [[document] for document in documents if document.relations][:2]
    expected = list(map(annotator.predict, inputs))
    assert run_in_lockstep(annotator.pipeline.model.encoder, annotator.predict, inputs) == expected


def test_denoising_model_gives_equal_losses_in_a_copy_and_in_two_threads(embedding_run):
    encoder = build_encoder(embedding_run, perturb_fusion=True, with_lm_head=True)
    featurizer = DenoisingFeaturizer(encoder.window_tokenizer, len(encoder.vectors))
    rng, model = np.random.default_rng(0), DenoisingModel(encoder)
    batches = [
        [featurizer.corrupt_window(window, rng) for window in featurizer.split_document(document)]
        for document in open_documents("demo").read()[:2]
    ]
    expected = list(map(model, batches))
    copy = deepcopy(model)
    assert run_in_lockstep(encoder, model, batches) == expected
    zero_parameters(model)
    assert list(map(copy, batches)) == expected

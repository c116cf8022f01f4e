import shutil

import numpy as np
import pytest
import torch
from bert_mk_support import build_encoder
from huggingface_hub import hf_hub_download
from support import TINY_BERT, TINY_T5
from torch.testing import assert_close
from transformers import AutoConfig, AutoModel, AutoModelForMaskedLM, AutoTokenizer

from grasame_dgl import GrasameError, bert_mk
from grasame_dgl.bert_mk import Document
from grasame_dgl.bert_mk.text.encoding.encoder import compute_span_means, load_tokenizer
from grasame_dgl.bert_mk.text.tasks.pretraining import DenoisingFeaturizer, DenoisingModel

TEXTS = ["Aspirin led to a peptic ulcer in most patients.", "It was mild.", "Ibuprofen"]
TOKENIZER = AutoTokenizer.from_pretrained(TINY_BERT)


@pytest.fixture(
    scope="module", params=["bert", "roberta", "distilbert", "electra", "mpnet", "deberta-v2"]
)
def base_model(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp(request.param)
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes = {"vocab_size": len(TOKENIZER), "max_position_embeddings": 40, "intermediate_size": 32}
    torch.manual_seed(0)
    config = AutoConfig.for_model(request.param, **shape, **sizes)
    AutoModelForMaskedLM.from_config(config).save_pretrained(directory)
    for path in TINY_BERT.glob("tokenizer*"):
        shutil.copy(path, directory)
    return directory


def encode_texts(encoder, *texts):
    tokenizer = encoder.window_tokenizer
    sequences = [tokenizer.tokenize_text(text).tokens for text in texts]
    return encoder([tokenizer.split_windows(tokens, range(len(tokens))) for tokens in sequences])


def test_encoder_equals_the_base_model_until_fusion_is_trained(embedding_run, base_model):
    model = AutoModel.from_pretrained(base_model)
    expected = [model(TOKENIZER(text, return_tensors="pt").input_ids)[0][0, 1:-1] for text in TEXTS]
    encoder = build_encoder(embedding_run, base_model)
    assert_close(encode_texts(encoder, *TEXTS), torch.cat(expected))
    assert len(encode_texts(encoder, "mild " * 200)) == 200
    trained_encoder = build_encoder(embedding_run, base_model, perturb_fusion=True)
    assert not torch.allclose(encode_texts(trained_encoder, TEXTS[0]), expected[0], atol=0.01)


def test_initial_token_loss_equals_the_base_masked_lm_loss(embedding_run, base_model):
    encoder = build_encoder(embedding_run, base_model, with_lm_head=True)
    assert encoder.base_fingerprint == build_encoder(embedding_run, base_model).base_fingerprint
    featurizer = DenoisingFeaturizer(encoder.window_tokenizer, len(encoder.vectors))
    (window,) = featurizer.split_document(Document("1", "Aspirin led to nausea."))
    example = featurizer.corrupt_window(window, np.random.default_rng(0))
    (corrupted,), ((_, position), *_) = example.encoder_input
    model = AutoModelForMaskedLM.from_pretrained(base_model)
    logits = model(torch.tensor(corrupted[None, :, 0])).logits[0, position]
    token_loss, _ = DenoisingModel(encoder)([example])
    assert_close(token_loss, -logits.log_softmax(0)[window[position, 0]])


def test_states_depend_only_on_the_entities_of_their_own_text(embedding_run):
    encoder = build_encoder(embedding_run, perturb_fusion=True)
    original_states = [encode_texts(encoder, text) for text in TEXTS]
    assert_close(encode_texts(encoder, *TEXTS), torch.cat(original_states))
    encoder.vectors[encoder.window_tokenizer.linker(TEXTS[0])[1].entity] += 1
    new_states = [encode_texts(encoder, text) for text in TEXTS]
    assert list(map(torch.equal, new_states, original_states)) == [False, True, True]


def test_span_means_are_accurate_at_the_end_of_a_long_text():
    states = 1 + torch.rand(200_000, 2, generator=torch.Generator().manual_seed(0))
    means = compute_span_means(states, torch.tensor([0, 199_997]), torch.tensor([1, 200_000]))
    assert_close(means, torch.stack([states[0], states[-3:].mean(0)]))


def test_encoder_rejects_an_encoder_decoder_model(embedding_run):
    with pytest.raises(GrasameError, match="not a BERT-family model"):
        build_encoder(embedding_run, TINY_T5)


def test_train_rejects_a_model_directory_without_tokenizer(tmp_path):
    model = shutil.copytree(TINY_BERT, tmp_path / "base", ignore=shutil.ignore_patterns("tok*"))
    with pytest.raises(GrasameError, match="has no vocabulary"):
        bert_mk.train(out=tmp_path / "run", settings={"model": str(model)})


def test_tokenizer_is_downloaded_when_only_the_config_is_cached(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    name = "google-bert/bert-base-cased"
    hf_hub_download(name, "config.json")
    assert load_tokenizer(name).tokenize("Madrid") == ["Madrid"]
    assert list(tmp_path.rglob("tokenizer.json"))


def test_long_document_is_encoded_in_bounded_passes_with_the_same_result(embedding_run):
    encoder = build_encoder(embedding_run, perturb_fusion=True)
    tokenizer, window_counts = encoder.window_tokenizer, []
    tokenizer.max_length = 30
    tokens = tokenizer.tokenize_text(" ".join(TEXTS * 10)).tokens
    encoder_input = tokenizer.split_windows(tokens, range(len(tokens)))
    encoder.bert.embeddings.register_forward_hook(
        lambda _, __, output: window_counts.append(len(output))
    )

    def compute_states_and_gradient(tokens_per_pass):
        encoder._tokens_per_pass = tokens_per_pass
        states = encoder([encoder_input])
        return states, torch.autograd.grad(states[:, 0].mean(), encoder.fusions[0].to_text.weight)

    expected = compute_states_and_gradient(10_000)
    assert window_counts.pop() > 4
    assert_close(compute_states_and_gradient(64), expected)
    with torch.inference_mode():
        assert_close(encoder([encoder_input]), expected[0])
    assert max(window_counts) == 2


def test_span_means_of_a_long_document_are_computed_by_column_blocks():
    states = torch.arange(90.0).expand(50_000, -1)
    means = compute_span_means(states, torch.tensor([0, 49_000]), torch.tensor([3, 50_000]))
    assert means.equal(states[:2])

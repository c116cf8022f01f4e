import json
import shutil
from functools import partial

import pytest
import torch
from model_support import (
    assert_equal_up_to_rounding,
    build_model,
    build_token_graphs,
    encode_graphs,
    get_base_model,
    save_tiny_flan,
)
from safetensors.torch import load_file, save_file
from support import TINY_BERT, TINY_T5
from torch.testing import assert_close
from transformers import T5EncoderModel

from grasame_dgl import GrasameError
from grasame_dgl.graph.vocabulary import Vocabulary
from grasame_dgl.model.grasame import Grasame
from grasame_dgl.model.settings import ModelSettings
from grasame_dgl.model.t5.attention_maps import compute_attention_maps
from grasame_dgl.model.t5.inference import optimize_encoder_for_inference
from grasame_dgl.model.t5.loading import load_t5
from grasame_dgl.runtime.hardware import Hardware
from grasame_dgl.runtime.matmul import prepack_weight
from grasame_dgl.utils.hub import find_model_file

GRAPHS = build_token_graphs()


def test_flan_keeps_its_embedding_size_and_untied_head():
    name = "google/flan-t5-small"
    hardware = Hardware(torch.device("cpu"), torch.float32, use_dense_layout=False)
    model = Grasame(ModelSettings(model=name), Vocabulary.load(name), hardware)
    assert len(model.t5.shared.weight) == 32128
    assert model.output_scale == 1
    assert not torch.equal(model.output_weight, model.t5.shared.weight)


@pytest.mark.parametrize(
    "keys",
    [["shared.weight"], ["encoder.embed_tokens.weight", "decoder.embed_tokens.weight"]],
    ids=["shared", "per_stack"],
)
def test_load_t5_restores_stored_embeddings(tmp_path, keys):
    directory, embeddings, head = save_flan_with_embedding_keys(tmp_path, keys)
    t5 = load_t5(str(directory))
    assert torch.equal(t5.encoder.embed_tokens.weight, embeddings)
    assert torch.equal(t5.decoder.embed_tokens.weight, embeddings)
    assert torch.equal(t5.lm_head.weight, head)


def test_load_t5_rejects_checkpoint_without_embeddings(tmp_path):
    directory, _, _ = save_flan_with_embedding_keys(tmp_path, [])
    with pytest.raises(GrasameError, match=r"shared\.weight"):
        load_t5(str(directory))


def save_flan_with_embedding_keys(directory, keys):
    original_directory = save_tiny_flan(directory / "original")
    tensors = load_file(original_directory / "model.safetensors")
    embeddings = tensors.pop("shared.weight")
    tensors = {name: tensor for name, tensor in tensors.items() if "embed_tokens" not in name}
    tensors |= {key: embeddings.clone() for key in keys}
    save_file(tensors, directory / "model.safetensors", {"format": "pt"})
    shutil.copy(original_directory / "config.json", directory)
    return directory, embeddings, tensors["lm_head.weight"]


def test_load_t5_rejects_untied_checkpoint_without_head(tmp_path):
    directory = save_tiny_flan(tmp_path)
    config = json.loads((directory / "config.json").read_text()) | {"tie_word_embeddings": False}
    (directory / "config.json").write_text(json.dumps(config))
    tensors = load_file(directory / "model.safetensors")
    tensors = {key: tensor.clone() for key, tensor in tensors.items() if key != "lm_head.weight"}
    save_file(tensors, directory / "model.safetensors", {"format": "pt"})
    with pytest.raises(GrasameError, match=r"lm_head\.weight"):
        load_t5(str(directory))


@pytest.mark.parametrize("has_equal_head", [False, True])
def test_load_t5_reads_pytorch_checkpoint(tmp_path, has_equal_head):
    directory = save_tiny_flan(tmp_path)
    tensors = load_file(directory / "model.safetensors")
    if has_equal_head:
        tensors["lm_head.weight"] = tensors["shared.weight"].clone()
    torch.save(tensors, directory / "pytorch_model.bin")
    (directory / "model.safetensors").unlink()
    assert torch.equal(load_t5(str(directory)).lm_head.weight, tensors["lm_head.weight"])


def test_sentencepiece_model_gives_the_ids_of_tokenizer_json(tmp_path, t5_vocabulary):
    for filename in ("config.json", "spiece.model"):
        shutil.copy(find_model_file("google-t5/t5-small", filename), tmp_path)
    vocabulary, text = Vocabulary.load(str(tmp_path)), "Café  Sjöberg opened in ﬁve days, 1907."
    assert vocabulary.encode(text) == t5_vocabulary.encode(text)
    assert vocabulary.first_marker_id == t5_vocabulary.first_marker_id


def test_load_t5_rejects_other_architectures():
    with pytest.raises(GrasameError, match="not a T5 model"):
        load_t5(str(TINY_BERT))


@pytest.mark.parametrize("architecture", ["t5", "flan"])
@torch.no_grad()
def test_optimized_encoder_equals_the_original(tmp_path, architecture):
    model = build_model(guide="qkv", model=get_base_model(architecture, tmp_path))
    expected = encode_graphs(model, *GRAPHS)
    optimize_encoder_for_inference(model, partial(prepack_weight, dtype=torch.float32))
    assert_close(encode_graphs(model, *GRAPHS), expected, rtol=1e-4, atol=1e-4)


def test_attention_maps_without_gnn_equal_those_of_transformers():
    model = build_model(tuning="frozen")
    embeddings = model.embed_tokens(torch.from_numpy(GRAPHS[1].token_ids).long()[None])
    plain_t5 = T5EncoderModel.from_pretrained(TINY_T5, attn_implementation="eager")
    attentions = plain_t5(inputs_embeds=embeddings, output_attentions=True).attentions
    expected = torch.cat(attentions).mean(1).detach().numpy()
    assert_equal_up_to_rounding(compute_attention_maps(model, GRAPHS[1], use_gnn=False), expected)
    assert abs(compute_attention_maps(model, GRAPHS[1], use_gnn=True) - expected).max() > 0.01


def test_attention_maps_are_equal_in_both_layouts():
    sparse_maps, dense_maps = (
        compute_attention_maps(build_model(dense=dense), GRAPHS[1], use_gnn=True)
        for dense in (False, True)
    )
    assert_equal_up_to_rounding(dense_maps, sparse_maps)

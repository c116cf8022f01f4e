"""Loading of a T5 checkpoint, with a check that no weight is missing."""

import json
from collections.abc import Collection

import torch
from transformers import T5ForConditionalGeneration
from transformers.modeling_utils import load_state_dict

from grasame_dgl.errors import GrasameError
from grasame_dgl.runtime.pretrained import load_pretrained
from grasame_dgl.utils.hub import find_model_file

_EMBEDDING_KEYS = frozenset({"shared.weight", "encoder.embed_tokens.weight"})


def load_t5(name: str, dropout: float = 0.0) -> T5ForConditionalGeneration:
    """Load a T5 model in fp32 on the CPU.

    Args:
        name: A hub id or a directory.
        dropout: The dropout rate, which overrides that of the checkpoint.

    Raises:
        GrasameError: The checkpoint is unavailable, incomplete or not a T5.
    """
    config_path = find_model_file(name, "config.json")
    config = json.loads(config_path.read_bytes()) if config_path else {}
    if config.get("model_type") != "t5":
        raise GrasameError(f"'{name}' is not a T5 model. Set `model` to a T5 or Flan-T5 model.")
    options = {"dtype": torch.float32, "dropout_rate": dropout, "output_loading_info": True}
    t5, loading_info = load_pretrained(T5ForConditionalGeneration, name, **options)
    is_untied = config.get("tie_word_embeddings") is False
    missing_keys = sorted(loading_info["missing_keys"]) or _find_substituted_keys(
        t5, name, is_untied
    )
    if missing_keys:
        raise GrasameError(
            f"Model '{name}' is missing the weights {', '.join(missing_keys[:3])}. "
            "Use a complete encoder-decoder checkpoint."
        )
    return t5


def _find_substituted_keys(t5: T5ForConditionalGeneration, name: str, is_untied: bool) -> list[str]:
    """Detect that transformers used the embeddings as an untied output head, or the reverse."""
    if t5.config.scale_decoder_outputs or t5.lm_head.weight is not t5.shared.weight:
        return []
    stored_keys = _read_stored_keys(name)
    if _EMBEDDING_KEYS.isdisjoint(stored_keys):
        return ["shared.weight"]
    return ["lm_head.weight"] if is_untied and "lm_head.weight" not in stored_keys else []


def _read_stored_keys(name: str) -> Collection[str]:
    """List the tensors of a checkpoint, trying the files in the order that transformers does."""
    for filename in ("model.safetensors", "pytorch_model.bin"):
        if weights_path := find_model_file(name, filename):
            return load_state_dict(str(weights_path), map_location="meta").keys()
        if index_path := find_model_file(name, f"{filename}.index.json"):
            return json.loads(index_path.read_bytes())["weight_map"]
    return ()

"""An unmodified BERT-family model from transformers, with fusion layers on its upper half."""

import json
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from torch.utils.checkpoint import checkpoint
from transformers import (
    AutoModel,
    AutoModelForMaskedLM,
    AutoTokenizer,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from grasame_dgl.bert_mk.knowledge import Knowledge
from grasame_dgl.bert_mk.settings import FusionSettings
from grasame_dgl.bert_mk.text.encoding.fusion import EntityStates, FusionLayer, use_entity_states
from grasame_dgl.bert_mk.text.encoding.linker import Linker
from grasame_dgl.bert_mk.text.encoding.tokenization import (
    NO_ENTITY,
    EncoderInput,
    Tokens,
    WindowTokenizer,
)
from grasame_dgl.errors import GrasameError
from grasame_dgl.runtime.hardware import Hardware
from grasame_dgl.runtime.pretrained import compute_weights_fingerprint, load_pretrained
from grasame_dgl.utils.hub import find_model_file

_RESERVED_POSITION_COUNT = 2
"""RoBERTa-style models reserve this many position embeddings for padding."""
_MAX_SPECIAL_TOKENS = 10
_MAX_PREFIX_SUM_ELEMENTS = 2**22
_ATTENTION_DROPOUT_KEYS = ("attention_probs_dropout_prob", "attention_dropout")
_HIDDEN_DROPOUT_KEYS = ("hidden_dropout_prob", "dropout")


class FusedEncoder(nn.Module):
    """BERT with entity vectors fused into its upper layers.

    Args:
        settings: Supplies `model`, `name_case`, the token limits and the dropout rates.
        knowledge: The entity names, and at most one table of vectors. Without vectors, the
            encoder is plain BERT.
        hardware: The device for the inputs and vectors.
        with_lm_head: Load the masked language modeling head too.

    Attributes:
        vectors: The frozen, standardized entity vectors, shape (entity_count, entity_size).
        missing_head_keys: The parameters of the head that the checkpoint does not contain.

    Raises:
        GrasameError: `settings.model` is not a complete BERT-family checkpoint.
    """

    def __init__(
        self,
        settings: FusionSettings,
        knowledge: Knowledge | None,
        hardware: Hardware,
        with_lm_head: bool = False,
    ) -> None:
        super().__init__()
        self.hardware, self.knowledge = hardware, knowledge
        self._tokens_per_pass = settings.tokens_per_pass
        self.bert, tokenizer, self.missing_head_keys = _load_bert(settings, with_lm_head)
        self.hidden_size: int = self.bert.config.hidden_size
        self.base_fingerprint = compute_weights_fingerprint(self.bert.base_model, exclude="pooler")
        position_count = self.bert.config.max_position_embeddings
        if hasattr(self.bert.base_model.embeddings, "padding_idx"):
            position_count -= _RESERVED_POSITION_COUNT
        linker = Linker(knowledge.names if knowledge else [], name_case=settings.name_case)
        self.window_tokenizer = WindowTokenizer(
            tokenizer, min(settings.max_tokens, position_count), linker
        )

        layers = self._get_layers()
        self.fusions = nn.ModuleList()
        self.vectors: Tensor | None = None
        if knowledge and knowledge.vectors:
            (vectors,) = knowledge.vectors.values()
            centered = vectors - vectors.mean(0)
            scale = centered.square().mean().sqrt().clamp(min=1e-9)
            self.vectors = (centered / scale).to(hardware.device)
            for layer in layers[len(layers) // 2 :]:
                fusion = FusionLayer(self.hidden_size, vectors.shape[1], layer is layers[-1])
                fusion.attach_to_layer(layer)
                self.fusions.append(fusion)

    def freeze_lower_layers(self, layer_count: int) -> None:
        """Freeze BERT's embeddings and its lowest `layer_count` layers."""
        for module in (self.bert.get_submodule("embeddings"), *self._get_layers()[:layer_count]):
            module.requires_grad_(False)

    def forward(self, inputs: Sequence[EncoderInput]) -> Tensor:
        """Return the final states at all output positions, shape (position_count, hidden_size).

        A long document is encoded in several passes of at most `tokens_per_pass` tokens. In
        training, the backward pass recomputes each one, so that only one holds activations.
        """
        windows = [window for each in inputs for window in each.windows]
        rows, positions = self.build_output_index(inputs)
        pass_size = max(1, self._tokens_per_pass // max(map(len, windows)))
        if len(windows) <= pass_size:
            return self.run_model(self.bert.base_model, windows)[rows, positions]
        states = torch.empty(len(rows), self.hidden_size, device=rows.device)
        for start in range(0, len(windows), pass_size):
            pass_windows = windows[start : start + pass_size]
            # The tensor argument tells `checkpoint` whose random state to restore for dropout.
            output = checkpoint(
                lambda _, windows: self.run_model(self.bert.base_model, windows),
                rows,
                pass_windows,
                use_reentrant=False,
            )
            is_in_pass = (start <= rows) & (rows < start + pass_size)
            states[is_in_pass] = output[rows[is_in_pass] - start, positions[is_in_pass]].float()
        return states

    def run_model(self, model: nn.Module, windows: Sequence[Tokens]) -> Tensor:
        """Run `bert` or its base model on the padded `windows`, and return its first output."""
        tensors = list(map(torch.from_numpy, windows))
        padded = pad_sequence(tensors, batch_first=True, padding_value=NO_ENTITY)
        token_ids, entity_ids = padded.to(self.hardware.device).unbind(-1)
        is_padding = token_ids == NO_ENTITY
        token_ids = token_ids.masked_fill(is_padding, self.window_tokenizer.tokenizer.pad_token_id)
        entities = None
        if self.vectors is not None:
            entities = EntityStates.from_entity_ids(entity_ids, self.vectors)
        with use_entity_states(entities):
            return model(input_ids=token_ids, attention_mask=(~is_padding).long())[0]

    def build_output_index(self, inputs: Sequence[EncoderInput]) -> tuple[Tensor, ...]:
        """Return the batch row and the position of every output position of `inputs`."""
        indices, first_row = [], 0
        for windows, output_positions in inputs:
            indices += [(first_row + window, position) for window, position in output_positions]
            first_row += len(windows)
        return torch.tensor(indices, dtype=torch.long, device=self.hardware.device).unbind(1)

    def _get_layers(self) -> list[nn.Module]:
        layer_count = self.bert.config.num_hidden_layers
        for module in self.bert.base_model.modules():
            if isinstance(module, nn.ModuleList) and len(module) == layer_count:
                return list(module)
        raise GrasameError(
            f"Model '{self.bert.name_or_path}' shares weights between its layers, which is not "
            "supported. Choose another `model`."
        )


def compute_span_means(states: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
    """Average `states`, of shape (token_count, hidden_size), over half-open spans.

    Returns:
        Shape (span_count, hidden_size).
    """
    span_sums = []
    for columns in states.split(max(1, _MAX_PREFIX_SUM_ELEMENTS // len(states)), 1):
        # float64 keeps the differences of prefix sums accurate in long documents.
        prefix_sums = nn.functional.pad(columns.double().cumsum(0), (0, 0, 1, 0))
        differences = prefix_sums.index_select(0, ends) - prefix_sums.index_select(0, starts)
        span_sums.append(differences.float())
    return torch.cat(span_sums, 1) / (ends - starts)[:, None]


def load_tokenizer(model_name: str) -> PreTrainedTokenizerBase:
    """Load the tokenizer of a hub model or a local directory.

    Raises:
        GrasameError: The tokenizer has no vocabulary. Given only `config.json`, transformers
            silently builds one that maps every word to the unknown token.
    """

    def has_vocabulary(tokenizer: PreTrainedTokenizerBase) -> bool:
        return tokenizer.vocab_size > _MAX_SPECIAL_TOKENS

    if not has_vocabulary(tokenizer := load_pretrained(AutoTokenizer, model_name, has_vocabulary)):
        raise GrasameError(
            f"Model '{model_name}' has no vocabulary. Save its tokenizer in its directory, or "
            "check the network connection."
        )
    return tokenizer


def _load_bert(
    settings: FusionSettings, with_lm_head: bool
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase, set[str]]:
    """Return the model, its tokenizer, and the head's keys that the checkpoint lacks."""
    name = settings.model
    architecture_error = GrasameError(f"'{name}' is not a BERT-family model. Set `model` to one.")
    config_path = find_model_file(name, "config.json")
    config = json.loads(config_path.read_bytes()) if config_path else None
    if config is None or config.get("is_encoder_decoder"):
        raise architecture_error
    tokenizer = load_tokenizer(name)
    if tokenizer.cls_token is None or tokenizer.mask_token is None:
        raise architecture_error
    model_class = AutoModelForMaskedLM if with_lm_head else AutoModel
    dropout = {key: settings.attention_dropout for key in _ATTENTION_DROPOUT_KEYS if key in config}
    if settings.dropout is not None:
        dropout |= {key: settings.dropout for key in _HIDDEN_DROPOUT_KEYS if key in config}
    bert, loading_info = load_pretrained(
        model_class, name, dtype=torch.float32, output_loading_info=True, **dropout
    )
    missing_keys = {key for key in loading_info["missing_keys"] if "pooler" not in key}
    base_prefix = f"{bert.base_model_prefix}." if with_lm_head else ""
    if missing_base_keys := sorted(key for key in missing_keys if key.startswith(base_prefix)):
        raise GrasameError(
            f"Model '{name}' is missing the weights {', '.join(missing_base_keys[:3])}. "
            "Use a complete checkpoint."
        )
    if pooler := getattr(bert.base_model, "pooler", None):
        pooler.requires_grad_(False)
    return bert, tokenizer, missing_keys

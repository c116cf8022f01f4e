"""The learned checker: an entailment encoder that judges all triples of a text in one pass.

The input is `[CLS] text [SEP] head | relation | tail [SEP] head | relation | tail [SEP] ...`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import DebertaV2Model

from grasame_dgl.data.example import Triple
from grasame_dgl.data.normalization import normalize_relation
from grasame_dgl.fact_checking.settings import CheckerSettings
from grasame_dgl.fact_checking.verdicts import MODEL_VERDICTS
from grasame_dgl.runtime.hardware import Hardware
from grasame_dgl.runtime.pretrained import compute_weights_fingerprint, load_pretrained
from grasame_dgl.utils.hub import find_model_file

_TEXT_SEGMENT = 0
_PADDING_SEGMENT = -1
_MAX_TEXT_TOKENS = 384
_MAX_FIELD_CHARACTERS = 200
_MAX_DISTANCE = 64
"""Relative positions are clamped to this distance, which takes a fifth off the encoder's work."""


class EncodedText(NamedTuple):
    """One input. `segment_ids` is 0 for the text's tokens, and i for those of the i-th triple."""

    token_ids: list[int]
    segment_ids: list[int]


class EntailmentModel(nn.Module):
    """DeBERTa with LoRA, a verdict head on each triple, and an addition head on the text."""

    def __init__(self, settings: CheckerSettings, hardware: Hardware) -> None:
        super().__init__()
        self.hardware = hardware
        self.encoder: Any = load_pretrained(
            DebertaV2Model,
            settings.model,
            dtype=torch.float32,
            hidden_dropout_prob=0.0,
            attention_probs_dropout_prob=0.0,
        )
        self.base_fingerprint = compute_weights_fingerprint(self.encoder, "word_embeddings")
        self._tokenizer: Any = Tokenizer.from_file(
            str(find_model_file(settings.model, "tokenizer.json"))
        )
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True
        self._shrink_encoder(settings.layers)
        self.encoder.requires_grad_(False)
        rank = settings.lora_rank
        inject_adapter_in_model(
            LoraConfig(r=rank, lora_alpha=rank, target_modules=r".*(_proj|\.dense)"), self.encoder
        )
        hidden_size = self.encoder.config.hidden_size
        self.verdict_head = nn.Linear(hidden_size, len(MODEL_VERDICTS))
        self.addition_head = nn.Linear(hidden_size, 1)
        self.to(hardware.device)

    def encode_texts(self, pairs: Sequence[tuple[Sequence[Triple], str]]) -> list[EncodedText]:
        """Tokenize each graph, with values spelled as a text would spell them, and its text."""
        segments = [s for triples, text in pairs for s in (text, *map(_format_triple, triples))]
        encodings = iter(self._tokenizer.encode_batch_fast(segments, add_special_tokens=False))
        cls_id, sep_id = map(self._tokenizer.token_to_id, ("[CLS]", "[SEP]"))
        encoded = []
        for triples, _ in pairs:
            token_ids, segment_ids = [cls_id], [_TEXT_SEGMENT]
            for segment in range(len(triples) + 1):
                token_ids += [*next(encodings).ids[:_MAX_TEXT_TOKENS], sep_id]
                segment_ids += [segment] * (len(token_ids) - len(segment_ids))
            encoded.append(EncodedText(token_ids, segment_ids))
        return encoded

    def forward(self, texts: Sequence[EncodedText]) -> tuple[Tensor, Tensor]:
        """Return the verdict logits and the addition logits.

        Returns:
            Shapes (text_count, max_triple_count, verdict_count) and (text_count,). The rows after
            a text's last triple are padding.
        """
        device, length = self.hardware.device, max(len(text.token_ids) for text in texts)
        token_ids = torch.tensor([_pad(text.token_ids, length, 0) for text in texts]).to(device)
        segment_ids = torch.tensor(
            [_pad(text.segment_ids, length, _PADDING_SEGMENT) for text in texts]
        ).to(device)
        with self.hardware.autocast():
            states = self.encoder(token_ids, segment_ids != _PADDING_SEGMENT)[0].float()
        triple_count = max(text.segment_ids[-1] for text in texts)
        triple_ids = torch.arange(1, triple_count + 1, device=device)
        pooling = (segment_ids[:, None, :] == triple_ids[None, :, None]).float()
        triple_states = pooling @ states / pooling.sum(-1, keepdim=True).clamp(min=1)
        token_logits = self.addition_head(states).squeeze(-1)
        addition_logits = token_logits.masked_fill(segment_ids != _TEXT_SEGMENT, -torch.inf)
        return self.verdict_head(triple_states), addition_logits.logsumexp(-1)

    def merge_lora(self) -> None:
        """Fold LoRA into the base weights, for inference."""
        for module in self.encoder.modules():
            if isinstance(module, LoraLayer):
                module.merge()

    def _shrink_encoder(self, layer_count: int) -> None:
        stack = self.encoder.encoder
        del stack.layer[layer_count:]
        table = stack.rel_embeddings.weight
        center = len(table) // 2
        distance = min(center, _MAX_DISTANCE)
        stack.rel_embeddings = nn.Embedding.from_pretrained(
            table[center - distance : center + distance].detach().clone()
        )
        for layer in stack.layer:
            layer.attention.self.pos_ebd_size = distance


def _format_triple(triple: Triple) -> str:
    head, relation, tail = triple
    fields = (head, normalize_relation(relation).lower(), tail)
    return " | ".join(field[:_MAX_FIELD_CHARACTERS] for field in fields)


def _pad(values: list[int], length: int, padding: int) -> list[int]:
    return values + [padding] * (length - len(values))

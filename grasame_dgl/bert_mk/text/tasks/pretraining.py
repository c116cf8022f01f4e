"""The pretraining objective: masked language modeling with ERNIE's entity denoising."""

from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutput

from grasame_dgl.bert_mk.text.data.documents import Document
from grasame_dgl.bert_mk.text.encoding.encoder import FusedEncoder
from grasame_dgl.bert_mk.text.encoding.tokenization import (
    NO_ENTITY,
    EncoderInput,
    Tokens,
    WindowTokenizer,
)
from grasame_dgl.bert_mk.text.tasks.base import Features

_TOKEN_SELECTION_RATE = 0.15
_TOKEN_MASK_RATE, _TOKEN_REPLACEMENT_RATE = 0.8, 0.1
"""Fractions of the selected tokens."""
_ENTITY_MASK_RATE, _ENTITY_REPLACEMENT_RATE = 0.15, 0.05


class TargetCounts(NamedTuple):
    """The numbers of token targets and of the entity targets that follow them."""

    tokens: int
    entities: int


@dataclass(frozen=True)
class DenoisingFeaturizer:
    """Splits documents into windows, and corrupts their tokens and entities."""

    tokenizer: WindowTokenizer
    entity_count: int

    def split_document(self, document: Document) -> list[Tokens]:
        """Return non-overlapping windows of nearly equal length."""
        tokens = self.tokenizer.tokenize_text(document.text).tokens
        window_count = -(-len(tokens) // self.tokenizer.max_length)
        return list(map(self.tokenizer.add_special_tokens, np.array_split(tokens, window_count)))

    def corrupt_window(self, window: Tokens, rng: np.random.Generator) -> Features[TargetCounts]:
        """Return a corrupted copy of `window`, with the original ids as targets."""
        vocabulary, corrupted, text_length = (
            self.tokenizer.tokenizer,
            window.copy(),
            len(window) - 2,
        )
        token_count = max(1, round(_TOKEN_SELECTION_RATE * text_length))
        token_positions = 1 + rng.choice(text_length, token_count, replace=False)
        draws = rng.random(token_count)
        corrupted[token_positions, 0] = np.select(
            [draws < _TOKEN_MASK_RATE, draws < _TOKEN_MASK_RATE + _TOKEN_REPLACEMENT_RATE],
            [vocabulary.mask_token_id, rng.integers(len(vocabulary), size=token_count)],
            window[token_positions, 0],
        )
        (entity_positions,) = (window[:, 1] != NO_ENTITY).nonzero()
        draws = rng.random(len(entity_positions))
        corrupted[entity_positions, 1] = np.select(
            [
                draws < _ENTITY_REPLACEMENT_RATE,
                draws < _ENTITY_REPLACEMENT_RATE + _ENTITY_MASK_RATE,
            ],
            [rng.integers(self.entity_count, size=len(entity_positions)), NO_ENTITY],
            window[entity_positions, 1],
        )
        positions = [(0, position) for position in (*token_positions, *entity_positions)]
        targets = np.concatenate([window[token_positions, 0], window[entity_positions, 1]])
        return Features(
            EncoderInput([corrupted], positions),
            torch.from_numpy(targets),
            TargetCounts(token_count, len(entity_positions)),
        )


@dataclass
class _StateSelection:
    """The positions that one forward pass needs, and their states once BERT has computed them."""

    index: tuple[Tensor, ...]
    is_token_target: Tensor
    states: Tensor | None = None


_STATE_SELECTION: ContextVar[_StateSelection | None] = ContextVar("state_selection", default=None)


def _select_target_states(_: nn.Module, __: object, output: BaseModelOutput) -> None:
    """Pass only the token targets to the LM head, which would otherwise score every position."""
    if selection := _STATE_SELECTION.get():
        selection.states = output["last_hidden_state"][selection.index]
        output["last_hidden_state"] = selection.states[selection.is_token_target][None]


class DenoisingModel(nn.Module):
    """Predicts the original tokens and entities, with BERT frozen.

    Args:
        encoder: An encoder with entity vectors and a language modeling head.
    """

    def __init__(self, encoder: FusedEncoder) -> None:
        super().__init__()
        assert encoder.vectors is not None
        self.encoder, self.base_fingerprint = encoder, encoder.base_fingerprint
        self._vectors = encoder.vectors
        self.entity_head = nn.Linear(encoder.hidden_size, self._vectors.shape[1])
        # A checkpoint without an LM head, such as a sentence encoder, must train one.
        for name, parameter in encoder.bert.named_parameters():
            parameter.requires_grad_(name in encoder.missing_head_keys)
        encoder.bert.base_model.register_forward_hook(_select_target_states)

    def forward(self, examples: Sequence[Features[TargetCounts]]) -> tuple[Tensor, Tensor]:
        """Return the summed token loss and the summed entity loss."""
        device = self._vectors.device
        is_token = torch.cat(
            [torch.arange(len(example.targets)) < example.details.tokens for example in examples]
        ).to(device)
        token_logits, states = self._run_bert([each.encoder_input for each in examples], is_token)
        targets = torch.cat([example.targets for example in examples]).to(device)
        entities = targets[~is_token]
        logits = (self.entity_head(states[~is_token]) @ self._vectors[entities].T).float()
        logits = logits / self._vectors.shape[1] ** 0.5
        # As in ERNIE, the candidates are the entities of the same window.
        entity_counts = torch.tensor([example.details.entities for example in examples])
        window_ids = torch.repeat_interleave(entity_counts).to(device)
        logits = logits.masked_fill(window_ids != window_ids[:, None], -torch.inf)
        target_logits = logits.masked_fill(entities != entities[:, None], -torch.inf)
        return (
            nn.functional.cross_entropy(token_logits, targets[is_token], reduction="sum"),
            (logits.logsumexp(1) - target_logits.logsumexp(1)).sum(),
        )

    def _run_bert(self, inputs: list[EncoderInput], is_token: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits of the token targets, and the hidden states of all targets."""
        selection = _StateSelection(self.encoder.build_output_index(inputs), is_token)
        reset_token = _STATE_SELECTION.set(selection)
        try:
            windows = [window for each in inputs for window in each.windows]
            logits = self.encoder.run_model(self.encoder.bert, windows)[0].float()
        finally:
            _STATE_SELECTION.reset(reset_token)
        assert selection.states is not None
        return logits, selection.states

"""GraSAME: T5 with marker embeddings, a GNN adapter per encoder layer and a reconstruction head."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding
from torch.utils.checkpoint import checkpoint
from transformers.models.t5.modeling_t5 import T5Stack

from grasame_dgl.errors import GrasameError
from grasame_dgl.graph.packing import PackedBatch, PackedSources
from grasame_dgl.graph.vocabulary import Vocabulary
from grasame_dgl.model.gnn_adapter import GnnAdapter
from grasame_dgl.model.lora import FusedLoraLinear, add_lora
from grasame_dgl.model.losses import ReconstructionHead, compute_text_loss
from grasame_dgl.model.packed_attention import PACKED_ATTENTION
from grasame_dgl.model.sampled_softmax import SoftmaxSample
from grasame_dgl.model.settings import ModelSettings
from grasame_dgl.model.structure import Structure, build_structure
from grasame_dgl.model.t5.loading import load_t5
from grasame_dgl.model.t5.position_bias import (
    build_cross_attention_bias,
    build_decoder_bias,
    build_encoder_bias,
)
from grasame_dgl.model.t5.sparse_feed_forward import install_sparse_feed_forward
from grasame_dgl.runtime.hardware import Hardware
from grasame_dgl.runtime.pretrained import compute_weights_fingerprint

_MARKER_WORDS = ("graph", "subject", "relation", "object")
"""The embeddings of these words initialize those of the four markers."""


class Grasame(nn.Module):
    """The GraSAME model (Yuan and Färber 2024).

    Attribute names determine the tensor keys of stored runs, and the construction order of the
    submodules determines their random initialization.

    Args:
        settings: The architecture and the base model.
        vocabulary: The vocabulary of the base model.
        hardware: The device, precision and graph layout.

    Attributes:
        base_fingerprint: A hash of the pretrained weights.
        output_scale: The factor that T5 applies to the decoder outputs before the output head.
        checkpoint_activations: Recompute each block's activations in the backward pass.

    Raises:
        GrasameError: The base model cannot be loaded, or does not match `vocabulary`.
    """

    def __init__(self, settings: ModelSettings, vocabulary: Vocabulary, hardware: Hardware) -> None:
        super().__init__()
        self.settings, self.vocabulary, self.hardware = settings, vocabulary, hardware
        self.checkpoint_activations = False
        self.t5 = load_t5(settings.model, settings.dropout)
        self.base_fingerprint = compute_weights_fingerprint(self.t5, exclude="embed_tokens")
        self.t5.requires_grad_(settings.tuning == "full")
        if settings.tuning == "lora":
            add_lora(self.t5, settings.lora_rank)
        for stack in (self.t5.encoder, self.t5.decoder):
            stack.config._attn_implementation = PACKED_ATTENTION

        hidden_size = self.t5.config.d_model
        self.output_scale = hidden_size**-0.5 if self.t5.config.scale_decoder_outputs else 1.0
        self._add_marker_embeddings()
        self.gnn_adapters = nn.ModuleList()
        self.reconstruction: ReconstructionHead | None = None
        if settings.gnn != "none":
            for block in self.t5.encoder.block:
                adapter = GnnAdapter(hidden_size, settings)
                adapter.attach_to(block.layer[0].SelfAttention)
                self.gnn_adapters.append(adapter)
            if settings.reconstruction_weight:
                self.reconstruction = ReconstructionHead(hidden_size)
        self._move_to_hardware(hardware)

    @property
    def output_weight(self) -> Tensor:
        """The weight of the output head, shape (vocabulary_size, hidden_size)."""
        return self.t5.lm_head.weight

    def get_lora_layers(self) -> list[FusedLoraLinear]:
        """Return the layers that have LoRA. The list is empty unless `tuning` is `lora`."""
        return [module for module in self.t5.modules() if isinstance(module, FusedLoraLinear)]

    def forward(
        self, batch: PackedBatch, softmax_sample: SoftmaxSample | None = None
    ) -> tuple[Tensor, Tensor]:
        """Compute the training losses.

        Args:
            batch: The graphs and their references.
            softmax_sample: The tokens that estimate the softmax normalizer, or None to use all.

        Returns:
            The text loss summed over tokens, and the reconstruction loss summed over edges.
        """
        device = self.hardware.device
        structure = self.build_structure(batch.sources)
        encoder_states = self.encode_sources(batch.sources, structure)
        decoder_states = self.decode_targets(batch, encoder_states).flatten(0, 1)
        with self.hardware.autocast():
            labels = batch.labels.to(device)
            loss = compute_text_loss(decoder_states, self.output_weight, labels, softmax_sample)
            if self.reconstruction is None or structure is None:
                return loss, torch.zeros_like(loss)
            reference_counts = batch.reference_counts.to(device)
            return loss, self.reconstruction(encoder_states, structure, reference_counts)

    def build_structure(self, sources: PackedSources) -> Structure | None:
        """Return the edges of `sources` in this model's layout, or None if it has no GNN."""
        return build_structure(sources, self.settings, self.hardware)

    def embed_tokens(self, token_ids: Tensor) -> Tensor:
        """Return the embeddings of tokens and markers, shape (*token_ids.shape, hidden_size)."""
        marker_ids = token_ids - self.vocabulary.first_marker_id
        is_marker = marker_ids >= 0
        word_embeddings = self.t5.encoder.embed_tokens(token_ids.masked_fill(is_marker, 0))
        marker_embeddings = embedding(marker_ids.clamp(min=0), self.markers * self.marker_scale)
        return torch.where(is_marker[..., None], marker_embeddings, word_embeddings)

    def encode_sources(
        self, sources: PackedSources, structure: Structure | None, **attention_options: object
    ) -> Tensor:
        """Return the encoder outputs, shape (row_count, source_length, hidden_size).

        Args:
            sources: The packed graphs.
            structure: Their edges. None disables the GNN.
            **attention_options: Passed to the attention function of each layer.
        """
        device, encoder = self.hardware.device, self.t5.encoder
        if structure is not None:
            attention_options["structure"] = structure
        return self._run_stack(
            encoder,
            self.embed_tokens(sources.token_ids.to(device)),
            position_bias=build_encoder_bias(encoder, sources, device),
            **attention_options,
        )

    def decode_targets(self, batch: PackedBatch, encoder_states: Tensor) -> Tensor:
        """Return the inputs of the output head, shape (row_count, target_length, hidden_size).

        Args:
            batch: Supplies the target nodes, for teacher forcing.
            encoder_states: The result of `encode_sources` for `batch.sources`.
        """
        device, decoder = self.hardware.device, self.t5.decoder
        return self.output_scale * self._run_stack(
            decoder,
            decoder.embed_tokens(batch.target_nodes[..., 0].to(device)),
            position_bias=build_decoder_bias(decoder, batch, device),
            encoder_hidden_states=encoder_states,
            encoder_decoder_position_bias=build_cross_attention_bias(batch, device),
        )

    def _run_stack(self, stack: T5Stack, embeddings: Tensor, **block_inputs: object) -> Tensor:
        # `stack.forward` is bypassed because it would build a bias over the entire row.
        with self.hardware.autocast():
            hidden_states = stack.dropout(embeddings)
            for block in stack.block:
                if self.checkpoint_activations and self.training:
                    run_block = partial(block, **block_inputs)
                    hidden_states = checkpoint(run_block, hidden_states, use_reentrant=False)[0]
                else:
                    hidden_states = block(hidden_states, **block_inputs)[0]
            return stack.dropout(stack.final_layer_norm(hidden_states))

    def _add_marker_embeddings(self) -> None:
        embeddings = self.t5.encoder.embed_tokens.weight.detach()
        if self.vocabulary.first_marker_id > len(embeddings):
            raise GrasameError(
                f"Model '{self.settings.model}' has {len(embeddings):,} embeddings, but its "
                f"tokenizer has {self.vocabulary.first_marker_id:,} tokens. "
                "Save the model with its own tokenizer."
            )
        # T5's embeddings have a magnitude of about 20, too large for usual learning rates to
        # change. The markers are therefore stored at unit scale.
        self.marker_scale = 2.0 ** round(float(embeddings[:1024].std().log2()))
        initial_values = [
            embeddings[list(self.vocabulary.encode(word))].mean(0) for word in _MARKER_WORDS
        ]
        self.markers = nn.Parameter(torch.stack(initial_values) / self.marker_scale)

    def _move_to_hardware(self, hardware: Hardware) -> None:
        """Cast frozen matrices to `hardware.dtype`. The residual stream stays in fp32."""
        for module in self.t5.modules():
            if isinstance(module, nn.Linear) and not module.weight.requires_grad:
                module.weight = nn.Parameter(module.weight.to(hardware.dtype), requires_grad=False)
        self.to(hardware.device)
        is_cpu_fp32 = hardware.device.type == "cpu" and hardware.dtype == torch.float32
        if is_cpu_fp32 and self.settings.tuning != "full":
            install_sparse_feed_forward(self.t5)

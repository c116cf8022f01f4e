"""Generation with transformers and with CTranslate2, from a run whose LoRA is merged into T5."""

from collections.abc import Callable, Sequence
from statistics import fmean

import torch
from safetensors.torch import load_model as load_module_weights
from safetensors.torch import save_model as save_module_weights
from torch import nn

from grasame_dgl.benchmarks.speed.workload import PassFunction, TextWorkload
from grasame_dgl.errors import import_optional
from grasame_dgl.graph.packing import PADDING, pack_sources
from grasame_dgl.graph.token_graph import LinearizedGraph
from grasame_dgl.graph.vocabulary import MARKERS, Vocabulary
from grasame_dgl.graph_to_text.pipeline import load_model
from grasame_dgl.graph_to_text.run import GraphToTextRun
from grasame_dgl.model.gnn_adapter import GnnAdapter
from grasame_dgl.model.lora import compute_merged_weight
from grasame_dgl.model.structure import build_structure
from grasame_dgl.model.t5.loading import load_t5
from grasame_dgl.runtime.hardware import Hardware
from grasame_dgl.runtime.settings import HardwareSettings

type _BatchDecoder = Callable[[Sequence[LinearizedGraph], int], list[list[int]]]
"""Maps a batch and the mean length of grasame-dgl's texts for it to output token ids."""

_GNN_WEIGHTS_FILE = "gnn.safetensors"
_CTRANSLATE2_DIRECTORY = "ctranslate2"


@torch.no_grad()
def export_run(workload: TextWorkload, include_ctranslate2: bool) -> None:
    """Write a plain T5 with merged LoRA, and the GNN's weights, to `workload.export_directory`.

    The marker embeddings go into unused rows of T5's embedding matrix.
    """
    from transformers import AutoTokenizer
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    directory = workload.export_directory
    hardware = Hardware.from_settings(HardwareSettings(device="cpu", precision="fp32"))
    model = load_model(GraphToTextRun.open(workload.run), hardware)
    t5 = load_t5(model.settings.model)
    for module_name, module in t5.named_modules():
        for name, weight in module.named_parameters(recurse=False):
            source = model.t5.get_submodule(module_name)
            is_linear = isinstance(module, nn.Linear)
            weight.copy_(compute_merged_weight(source) if is_linear else getattr(source, name))
    marker_ids = model.vocabulary.first_marker_id + torch.arange(len(MARKERS))
    t5.shared.weight[marker_ids] = model.embed_tokens(marker_ids)
    t5.save_pretrained(directory)
    save_module_weights(model.gnn_adapters, str(directory / _GNN_WEIGHTS_FILE))
    if include_ctranslate2:
        tokenizer = AutoTokenizer.from_pretrained(model.settings.model)
        tokenizer.add_tokens(list(MARKERS))
        tokenizer.save_pretrained(directory)
        converters = import_optional("ctranslate2.converters", "peers")
        converter = converters.TransformersConverter(str(directory))
        converter.convert(str(directory / _CTRANSLATE2_DIRECTORY), quantization="int8")


def prepare_transformers(workload: TextWorkload) -> PassFunction:
    """Use transformers' `generate` on the same model, including the GNN, so the texts match."""
    settings, hardware = workload.settings, Hardware.from_settings(workload.settings)
    t5 = load_t5(str(workload.export_directory))
    blocks = t5.encoder.block if settings.gnn != "none" else []
    adapters = [GnnAdapter(t5.config.d_model, settings) for _ in blocks]
    load_module_weights(nn.ModuleList(adapters), workload.export_directory / _GNN_WEIGHTS_FILE)
    for adapter, block in zip(adapters, blocks, strict=True):
        adapter.to(hardware.device).attach_to(block.layer[0].SelfAttention)
    t5.to(hardware.device, hardware.dtype)

    @torch.inference_mode()
    def decode_batch(sources: Sequence[LinearizedGraph], _: int) -> list[list[int]]:
        rows = [[source.build_token_graph(settings.edges == "one_way")] for source in sources]
        padded = pack_sources(rows, max(len(source.token_ids) for source in sources))
        input_ids = padded.token_ids.to(hardware.device)
        mask = (padded.segment_ids != PADDING).to(hardware.device)
        with hardware.autocast():
            structure = build_structure(padded, settings, hardware)
            encoder_outputs = t5.encoder(input_ids, mask, structure=structure)
        encoder_outputs.last_hidden_state = encoder_outputs.last_hidden_state.to(hardware.dtype)
        return t5.generate(
            encoder_outputs=encoder_outputs,
            attention_mask=mask,
            num_beams=settings.beams,
            max_new_tokens=settings.max_target_tokens,
        ).tolist()

    return _prepare_sorted_batches(workload, decode_batch)


def prepare_ctranslate2(workload: TextWorkload) -> PassFunction:
    """Use CTranslate2 in int8, without the GNN, for as many steps as grasame-dgl's texts take."""
    translator = import_optional("ctranslate2", "peers").Translator(
        str(workload.export_directory / _CTRANSLATE2_DIRECTORY),
        compute_type="int8",
        intra_threads=torch.get_num_threads(),
    )
    vocabulary = Vocabulary.load(workload.settings.model, workload.settings.linearization)

    def decode_batch(sources: Sequence[LinearizedGraph], target_length: int) -> list[list[int]]:
        results = translator.translate_batch(
            [list(map(vocabulary.get_token, source.token_ids)) for source in sources],
            beam_size=workload.settings.beams,
            min_decoding_length=target_length,
            max_decoding_length=target_length,
        )
        return [
            list(filter(None, map(vocabulary.tokenizer.token_to_id, result.hypotheses[0])))
            for result in results
        ]

    return _prepare_sorted_batches(workload, decode_batch)


def _prepare_sorted_batches(workload: TextWorkload, decode_batch: _BatchDecoder) -> PassFunction:
    vocabulary = Vocabulary.load(workload.settings.model, workload.settings.linearization)

    def run_pass() -> list[str]:
        sources = [LinearizedGraph(example.triples, vocabulary) for example in workload.examples]
        order = sorted(range(len(sources)), key=lambda index: len(sources[index].token_ids))
        texts = [""] * len(sources)
        for start in range(0, len(order), workload.batch_size):
            indices = order[start : start + workload.batch_size]
            target_length = round(fmean(workload.target_lengths[index] for index in indices))
            outputs = decode_batch([sources[index] for index in indices], target_length)
            for index, token_ids in zip(indices, outputs, strict=True):
                text = vocabulary.decode(token_ids)
                texts[index] = sources[index].transliterator.restore_text(text)
        return texts

    return run_pass

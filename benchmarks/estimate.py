"""A rough duration for a run: its FLOP count divided by the measured matrix multiplication rate."""

import json
import time
from collections.abc import Sequence
from functools import cache

from grasame_dgl.data.example import Example
from grasame_dgl.errors import GrasameError
from grasame_dgl.graph_to_text.inputs import GraphToTextInputs
from grasame_dgl.graph_to_text.settings import GraphToTextSettings
from grasame_dgl.runtime.settings import HardwareSettings
from grasame_dgl.utils.hub import find_model_file

_CHARACTERS_PER_TOKEN = 3.6
_MATRICES_PER_CONVOLUTION = {"none": 0, "gat": 1, "sage": 2, "rgcn": 9}
_OVERHEAD_SECONDS = 20
"""Model loading and scoring."""
_EARLY_STOPPING_EPOCHS = 15
_UTILIZATION = {"cpu": (0.9, 0.5), "cuda": (0.1, 0.02)}
"""The fraction of the peak rate in (training, decoding). The GPU values are not measured."""


def estimate_seconds(
    inputs: GraphToTextInputs, scored_examples: Sequence[Example], is_trained: bool
) -> float:
    """Estimate the time to train on `inputs`, unless `is_trained`, and decode `scored_examples`.

    Raises:
        GrasameError: The base model has no `config.json`.
    """
    settings, splits = inputs.settings, inputs.data
    encoder_weight_count, decoder_weight_count = _count_weights(settings)

    def count_flops(examples: Sequence[Example], beam_count: int | None = None) -> float:
        source_length = target_length = 0.0
        for example in examples:
            source_length += sum(len(value) for triple in example.triples for value in triple)
            if references := example.references:
                text_count = beam_count or len(references)
                target_length += text_count * sum(map(len, references)) / len(references)
        # The factor 1.3 accounts for the prompt and the markers.
        products = 1.3 * source_length * encoder_weight_count + target_length * decoder_weight_count
        return 2 * products / _CHARACTERS_PER_TOKEN

    pair_count = sum(len(example.references) for example in splits.train)
    epochs = 0 if is_trained else settings.resolve_epochs(pair_count)
    if settings.patience:
        epochs = min(epochs, _EARLY_STOPPING_EPOCHS)
    training_flops = epochs * (3.5 if settings.tuning == "full" else 2) * count_flops(splits.train)
    decoding_flops = epochs * count_flops(splits.dev, settings.beams)
    decoding_flops += count_flops(scored_examples, settings.beams)

    hardware_settings = HardwareSettings(device=settings.device, precision=settings.precision)
    flops_per_second, device_type = _measure_matmul_rate(hardware_settings)
    training_utilization, decoding_utilization = _UTILIZATION[device_type]
    peak_flops = training_flops / training_utilization + decoding_flops / decoding_utilization
    return peak_flops / flops_per_second + _OVERHEAD_SECONDS


def _count_weights(settings: GraphToTextSettings) -> tuple[float, float]:
    """Return the approximate number of weights applied to a source token and to a target token."""
    config_path = find_model_file(settings.model, "config.json")
    if config_path is None:
        raise GrasameError(
            f"Model '{settings.model}' has no config.json. Set `model` to a T5 or a Flan-T5."
        )
    config = json.loads(config_path.read_bytes())
    hidden_size, layer_count = config["d_model"], config["num_layers"]
    per_layer = hidden_size * (6 * config["d_kv"] * config["num_heads"] + 2 * config["d_ff"])
    per_gnn = _MATRICES_PER_CONVOLUTION.get(settings.gnn, 2) * settings.depth * hidden_size**2
    return (
        layer_count * (per_layer + 1.5 * per_gnn),
        layer_count * per_layer + config["vocab_size"] * hidden_size,
    )


@cache
def _measure_matmul_rate(settings: HardwareSettings) -> tuple[float, str]:
    """Return the peak FLOPs per second, and the device type."""
    import torch

    from grasame_dgl.runtime.hardware import Hardware
    from grasame_dgl.runtime.matmul import apply_linear

    hardware = Hardware.from_settings(settings)
    size = 4096 if hardware.device.type == "cuda" else 768
    matrix = torch.ones(size, size, dtype=hardware.dtype, device=hardware.device)

    def time_matmul() -> float:
        start_time = time.perf_counter()
        apply_linear(matrix, matrix)[0, 0].item()  # `item` synchronizes the device.
        return time.perf_counter() - start_time

    return 2 * size**3 / min(time_matmul() for _ in range(5)), hardware.device.type

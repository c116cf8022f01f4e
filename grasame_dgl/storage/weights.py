"""Saving and loading named tensors in safetensors files."""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from grasame_dgl.errors import GrasameError
from grasame_dgl.storage.run_directory import WEIGHTS_FILE, AnyRun
from grasame_dgl.utils.files import atomic_output_path

STORED_KEY_PREFIXES = {"gnn_adapters.": "guides."}
"""Maps attribute paths to stored keys. Add an entry whenever a module attribute is renamed."""


def save_tensors(path: Path, tensors: Mapping[str, Tensor], **metadata: str) -> None:
    """Atomically write `tensors` and string `metadata` to a safetensors file.

    Raises:
        GrasameError: The file cannot be written.
    """
    cpu_tensors = {key: tensor.detach().cpu().contiguous() for key, tensor in tensors.items()}
    with atomic_output_path(path) as temporary_path:
        temporary_path.touch()
        default_mode = temporary_path.stat().st_mode
        try:
            save_file(cpu_tensors, temporary_path, metadata or None)
        except SafetensorError as error:
            raise OSError(str(error)) from error
        temporary_path.chmod(default_mode)  # safetensors ignores the umask and uses mode 0600.


def load_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """Return the tensors and the metadata of a safetensors file.

    Raises:
        GrasameError: The file is corrupt or unreadable.
    """
    try:
        with safe_open(path, "pt") as file:
            return {key: file.get_tensor(key) for key in file.keys()}, file.metadata() or {}  # noqa: SIM118
    except (SafetensorError, OSError) as error:
        raise GrasameError(f"'{path}' is corrupt ({error}). Restore it from a backup.") from error


def get_trainable_tensors(model: nn.Module) -> dict[str, Tensor]:
    """Return the parameters that require gradients, by stored key, in registration order."""
    return {
        _get_stored_key(name): parameter
        for name, parameter in model.named_parameters()
        if parameter.requires_grad
    }


def check_base_model(base_fingerprint: str, run: AnyRun) -> None:
    """Check that a loaded base model is the one on which `run` was trained.

    Raises:
        GrasameError: `base_fingerprint` differs from the fingerprint in the run's manifest.
    """
    if base_fingerprint != run.manifest.base_fingerprint:
        raise GrasameError(
            f"The weights of base model '{run.settings.model}' differ from those that run "
            f"'{run.name}' was trained on. Restore the original base model, or set `model` in the "
            "run's config.yaml to a copy of it."
        )


def load_run_weights(model: nn.Module, run: AnyRun) -> None:
    """Copy the trained weights of `run` into `model`, which must have a `base_fingerprint`.

    Raises:
        GrasameError: The base model differs, or the weights are missing or do not fit `model`.
    """
    check_base_model(str(model.base_fingerprint), run)
    # Only training uses the reconstruction head, so a run started with `init` may add or drop it.
    load_trainable_tensors(
        model, run.get_file(WEIGHTS_FILE), optional_prefixes=("reconstruction.",)
    )


@torch.no_grad()
def load_trainable_tensors(
    model: nn.Module, path: Path, key_prefix: str = "", optional_prefixes: tuple[str, ...] = ()
) -> None:
    """Copy stored tensors into the trainable parameters of `model`.

    Args:
        model: The module to update in place.
        path: A safetensors file.
        key_prefix: Load only the keys with this prefix, and strip it.
        optional_prefixes: Keys with these prefixes may be absent from the file or the model.

    Raises:
        GrasameError: Another key is absent from either side, or its shapes differ.
    """
    stored = {
        key.removeprefix(key_prefix): tensor
        for key, tensor in load_tensors(path)[0].items()
        if key.startswith(key_prefix)
    }
    parameters = get_trainable_tensors(model)
    for key in sorted(stored.keys() | parameters.keys()):
        if key in stored and key in parameters and stored[key].shape == parameters[key].shape:
            parameters[key].copy_(stored[key])
        elif not key.startswith(optional_prefixes):
            raise GrasameError(
                f"The weights in '{path.parent}' do not match its config.yaml at tensor '{key}'. "
                "Restore the config.yaml that training wrote."
            )


def _get_stored_key(parameter_name: str) -> str:
    for attribute_prefix, stored_prefix in STORED_KEY_PREFIXES.items():
        if parameter_name.startswith(attribute_prefix):
            return stored_prefix + parameter_name.removeprefix(attribute_prefix)
    return parameter_name

"""Loading and fingerprinting of pretrained transformers checkpoints."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

import xxhash
from safetensors import SafetensorError
from torch import nn
from transformers.utils import logging

from grasame_dgl.errors import GrasameError, summarize_error
from grasame_dgl.utils.hub import canonicalize_model_name, format_access_hint, get_pinned_revision


class PretrainedLoader[T](Protocol):
    """A transformers class with a `from_pretrained` constructor."""

    def from_pretrained(self, name: str, /, **options: object) -> T: ...


def load_pretrained[T](
    loader: PretrainedLoader[T],
    name: str,
    is_complete: Callable[[T], bool] = lambda _: True,
    /,
    **options: object,
) -> T:
    """Load a model or tokenizer from the local cache, or else from the hub.

    Args:
        loader: The transformers class.
        name: A hub id or a directory.
        is_complete: Validates the cached result. If it returns False, the hub is queried.
        **options: Passed to `loader.from_pretrained`.

    Raises:
        GrasameError: The checkpoint is unavailable or corrupt.
    """
    name = canonicalize_model_name(name)
    if revision := get_pinned_revision(name):
        options = {"revision": revision, **options}
    try:
        with suppress(OSError, ValueError), _suppress_logging(show_progress=False):
            cached = loader.from_pretrained(name, local_files_only=True, **options)
            if is_complete(cached):
                return cached
        with _suppress_logging(show_progress=True):
            return loader.from_pretrained(name, **options)
    except (OSError, RuntimeError, SafetensorError, ValueError) as error:
        reason = format_access_hint(name, error) or summarize_error(error)
        raise GrasameError(f"Model '{name}' cannot be loaded: {reason}") from error


def compute_weights_fingerprint(model: nn.Module, exclude: str) -> str:
    """Return a hash of the CPU tensors of `model` whose names do not contain `exclude`."""
    digest = xxhash.xxh3_128()
    for name, weight in sorted(model.state_dict().items()):
        if exclude not in name:
            digest.update(weight.contiguous().numpy().data)
    return digest.hexdigest()


@contextmanager
def _suppress_logging(show_progress: bool) -> Iterator[None]:
    """Suppress transformers' warnings, which report intentionally untied or unused heads."""
    verbosity = logging.get_verbosity()
    # With disable=None, tqdm displays the progress bar only on a terminal.
    overrides = {"disable": None if show_progress else True}
    previous_hook = logging.set_tqdm_hook(
        lambda factory, args, kwargs: factory(*args, **kwargs | overrides)
    )
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_tqdm_hook(previous_hook)
        logging.set_verbosity(verbosity)

"""Writes a run directory during training. A kill at any point leaves a resumable directory."""

import json
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypedDict

import filelock
import yaml
from torch import Tensor, nn
from torch.utils.tensorboard import SummaryWriter

from grasame_dgl import __version__
from grasame_dgl.errors import GrasameError
from grasame_dgl.graph.dgl_import import dgl
from grasame_dgl.runtime.hardware import Hardware
from grasame_dgl.storage.manifest import Manifest, Progress
from grasame_dgl.storage.run_directory import (
    CHECKPOINT_FILE,
    CONFIG_FILE,
    DATA_SOURCE_FILE,
    DEV_OUTPUTS_FILE,
    MANIFEST_FILE,
    METRICS_FILE,
    MODEL_CARD_FILE,
    WEIGHTS_FILE,
)
from grasame_dgl.storage.weights import get_trainable_tensors, load_tensors, save_tensors
from grasame_dgl.training.context import RunContext, find_resumable_run
from grasame_dgl.training.settings import TrainerSettings
from grasame_dgl.utils.files import (
    build_write_error,
    write_atomically,
    write_json,
    write_json_lines,
)

_RECORDED_LIBRARIES = ("torch", "transformers", "peft")


class Provenance(TypedDict):
    """The manifest fields that every kind of run computes in the same way."""

    trainable_parameters: int
    hardware: str
    versions: dict[str, str]


def collect_provenance(model: nn.Module, hardware: Hardware) -> Provenance:
    """Return the trainable parameter count, a hardware description and the library versions."""
    return Provenance(
        trainable_parameters=sum(map(Tensor.numel, get_trainable_tensors(model).values())),
        hardware=str(hardware),
        versions={"grasame-dgl": __version__, "dgl": dgl.__version__}
        | {library: version(library) for library in _RECORDED_LIBRARIES},
    )


class RunWriter(ExitStack):
    """A context manager that holds the lock of a run directory and writes its files.

    Every rank calls `start_run` and `finish_run`. Only the main process calls the other methods.
    A failed write raises `GrasameError`.
    """

    def __init__(
        self, context: RunContext[Any], settings: TrainerSettings, manifest: Manifest
    ) -> None:
        super().__init__()
        self.context, self.settings = context, settings
        self._directory, self._manifest = context.run_directory, manifest

    def start_run(self, data_source: str, write_inputs: Callable[[Path], None] | None) -> None:
        """Lock the run directory, and write the files that describe the run.

        Args:
            data_source: The path or name that `--resume` reopens.
            write_inputs: Writes task-specific files into the run directory.

        Raises:
            GrasameError: Another process is using the directory, or has used it meanwhile.
        """
        context, directory = self.context, self._directory

        def write_initial_files() -> None:
            self._acquire_lock()
            # Check again under the lock: another process may have run while the model loaded.
            run = find_resumable_run(context.run_type, directory, context.resumed_run is not None)
            if run and run.manifest.finished:
                raise GrasameError(f"Another process has just finished run '{directory}'.")
            write_atomically(directory / DATA_SOURCE_FILE, data_source)
            config = yaml.safe_dump(self.settings.model_dump(), sort_keys=False)
            write_atomically(directory / CONFIG_FILE, config)
            if write_inputs:
                write_inputs(directory)
            if not (directory / CHECKPOINT_FILE).exists():
                self._write_manifest(Progress())

        context.distributed.run_on_main_process(write_initial_files)

    def restore_checkpoint(self) -> tuple[Progress, dict[str, Tensor]]:
        """Read the last checkpoint, discard the metrics logged after it, and open TensorBoard.

        Returns:
            The progress and the optimizer state; both are empty if there is no checkpoint.
        """
        progress, metrics_byte_count = Progress(), 0
        state: dict[str, Tensor] = {}
        if (self._directory / CHECKPOINT_FILE).exists():
            state, metadata = load_tensors(self._directory / CHECKPOINT_FILE)
            progress = Progress.model_validate_json(metadata["progress"])
            metrics_byte_count = int(metadata["logged"])
        with (self._directory / METRICS_FILE).open("ab") as metrics_file:
            metrics_file.truncate(min(metrics_byte_count, metrics_file.tell()))
        self._event_writer = SummaryWriter(
            self._directory / "tensorboard", purge_step=progress.step + 1
        )
        self.callback(self._close_event_writer)
        return progress, state

    def log_metrics(self, step: int, metrics: Mapping[str, float]) -> None:
        """Append `metrics` to `metrics.jsonl` and to the TensorBoard events."""
        try:
            with (self._directory / METRICS_FILE).open("a") as metrics_file:
                print(json.dumps({"step": step, **metrics}), file=metrics_file)
            for name, value in metrics.items():
                self._event_writer.add_scalar(name, value, step)
        except OSError as error:
            raise build_write_error(self._directory / METRICS_FILE, error) from error

    def save_checkpoint(self, progress: Progress, state: Mapping[str, Tensor]) -> None:
        """Save the optimizer `state`, the progress and the current size of `metrics.jsonl`."""
        save_tensors(
            self._directory / CHECKPOINT_FILE,
            state,
            progress=progress.model_dump_json(),
            logged=str((self._directory / METRICS_FILE).stat().st_size),
        )

    def save_best_model(
        self, model: nn.Module, dev_outputs: Sequence[Mapping[str, object]], progress: Progress
    ) -> None:
        """Save the trainable weights of `model` and its dev outputs as the run's result."""
        save_tensors(self._directory / WEIGHTS_FILE, get_trainable_tensors(model))
        write_json_lines(self._directory / DEV_OUTPUTS_FILE, dev_outputs)
        self._write_manifest(progress)

    def finish_run(self, progress: Progress, model_card: str) -> None:
        """Write the model card, mark the run as finished, and delete its checkpoint."""

        def write_final_files() -> None:
            write_atomically(self._directory / MODEL_CARD_FILE, model_card)
            self._write_manifest(progress, finished=True)
            shutil.rmtree((self._directory / CHECKPOINT_FILE).parent)

        self.context.distributed.run_on_main_process(write_final_files)

    def _acquire_lock(self) -> None:
        try:
            self._directory.mkdir(parents=True, exist_ok=True)
            self.enter_context(filelock.FileLock(self._directory / ".lock", blocking=False))
        except filelock.Timeout as error:
            raise GrasameError(
                f"Another process is training run '{self._directory}'. "
                "Wait for it to finish, or choose another --out."
            ) from error
        except OSError as error:
            raise build_write_error(self._directory, error) from error

    def _write_manifest(self, progress: Progress, finished: bool = False) -> None:
        manifest = self._manifest.model_copy(update={"progress": progress, "finished": finished})
        write_json(self._directory / MANIFEST_FILE, manifest.model_dump())

    def _close_event_writer(self) -> None:
        with suppress(OSError):  # An earlier write has already reported a full disk.
            self._event_writer.close()

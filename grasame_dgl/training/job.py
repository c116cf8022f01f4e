"""The start-up sequence of every training command.

Settings and data are validated before torch is imported, so that user errors are reported at once.
"""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from grasame_dgl.data.sources import DEMO_NAME
from grasame_dgl.errors import GrasameError
from grasame_dgl.observer import Observer, logger
from grasame_dgl.runtime.settings import HardwareSettings
from grasame_dgl.storage.manifest import Manifest, Progress
from grasame_dgl.storage.run_directory import DATA_SOURCE_FILE, AnyRun
from grasame_dgl.training.context import RunContext, open_run_context
from grasame_dgl.training.settings import TrainerSettings

if TYPE_CHECKING:
    from grasame_dgl.runtime.hardware import Hardware
    from grasame_dgl.training.task import TrainingTask


@dataclass(frozen=True)
class TrainingInputs[SettingsT: TrainerSettings, DataT]:
    """The validated settings and data of a job.

    Attributes:
        settings: The settings, including any that were resolved from the data.
        data: The task-specific data.
        dataset_name: The name to show in messages and store in the manifest.
        data_source: The path or name that `--resume` reopens; empty for in-memory data.
        data_fingerprint: A hash of the data, which must not change when resuming.
    """

    settings: SettingsT
    data: DataT
    dataset_name: str
    data_source: str
    data_fingerprint: str


@dataclass(frozen=True)
class PreparedTask:
    """A task that is ready to train, with the contents of its run directory.

    The callbacks run while the run directory is locked.

    Attributes:
        task: The model, data and loss.
        settings: The settings to store, with `auto` epochs and precision resolved.
        manifest: The manifest to store.
        export_outputs: Called on every rank after training. Writes any task-specific results, and
            returns the model card.
        write_inputs: Called with the run directory on the main process, before training.
        initialize_model: Called on every rank before a checkpoint is restored.
        start_message: Logged when training starts.
        epochs_per_validation: The number of epochs between validations.
    """

    task: "TrainingTask[Any, Any]"
    settings: TrainerSettings
    manifest: Manifest
    export_outputs: Callable[[Progress], str]
    write_inputs: Callable[[Path], None] | None = None
    initialize_model: Callable[[], None] | None = None
    start_message: str | None = None
    epochs_per_validation: int = 1


class TrainingJob[RunT: AnyRun, SettingsT: TrainerSettings, DataT, SourceT](Protocol):
    """The task-specific stages of `run_training_job`."""

    @property
    def run_type(self) -> type[RunT]:
        """The class that opens the job's runs."""

    @property
    def out_of_memory_remedy(self) -> str:
        """The advice to append to an out-of-memory error."""

    def resolve_settings(self, context: RunContext[RunT]) -> SettingsT:
        """Validate the requested settings, before any data is read."""

    def load_inputs(
        self, source: SourceT | str, settings: SettingsT, context: RunContext[RunT]
    ) -> TrainingInputs[SettingsT, DataT]:
        """Read and validate the data, without importing torch."""

    def build_task(
        self,
        inputs: TrainingInputs[SettingsT, DataT],
        hardware: "Hardware",
        context: RunContext[RunT],
    ) -> PreparedTask:
        """Build the model and its task. torch's random state has been seeded."""


def run_training_job[RunT: AnyRun, SettingsT: TrainerSettings, DataT, SourceT](
    job: TrainingJob[RunT, SettingsT, DataT, SourceT],
    source: SourceT | None,
    output_directory: str | Path | None,
    resume: bool,
    observer: Observer,
) -> Path:
    """Train a new run or resume one.

    Args:
        job: The task-specific stages.
        source: The data. None selects the demo data, or when resuming, the run's stored source.
        output_directory: The run directory, or None for the first unused `runs/run-N`.
        resume: Whether to continue a run found in the directory.
        observer: Receives progress updates.

    Returns:
        The run directory.

    Raises:
        GrasameError: The settings, data or directory are invalid, or training failed.
        TrainingInterruptedError: SIGINT or SIGTERM was received; a checkpoint has been saved.
    """
    with open_run_context(job.run_type, output_directory, resume, observer) as context:
        settings = job.resolve_settings(context)
        # Explicitly passed data is checked even against a finished run.
        if source is not None or not context.is_finished:
            _check_gpu_usable(settings)
            inputs = job.load_inputs(
                _get_default_source(context, resume) if source is None else source,
                settings,
                context,
            )
            _check_data_unchanged(inputs, context)
            if not context.is_finished:
                _build_and_train(job, inputs, context)
        if context.is_finished:
            logger.info("%s has already finished.", context.run_directory)
        return context.run_directory


def train_task(prepared: PreparedTask, context: RunContext[Any], data_source: str = "") -> None:
    """Lock the run directory, train to completion and finalize the run, unless it has finished.

    Args:
        prepared: The task and the contents of its run directory.
        context: The run directory and process group.
        data_source: The path or name that `--resume` reopens.
    """
    if context.is_finished:
        return
    from grasame_dgl.training.run_writer import RunWriter
    from grasame_dgl.training.trainer import Trainer

    with RunWriter(context, prepared.settings, prepared.manifest) as writer:
        writer.start_run(data_source, prepared.write_inputs)
        if prepared.start_message:
            logger.info("%s", prepared.start_message)
        if prepared.initialize_model:
            prepared.initialize_model()
        progress = Trainer(prepared.task, writer, prepared.epochs_per_validation).run_epochs()
        writer.finish_run(progress, prepared.export_outputs(progress))


def format_start_message(manifest: Manifest, data_description: str, run_directory: Path) -> str:
    """Return the usual `PreparedTask.start_message`."""
    return (
        f"Training {manifest.trainable_parameters:,} parameters on {data_description} "
        f"({manifest.hardware}), into {run_directory}."
    )


def _build_and_train[RunT: AnyRun, SettingsT: TrainerSettings, DataT](
    job: TrainingJob[RunT, SettingsT, DataT, Any],
    inputs: TrainingInputs[SettingsT, DataT],
    context: RunContext[RunT],
) -> None:
    import torch

    from grasame_dgl.runtime.hardware import Hardware, configure_allocator, translate_memory_errors

    configure_allocator()
    hardware = Hardware.from_settings(inputs.settings)
    with translate_memory_errors(job.out_of_memory_remedy):
        torch.manual_seed(inputs.settings.seed)
        train_task(job.build_task(inputs, hardware, context), context, inputs.data_source)


def _check_gpu_usable(settings: HardwareSettings) -> None:
    """Fail before the data is read. Without an NVIDIA driver, `auto` skips the torch import."""
    if settings.device == "cuda" or (settings.device == "auto" and shutil.which("nvidia-smi")):
        from grasame_dgl.runtime.hardware import Hardware

        Hardware.from_settings(settings)


def _get_default_source(context: RunContext[Any], resume: bool) -> str:
    def read_stored_source() -> str:
        path = context.run_directory / DATA_SOURCE_FILE
        if context.resumed_run is None or not (source := path.read_text()):
            raise GrasameError(
                f"'{context.run_directory}' has no stored data source to resume with. "
                "Pass the data explicitly."
            )
        return source

    return context.distributed.run_on_main_process(read_stored_source) if resume else DEMO_NAME


def _check_data_unchanged(inputs: TrainingInputs[Any, Any], context: RunContext[Any]) -> None:
    run = context.resumed_run
    if run and run.manifest.data_fingerprint != inputs.data_fingerprint:
        raise GrasameError(
            f"The dataset '{inputs.dataset_name}' differs from the data that run "
            f"'{context.run_directory}' was started on ({run.manifest.datasets[-1]}). "
            "Restore the data, or choose another --out."
        )

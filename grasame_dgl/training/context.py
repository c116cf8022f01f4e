"""The output directory of a training job, and the run in it that is resumed. Needs no torch."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from grasame_dgl.errors import GrasameError
from grasame_dgl.observer import NULL_OBSERVER, Observer
from grasame_dgl.runtime.distributed import DistributedContext, join_process_group
from grasame_dgl.storage.run_directory import DATA_SOURCE_FILE, MANIFEST_FILE, AnyRun


@dataclass(frozen=True)
class RunContext[RunT: AnyRun]:
    """Where and with which processes a job trains.

    Attributes:
        run_type: The class that opens this kind of run.
        run_directory: The output directory.
        resumed_run: The run found in `run_directory`, or None for a new run.
        distributed: This process's rank in the process group.
        observer: Receives progress updates; silent on all ranks but the first.
    """

    run_type: type[RunT]
    run_directory: Path
    resumed_run: RunT | None
    distributed: DistributedContext
    observer: Observer

    @property
    def is_finished(self) -> bool:
        """Whether the resumed run had already finished when the context was created."""
        return self.resumed_run is not None and self.resumed_run.manifest.finished

    def create_stage_context[StageT: AnyRun](
        self, run_type: type[StageT], name: str
    ) -> "RunContext[StageT]":
        """Create the context of a nested run in the subdirectory `name`, resuming it if present."""
        directory = self.run_directory / name
        resumed_run = self.distributed.run_on_main_process(
            lambda: find_resumable_run(run_type, directory, resume=True)
        )
        return RunContext(run_type, directory, resumed_run, self.distributed, self.observer)


@contextmanager
def open_run_context[RunT: AnyRun](
    run_type: type[RunT], output_directory: str | Path | None, resume: bool, observer: Observer
) -> Iterator[RunContext[RunT]]:
    """Join the process group and inspect the output directory, without writing to it.

    Args:
        run_type: The class that opens this kind of run.
        output_directory: The run directory, or None for the first unused `runs/run-N`.
        resume: Whether to continue a run found in the directory.
        observer: Receives progress updates on the main process.

    Raises:
        GrasameError: `resume` is set without a directory, or the directory cannot be used.
    """
    if resume and output_directory is None:
        raise GrasameError("--resume requires the directory of the run: add --out RUN.")
    with join_process_group() as distributed:
        directory = distributed.run_on_main_process(lambda: _select_directory(output_directory))
        resumed_run = distributed.run_on_main_process(
            lambda: find_resumable_run(run_type, directory, resume)
        )
        observer = observer if distributed.is_main_process else NULL_OBSERVER
        yield RunContext(run_type, directory, resumed_run, distributed, observer)


def find_resumable_run[RunT: AnyRun](
    run_type: type[RunT], directory: Path, resume: bool
) -> RunT | None:
    """Return the run in `directory`, or None if a new run can safely be written there.

    Raises:
        GrasameError: The path is a file, contains other files, or contains a run while `resume`
            is False.
    """
    if directory.exists() and not directory.is_dir():
        raise GrasameError(f"'{directory}' is a file. Pass a directory to --out.")
    if (directory / MANIFEST_FILE).exists():
        if not resume:
            raise GrasameError(
                f"'{directory}' already contains a run. Add --resume, or choose another --out."
            )
        return run_type.open(directory)
    # The data source file is written first, so an aborted start leaves it, or only its directory.
    source_path = directory / DATA_SOURCE_FILE
    entries, resume_entries = (
        _list_visible_entries(directory),
        _list_visible_entries(source_path.parent),
    )
    is_aborted_start = resume_entries == {source_path.name} or (
        entries == {source_path.parent.name} and not resume_entries
    )
    if entries and not is_aborted_start:
        raise GrasameError(f"'{directory}' is not empty and contains no run. Choose another --out.")
    return None


def _list_visible_entries(directory: Path) -> set[str]:
    return {path.name for path in directory.glob("*") if not path.name.startswith(".")}


def _select_directory(output_directory: str | Path | None) -> Path:
    if output_directory:
        return Path(output_directory).expanduser()
    return next(path for number in count(1) if not (path := Path("runs", f"run-{number}")).exists())

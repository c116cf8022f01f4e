"""`train`: the graph-to-text training job. Only `build_task` imports torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from grasame_dgl.data.selection import Selection
from grasame_dgl.data.sources import DataSource, open_corpus
from grasame_dgl.graph_to_text.inputs import GraphToTextInputs, select_inputs
from grasame_dgl.graph_to_text.run import GraphToTextRun, is_general_run
from grasame_dgl.graph_to_text.settings import ARCHITECTURE_KEYS, PRESETS, GraphToTextSettings
from grasame_dgl.observer import NULL_OBSERVER, Observer
from grasame_dgl.training.context import RunContext
from grasame_dgl.training.job import PreparedTask, run_training_job
from grasame_dgl.training.settings import inherit_settings, merge_settings, resolve_resume_settings

if TYPE_CHECKING:
    from grasame_dgl.runtime.hardware import Hardware

_FINE_TUNING_RATES = {"lora_lr": 5e-4, "gnn_lr": 1e-4}
"""The defaults for a general `init` run, which forgets at the rates for a new model."""


def train(
    data: DataSource | None = None,
    out: str | Path | None = None,
    config: str | Path | None = None,
    settings: Mapping[str, object] | None = None,
    resume: bool = False,
    selection: Selection | None = None,
    observer: Observer = NULL_OBSERVER,
) -> Path:
    """Train a graph-to-text model.

    Args:
        data: Any source that `open_corpus` accepts. The default is the demo corpus, or when
            resuming, the data that the run was started on.
        out: The run directory. The default is the first unused `runs/run-N`.
        config: A preset name or a YAML file.
        settings: Individual settings, which override `config`.
        resume: Whether to continue the run in `out`.
        selection: How to read and filter `data`.
        observer: Receives progress updates.

    Returns:
        The run directory.

    Raises:
        GrasameError: The settings, the data or `out` are invalid, or training failed or was
            interrupted by a signal.
    """
    job = _GraphToTextJob(config, settings or {}, selection)
    return run_training_job(job, data, out, resume, observer)


def resolve_settings(
    config: str | Path | None,
    overrides: Mapping[str, object],
    resumed_run: GraphToTextRun | None = None,
) -> GraphToTextSettings:
    """Combine the defaults, `config`, `overrides` and the values inherited from other runs.

    Args:
        config: A preset name or a YAML file.
        overrides: Individual settings.
        resumed_run: The run to resume, or None for a new run.

    Raises:
        GrasameError: A setting is invalid, or conflicts with the `init` run or `resumed_run`.
    """
    settings = merge_settings(GraphToTextSettings, config, overrides, resumed_run, PRESETS)
    if settings.init:
        source_run = resumed_run or GraphToTextRun.open(settings.init)
        settings = inherit_settings(settings, source_run, ARCHITECTURE_KEYS)
        if is_general_run(source_run):
            rates = {
                key: getattr(resumed_run.settings, key) if resumed_run else rate
                for key, rate in _FINE_TUNING_RATES.items()
                if key not in settings.model_fields_set
            }
            settings = settings.model_copy(update=rates)
    return resolve_resume_settings(settings, resumed_run)


@dataclass(frozen=True)
class _GraphToTextJob:
    config: str | Path | None
    overrides: Mapping[str, object]
    selection: Selection | None

    run_type = GraphToTextRun
    out_of_memory_remedy = (
        "The last checkpoint is kept. Continue with --resume and "
        "--set checkpoint_activations=true, or a lower --set tokens_per_pass."
    )

    def resolve_settings(self, context: RunContext[GraphToTextRun]) -> GraphToTextSettings:
        return resolve_settings(self.config, self.overrides, context.resumed_run)

    def load_inputs(
        self, source: DataSource, settings: GraphToTextSettings, context: RunContext[GraphToTextRun]
    ) -> GraphToTextInputs:
        return select_inputs(settings, open_corpus(source, self.selection, context.observer))

    def build_task(
        self, inputs: GraphToTextInputs, hardware: "Hardware", context: RunContext[GraphToTextRun]
    ) -> PreparedTask:
        from grasame_dgl.graph_to_text.preparation import prepare_task

        return prepare_task(inputs, hardware, context)

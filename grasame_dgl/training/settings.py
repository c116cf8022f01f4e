"""The settings common to all training jobs, and how they are resolved. Needs no torch."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from grasame_dgl.errors import GrasameError
from grasame_dgl.runtime.settings import HardwareSettings
from grasame_dgl.storage.migrations import get_added_settings
from grasame_dgl.storage.run_directory import AnyRun
from grasame_dgl.utils.config import read_config, validate_settings
from grasame_dgl.utils.hub import BUILT_IN_DIRECTORIES, canonicalize_model_name


class TrainerSettings(HardwareSettings):
    """The settings that `Trainer` and `GroupedOptimizer` read."""

    mutable_on_resume: ClassVar[set[str]] = {"checkpoint_minutes", "device"}
    """Settings that affect how a step is computed, but not its mathematical result."""

    epochs: Annotated[int, Field(ge=1)] | Literal["auto"] = "auto"
    """Passes over the training data. `auto` is 2, or up to 12 if needed to reach 120 steps."""
    patience: int | None = Field(None, ge=1)
    """Stop early after this many epochs without a better dev score."""
    batch_size: int = Field(27, ge=1)
    """The average number of graph-text pairs per step, summed over all processes."""
    schedule: Literal["linear", "constant"] = "linear"
    """The learning rate after warmup: linear decay to zero, or constant."""
    warmup: float = Field(0.05, ge=0, le=1)
    """The fraction of steps used for linear learning rate warmup."""
    adam_beta2: float = Field(0.98, ge=0, lt=1)
    """AdamW's second beta; the first is 0.9."""
    weight_decay: float = Field(0.0, ge=0)
    """The decoupled weight decay of AdamW and Muon."""
    clip: float = Field(1.0, gt=0)
    """The maximum gradient norm."""
    seed: int = Field(123, ge=0, lt=2**32)
    """The seed for weight initialization, data order, dropout and a held-out dev split."""
    checkpoint_minutes: float = Field(5.0, ge=0)
    """Minutes between checkpoints for `--resume`. One is also saved after each epoch."""


def merge_settings[SettingsT: TrainerSettings](
    schema: type[SettingsT],
    config: str | Path | None,
    overrides: Mapping[str, object],
    resumed_run: AnyRun | None,
    presets: Mapping[str, Path] = {},
) -> SettingsT:
    """Combine the defaults, a config file and overrides, in increasing order of precedence.

    Args:
        schema: The settings class, which supplies the defaults.
        config: A YAML file or a key of `presets`. If None, the resumed run's settings are used.
        overrides: Individual settings.
        resumed_run: The run to resume, or None for a new run.
        presets: Preset files by name.

    Raises:
        GrasameError: The config cannot be read, or a setting is unknown or invalid.
    """
    if config:
        values = read_config(config, presets)
    else:
        values = resumed_run.settings.model_dump() if resumed_run else {}
    values.update(overrides)
    if isinstance(values.get("model"), str) and values["model"]:
        values["model"] = canonicalize_model_name(values["model"])
    if isinstance(init := values.get("init"), str) and init and init not in BUILT_IN_DIRECTORIES:
        values["init"] = canonicalize_model_name(init)
    return validate_settings(schema, values)


def inherit_settings[SettingsT: TrainerSettings](
    settings: SettingsT, source_run: AnyRun, keys: Collection[str]
) -> SettingsT:
    """Return `settings` with the values of `keys` copied from `source_run`.

    Raises:
        GrasameError: One of `keys` was explicitly set to a different value.
    """
    explicit_keys = [key for key in keys if key in settings.model_fields_set]
    _check_settings_unchanged(settings, source_run, explicit_keys)
    return _copy_settings(settings, source_run, keys)


def resolve_resume_settings[SettingsT: TrainerSettings](
    settings: SettingsT, resumed_run: AnyRun | None
) -> SettingsT:
    """Resolve `auto` values in `settings` from `resumed_run`.

    A setting that a migration added also takes the run's value unless it is set explicitly,
    because the config file that started the run may predate it.

    Args:
        settings: The requested settings.
        resumed_run: The run to resume, or None for a new run.

    Raises:
        GrasameError: A setting outside `mutable_on_resume` differs from its stored value.
    """
    if resumed_run is None:
        return settings
    immutable_keys = [key for key, _ in settings if key not in settings.mutable_on_resume]
    added_settings = get_added_settings(resumed_run.kind, format_version=1, settings={})
    unset_keys = added_settings.keys() - settings.model_fields_set
    inherited_keys = [
        key for key in immutable_keys if key in unset_keys or getattr(settings, key) == "auto"
    ]
    settings = _copy_settings(settings, resumed_run, inherited_keys)
    init_paths = (getattr(each, "init", None) for each in (settings, resumed_run.settings))
    if init_path := _reconcile_paths(*init_paths):
        settings = settings.model_copy(update={"init": init_path})
        immutable_keys.remove("init")
    _check_settings_unchanged(settings, resumed_run, immutable_keys)
    return settings


def _reconcile_paths(requested: str | None, stored: str | None) -> str | None:
    """Return the absolute one of two paths, if the other can be its relative form.

    A config file, or a run of version 0.3, may have a path relative to an unknown directory.
    """
    if not requested or not stored:
        return None
    relative, absolute = sorted(map(Path, (requested, stored)), key=Path.is_absolute)
    if (
        relative.is_absolute()
        or not absolute.is_absolute()
        or str(relative) in BUILT_IN_DIRECTORIES
    ):
        return None
    parts = tuple(part for part in relative.parts if part not in ("..", "~"))
    is_same = relative.resolve() == absolute or absolute.parts[-len(parts) :] == parts
    return str(absolute) if is_same else None


def _copy_settings[SettingsT: TrainerSettings](
    settings: SettingsT, source_run: AnyRun, keys: Collection[str]
) -> SettingsT:
    return settings.model_copy(update={key: getattr(source_run.settings, key) for key in keys})


def _check_settings_unchanged(settings: TrainerSettings, run: AnyRun, keys: list[str]) -> None:
    differences = [
        f"{key}={getattr(run.settings, key)} (not {getattr(settings, key)})"
        for key in keys
        if getattr(settings, key) != getattr(run.settings, key)
    ]
    if differences:
        raise GrasameError(
            f"Run '{run.name}' was trained with {', '.join(differences)}. "
            "Use the stored values, or start a new run."
        )

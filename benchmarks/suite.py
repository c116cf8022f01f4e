"""The schemas of suite files and of `scales.yaml`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, Self

from pydantic import Field

from grasame_dgl.errors import GrasameError
from grasame_dgl.graph_to_text.job import resolve_settings
from grasame_dgl.graph_to_text.settings import PRESETS, GraphToTextSettings
from grasame_dgl.utils.config import StrictSettings, read_config, validate_settings

SUITE_PATHS = {
    path.stem: path for path in sorted(Path(__file__).with_name("suites").glob("*.yaml"))
}

type SuiteKind = Literal["table", "by_size", "sweep"]


class SuiteRow(StrictSettings):
    """One system in a suite's table."""

    name: str
    form: str | None = None
    """The preset to train from. A row without one only quotes published scores."""
    settings: dict[str, object] = Field(default_factory=dict)
    published: dict[str, float] = Field(default_factory=dict)
    """Published scores, by column."""


class Suite(StrictSettings):
    """A set of systems that are trained and scored on the same data."""

    name: str
    title: str
    data: str
    split: str = "test"
    protocol: str = "jointgt"
    kind: SuiteKind = "table"
    by_seen: bool = False
    """Add BLEU columns for seen and unseen categories."""
    compared: bool = False
    """Test each row against the first one, for each seed."""
    disjoint: bool = False
    """Reject data in which a scored triple also occurs in the train split."""
    published_note: str = ""
    rows: list[SuiteRow] = Field(min_length=1)

    @classmethod
    def load(cls, name: str | Path) -> Self:
        """Load a built-in suite by name, or a YAML file by path.

        Raises:
            GrasameError: `name` is unknown, or the file is invalid.
        """
        path = SUITE_PATHS.get(str(name), Path(name))
        if not path.is_file():
            raise GrasameError(
                f"'{name}' is neither a YAML file nor a suite. "
                "`grasame-dgl benchmark` lists the suites."
            )
        suite = validate_settings(cls, {"name": path.stem, **read_config(path)})
        if len({row.name for row in suite.rows}) < len(suite.rows):
            raise GrasameError(f"Suite '{path}' has two rows with the same name. Rename one.")
        return suite


class Scale(StrictSettings):
    """The model size and amount of data with which a suite's rows are trained."""

    name: str
    all: dict[str, object]
    """Settings for every row."""
    presets: dict[str, str] = Field(default_factory=dict)
    """The preset that replaces each `form` at this scale."""
    forms: dict[str, dict[str, object]] = Field(default_factory=dict)
    """Additional settings for each `form`."""
    max_test_graphs: int | None = None

    @classmethod
    def load(cls, name: str) -> Self:
        """Load an entry of `scales.yaml`.

        Raises:
            GrasameError: `name` is unknown.
        """
        scales = read_config(Path(__file__).with_name("scales.yaml"))
        if name not in scales:
            raise GrasameError(f"Unknown scale '{name}'. Choose from {', '.join(scales)}.")
        return validate_settings(cls, {"name": name, **scales[name]})

    def resolve_settings(
        self, row: SuiteRow, overrides: Mapping[str, object]
    ) -> GraphToTextSettings:
        """Merge the row's preset, this scale, the row's settings and `overrides`, in that order.

        Raises:
            GrasameError: A setting is invalid, or `init` is set.
        """
        form = row.form or "default"
        values = {**self.all, **self.forms.get(form, {}), **row.settings, **overrides}
        if {**read_config(form, PRESETS), **values}.get("init"):
            raise GrasameError(
                "A suite cannot use `init`: that run may have been trained on the test graphs."
            )
        return resolve_settings(self.presets.get(form, form), values)

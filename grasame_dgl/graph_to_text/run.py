"""The run directory of a graph-to-text model. Opening one needs no torch."""

import re
from collections.abc import Mapping

from grasame_dgl.data.open_domain.synthesis import CORPUS_NAME
from grasame_dgl.errors import GrasameError
from grasame_dgl.graph_to_text.settings import GraphToTextSettings
from grasame_dgl.model.settings import DecodingSettings, GenerationSettings
from grasame_dgl.storage.manifest import Manifest
from grasame_dgl.storage.run_directory import WEIGHTS_FILE, RunDirectory
from grasame_dgl.utils.config import validate_settings

TRAINED_GRAPHS_FILE = "trained_graphs.txt"
TARGET_TOKENS_FILE = "target_tokens.txt"


class GraphToTextManifest(Manifest):
    """The `run.json` of a graph-to-text run. Categories and maxima include its `init` run's."""

    base_model: str
    base_fingerprint: str
    categories: list[str]
    graphs: int
    """The number of training graphs."""
    left_out: dict[str, int]
    """The number of skipped graphs or references, by reason."""
    max_triples: int
    max_source_tokens: int


class GraphToTextRun(RunDirectory[GraphToTextManifest, GraphToTextSettings]):
    """A run created by `train`."""

    kind, command = "graph-to-text", "train"
    manifest_type, settings_type = GraphToTextManifest, GraphToTextSettings

    def resolve_generation_settings(self, overrides: Mapping[str, object]) -> GenerationSettings:
        """Return the run's decoding settings with `overrides` applied.

        Raises:
            GrasameError: A setting is unknown or invalid, or the run has no weights yet.
        """
        stored = self.settings.model_dump(include=set(DecodingSettings.model_fields))
        settings = validate_settings(GenerationSettings, {**stored, **overrides})
        self.get_file(WEIGHTS_FILE)
        if settings.fast and not self.has_file(TARGET_TOKENS_FILE):
            raise GrasameError(
                f"fast=true requires {TARGET_TOKENS_FILE}, which run '{self.name}' does not have. "
                "Set fast=false, or push the run with --include-data."
            )
        return settings

    def read_trained_graphs(self) -> set[str] | None:
        """Return the fingerprints of the training graphs, or None if they were not shared."""
        return (
            self.read_word_set(TRAINED_GRAPHS_FILE) if self.has_file(TRAINED_GRAPHS_FILE) else None
        )

    def read_target_tokens(self) -> set[int]:
        """Return the ids of the tokens that occur in the training references."""
        return set(map(int, self.read_word_set(TARGET_TOKENS_FILE)))


def is_general_run(run: GraphToTextRun) -> bool:
    """Return whether `run`, or a run that it started from, was trained on `open-domain`."""
    return any(CORPUS_NAME in re.split(r"^mixture of |, ", name) for name in run.manifest.datasets)

"""The kinds of run directory that BERT-MK writes, and their files."""

import json
from typing import Any, TypedDict

from grasame_dgl.bert_mk.settings import EmbeddingSettings, PretrainingSettings, TaskSettings
from grasame_dgl.errors import GrasameError
from grasame_dgl.storage.manifest import Manifest
from grasame_dgl.storage.run_directory import RunDirectory

EMBEDDINGS_FILE = "embeddings.safetensors"
ENTITIES_FILE = "entities.jsonl"
GRAPH_FILE = "graph.safetensors"
TRANSE_DIRECTORY = "transe"
SCORES_FILE = "scores.json"
TRAINED_TEXTS_FILE = "trained_texts.txt"
LEXICON_FILE = "mentions.jsonl"
LINEAR_MODEL_FILE = "word_model.safetensors"
PAIR_COUNTS_FILE = "pairs.jsonl"

type MetricValues = dict[str, float | None]
"""`mrr`, `hits@1`, `hits@3` and `hits@10`, from 0 to 1; None if there are no triples."""


class EmbeddingReport(TypedDict):
    """The contents of `scores.json`."""

    transe: MetricValues
    contextual: MetricValues
    entities: int
    relations: int
    triples: dict[str, int]
    unseen_test_triples: int
    data: str
    hardware: str
    settings: dict[str, object]


class EmbeddingRun(RunDirectory[Manifest, EmbeddingSettings]):
    """The output of `embed`."""

    kind, command = "embedding", "bert-mk embed"
    manifest_type, settings_type = Manifest, EmbeddingSettings

    def read_scores(self) -> EmbeddingReport:
        """Return the link prediction scores on the test split."""
        return json.loads(self.get_file(SCORES_FILE).read_bytes())


class TransERun(EmbeddingRun):
    """The first stage of `embed`, in a subdirectory of its run."""

    kind = "transe"


class FusionManifest(Manifest):
    """The manifest of `pretrain` and `train`."""

    base_model: str
    base_fingerprint: str
    knowledge_fingerprint: str | None
    texts: int
    """The number of training documents."""
    labels: list[str]
    argument_types: list[tuple[str, str]]
    """The (head type, tail type) pairs that document relations can have."""
    line_counts: dict[str, int]
    """The number of lines of `mentions.jsonl` and `pairs.jsonl`; empty before format version 4."""


class PretrainedRun(RunDirectory[FusionManifest, PretrainingSettings]):
    """The output of `pretrain`."""

    kind, command = "pretraining", "bert-mk pretrain"
    manifest_type, settings_type = FusionManifest, PretrainingSettings


class TaskRun(RunDirectory[FusionManifest, TaskSettings]):
    """The output of `train`."""

    kind, command = "task", "bert-mk train"
    manifest_type, settings_type = FusionManifest, TaskSettings

    def read_required_records(self, name: str) -> list[dict[str, Any]]:
        """Read a JSON Lines file on which predictions depend.

        Raises:
            GrasameError: The file is missing, corrupt or incomplete.
        """
        path = self.get_file(name)
        try:
            records = list(map(json.loads, path.read_bytes().splitlines()))
        except ValueError as error:
            raise GrasameError(f"File '{path}' is incomplete or corrupt. Restore it.") from error
        expected_count = self.manifest.line_counts.get(name)
        if not records or expected_count not in (None, len(records)):
            raise GrasameError(
                f"File '{path}' has {len(records):,} lines; expected "
                f"{expected_count or 'one or more'}. Restore it."
            )
        return records

"""`push_to_hub`: uploads what a run needs for loading, without user text or local paths."""

import json
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

import yaml

from grasame_dgl.bert_mk import runs as bert_mk_runs
from grasame_dgl.data.open_domain.synthesis import CORPUS_NAME
from grasame_dgl.data.sources import DEMO_NAME
from grasame_dgl.data.webnlg import RELEASES
from grasame_dgl.errors import GrasameError, summarize_error
from grasame_dgl.fact_checking.settings import CheckerRun
from grasame_dgl.graph_to_text.model_card import WEBNLG_LICENSE, is_webnlg_name
from grasame_dgl.graph_to_text.run import TARGET_TOKENS_FILE, TRAINED_GRAPHS_FILE, GraphToTextRun
from grasame_dgl.storage.run_directory import (
    CONFIG_FILE,
    MANIFEST_FILE,
    MODEL_CARD_FILE,
    WEIGHTS_FILE,
    AnyRun,
    read_run_kind,
)
from grasame_dgl.utils.config import read_config
from grasame_dgl.utils.files import write_atomically, write_json
from grasame_dgl.utils.hub import BUILT_IN_DIRECTORIES, is_hub_id

_USAGE_BY_RUN_TYPE: dict[type[AnyRun], str] = {
    GraphToTextRun: 'grasame-dgl generate --run {} --triple "Madrid | country | Spain"',
    CheckerRun: "python -c 'import grasame_dgl; grasame_dgl.Verifier(run=\"{}\")'",
    bert_mk_runs.EmbeddingRun: "grasame-dgl bert-mk train --data DATA --knowledge {}",
    bert_mk_runs.PretrainedRun: "grasame-dgl bert-mk train --data DATA --knowledge {}",
    bert_mk_runs.TaskRun: "grasame-dgl bert-mk predict TEXTS --run {}",
}
_TENSOR_FILES = (WEIGHTS_FILE, bert_mk_runs.EMBEDDINGS_FILE, bert_mk_runs.LINEAR_MODEL_FILE)
_NAME_FILES = (bert_mk_runs.ENTITIES_FILE, bert_mk_runs.LEXICON_FILE, bert_mk_runs.PAIR_COUNTS_FILE)
"""Names and ids from the user's data, without which a BERT-MK run cannot be loaded."""
_DIGEST_FILES = (TRAINED_GRAPHS_FILE, TARGET_TOKENS_FILE, bert_mk_runs.TRAINED_TEXTS_FILE)
"""Hashes and token ids, which can confirm a guess about the training data."""
_JSON_FILES = (MANIFEST_FILE, bert_mk_runs.SCORES_FILE)
_PUBLIC_DATASETS = {DEMO_NAME, CORPUS_NAME, *(release.name for release in RELEASES.values())}
_REDACTED = "unpublished"


def push_to_hub(
    run: str | Path,
    repo_id: str,
    private: bool = True,
    include_data: bool = False,
    base_model: str | None = None,
) -> str:
    """Upload a finished run of any kind to the Hugging Face Hub, in one commit.

    Outputs, reports, logs, local paths and the names of your datasets are never uploaded.

    Args:
        run: The run directory.
        repo_id: The repository, as `owner/name`. It is created if it does not exist.
        private: Whether a new repository is private. An existing one keeps its visibility.
        include_data: Also upload what was derived from the training data: entity names and ids,
            categories, hashes and token ids. A BERT-MK run that has entity names requires it.
        base_model: The hub id of the base model, if the run was trained from a local copy.

    Returns:
        The repository's URL.

    Raises:
        GrasameError: The run is unfinished or invalid, `include_data` or `base_model` is required,
            or the upload failed.
    """
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", repo_id):
        raise GrasameError(f"Expected a repository id of the form owner/name, not {repo_id!r}.")
    opened_run = _open_finished_run(run)
    with tempfile.TemporaryDirectory() as directory:
        _export_run(opened_run, Path(directory), repo_id, include_data, base_model)
        try:
            return _upload_directory(Path(directory), repo_id, private)
        except Exception as error:  # The HTTP client's errors have no common base with the hub's.
            raise GrasameError(
                f"Cannot upload to {repo_id}: {summarize_error(error)} Check the network "
                "connection, and log in with a write token: `hf auth login`."
            ) from error


def _upload_directory(directory: Path, repo_id: str, private: bool) -> str:
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi

    api = HfApi()
    url = api.create_repo(repo_id, private=private, exist_ok=True)
    additions = [CommitOperationAdd(path.name, path) for path in sorted(directory.iterdir())]
    # A file of a previously uploaded run must not be loaded with this one.
    deletions = [
        CommitOperationDelete(name)
        for name in api.list_repo_files(repo_id)
        if name in (*_TENSOR_FILES, *_NAME_FILES, *_DIGEST_FILES, *_JSON_FILES)
        and not (directory / name).exists()
    ]
    api.create_commit(repo_id, [*deletions, *additions], commit_message="Upload a run")
    return str(url)


def _open_finished_run(run: str | Path) -> AnyRun:
    kind = read_run_kind(run, GraphToTextRun.command)
    run_type = next((each for each in _USAGE_BY_RUN_TYPE if each.kind == kind), None)
    if run_type is None:
        raise GrasameError(f"Run '{run}' has kind '{kind}', which is not loadable on its own.")
    opened_run = run_type.open(run)
    if not opened_run.manifest.finished:
        raise GrasameError(f"Run '{run}' has not finished. Continue it with --resume.")
    return opened_run


def _export_run(
    run: AnyRun, directory: Path, repo_id: str, include_data: bool, base_model: str | None
) -> None:
    """Write the files to upload. They keep the run's format version."""
    if not include_data and (name_files := list(filter(run.has_file, _NAME_FILES))):
        raise GrasameError(
            f"Run '{run.name}' cannot be loaded without {', '.join(name_files)}, which contain "
            "names and ids from your data. Pass --include-data to upload them."
        )
    base_model = base_model or getattr(run.settings, "model", None)
    if base_model and not is_hub_id(base_model):
        raise GrasameError(
            f"The base model '{base_model}' is a local path, which others cannot load. "
            "Pass the hub id of a model with the same weights as --base-model."
        )
    run.get_file(WEIGHTS_FILE)
    for name in filter(run.has_file, (*_TENSOR_FILES, *_NAME_FILES, *_DIGEST_FILES * include_data)):
        shutil.copyfile(run.get_file(name), directory / name)
    for name in filter(run.has_file, _JSON_FILES):
        fields = json.loads(run.get_file(name).read_bytes())
        write_json(directory / name, _redact_fields(fields, base_model, include_data))
    settings = _redact_fields(read_config(run.get_file(CONFIG_FILE)), base_model, include_data)
    write_atomically(directory / CONFIG_FILE, yaml.safe_dump(settings, sort_keys=False))
    write_atomically(directory / MODEL_CARD_FILE, _format_model_card(run, repo_id, base_model))


def _redact_fields(
    fields: dict[str, Any], base_model: str | None, include_data: bool
) -> dict[str, Any]:
    def redact_value(key: str, value: Any) -> Any:
        match key:
            case "model" | "base_model":
                return base_model
            case "init" | "knowledge" if value and value not in BUILT_IN_DIRECTORIES:
                return _REDACTED  # A stored relative path cannot be told from a hub id.
            case "datasets":
                return list(map(_redact_dataset_name, value))
            case "data":
                return _redact_dataset_name(value)
            case "categories" if not include_data:
                return []
        return value

    return {key: redact_value(key, value) for key, value in fields.items()}


def _redact_dataset_name(name: str) -> str:
    """Keep the public datasets, which determine the license and the replay in fine-tuning."""
    if (components := name.removeprefix("mixture of ")) != name:
        return "mixture of " + ", ".join(map(_redact_dataset_name, components.split(", ")))
    return name if name in _PUBLIC_DATASETS else "WebNLG" if is_webnlg_name(name) else _REDACTED


def _format_model_card(run: AnyRun, repo_id: str, base_model: str | None) -> str:
    """The run's own card is not uploaded, because it names the user's datasets."""
    datasets = list(dict.fromkeys(map(_redact_dataset_name, run.manifest.datasets)))
    metadata = {
        "library_name": "grasame-dgl",
        "tags": [run.kind],
        **({"base_model": base_model} if base_model else {}),
        **({"license": WEBNLG_LICENSE} if any(map(is_webnlg_name, datasets)) else {}),
    }
    return f"""---
{yaml.safe_dump(metadata, sort_keys=False)}---

# {repo_id}

A run of grasame-dgl, of the kind `{run.kind}`. Training data: {"; ".join(datasets)}.

```sh
{_USAGE_BY_RUN_TYPE[type(run)].format(repo_id)}
```

`config.yaml` lists every setting. `run.json` has the dev score, the hardware and the training time.
"""

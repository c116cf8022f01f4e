"""The README.md of each kind of BERT-MK run."""

from grasame_dgl.bert_mk.runs import FusionManifest, TaskRun
from grasame_dgl.bert_mk.settings import EmbeddingSettings, FusionSettings
from grasame_dgl.storage.manifest import Manifest, Progress
from grasame_dgl.storage.run_directory import SHARING_NOTICE
from grasame_dgl.utils.hub import get_public_name

TRANSE_CARD = "# The TransE model that initialized the run in the parent directory\n"


def format_embedding_card(
    manifest: Manifest, settings: EmbeddingSettings, entity_count: int
) -> str:
    """Return the model card of an `embed` run, in Markdown."""
    return f"""# Entity vectors of {manifest.datasets[-1]}

`embeddings.safetensors` contains `transe` and `contextual`, each with {entity_count:,} rows and
{settings.width} columns. `entities.jsonl` has each row's id and names, and `scores.json` has the
filtered link prediction scores.

Trained on {manifest.hardware}, with seed {settings.seed}. `config.yaml` lists every setting.
{SHARING_NOTICE}
"""


def format_fusion_card(
    manifest: FusionManifest, settings: FusionSettings, score_name: str, progress: Progress
) -> str:
    """Return the model card of a `pretrain` or `train` run, in Markdown."""
    is_task_run = manifest.kind == TaskRun.kind
    command = "predict TEXTS --run" if is_task_run else "train --data DATA --knowledge"
    return f"""# BERT-MK on {get_public_name(manifest.base_model)}

```sh
grasame-dgl bert-mk {command} THIS_DIRECTORY_OR_HUB_ID
```

- Entity vectors: {settings.vectors}. Labels: {", ".join(manifest.labels) or "none"}.
- Data: {", ".join(f"`{name}`" for name in manifest.datasets)}, {manifest.texts:,} texts.
- `{score_name}`: {progress.best_score:.4g}, at epoch {progress.best_epoch}.
- {progress.training_seconds / 60:.1f} minutes on {manifest.hardware}, with seed {settings.seed}.

`config.yaml` lists every setting. Any names, vectors and edges in this directory come from the
knowledge graph, and are subject to its license.
{SHARING_NOTICE}
"""

"""The model card of a graph-to-text run, in the format of the Hugging Face Hub."""

from pathlib import Path

import yaml

from grasame_dgl.graph_to_text.run import GraphToTextManifest
from grasame_dgl.graph_to_text.settings import GraphToTextSettings
from grasame_dgl.storage.manifest import Progress

_WEBNLG_LICENSE = "cc-by-nc-sa-4.0"
_WEBNLG_NOTICE = "It was trained on WebNLG (Gardent et al. 2017), which is for non-commercial use."


def build_model_card(
    manifest: GraphToTextManifest, settings: GraphToTextSettings, progress: Progress, note: str = ""
) -> str:
    """Return the text of a finished run's `README.md`, with `note` under its limitations."""
    is_local = Path(manifest.base_model).is_absolute()
    base_model = Path(manifest.base_model).name if is_local else manifest.base_model
    uses_webnlg = any("webnlg" in name.lower().replace("_", "") for name in manifest.datasets)
    metadata = {
        "library_name": "grasame-dgl",
        "language": "en",
        "tags": ["graph-to-text", "data-to-text"],
        **({} if is_local else {"base_model": base_model}),
        **({"license": _WEBNLG_LICENSE} if uses_webnlg else {}),
    }
    return f"""---
{yaml.safe_dump(metadata, sort_keys=False)}---

# A graph-to-text model based on {base_model}

```sh
grasame-dgl generate --run RUN_DIRECTORY_OR_HUB_ID --triple "Madrid | country | Spain"
```

- GNN: {settings.gnn}. T5: {settings.tuning}. {manifest.trainable_parameters:,} trained parameters.
- Data: {", ".join(f"`{name}`" for name in manifest.datasets)}, {manifest.graphs:,} graphs.
- Dev BLEU (`webnlg2020`): {progress.best_score:.2f}, at epoch {progress.best_epoch}.
- {progress.training_seconds / 60:.1f} minutes on {manifest.hardware}, with seed {settings.seed}.

`config.yaml` lists every setting: `grasame-dgl train config.yaml --data DATA` reproduces the run.

## Limitations

The model generates English, and can omit or misstate a fact. By default `generate` returns only
sentences that a fact checker accepts. Graphs of more than {manifest.max_triples} triples are split.
{note}{_WEBNLG_NOTICE if uses_webnlg else ""}
"""

"""Knowledge graphs in pretrained language models.

Public names are imported on first access, so that importing the package does not load torch.
"""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from grasame_dgl.data.example import Example
    from grasame_dgl.data.selection import Selection
    from grasame_dgl.data.sources import open_corpus
    from grasame_dgl.errors import GrasameError
    from grasame_dgl.fact_checking.verifier import Verifier
    from grasame_dgl.graph_to_text.evaluation import evaluate
    from grasame_dgl.graph_to_text.job import train
    from grasame_dgl.graph_to_text.pipeline import GraphToText
    from grasame_dgl.sharing import push_to_hub

__version__ = "0.4.0"
__all__ = [
    "Example",
    "GraphToText",
    "GrasameError",
    "Selection",
    "Verifier",
    "evaluate",
    "open_corpus",
    "push_to_hub",
    "train",
]

# In a source checkout, `cli`, `viz` and `benchmarks` are siblings of this directory. Extending
# `__path__` makes them importable as subpackages, as they are in an installation.
_REPOSITORY_ROOT = Path(__file__).parent.parent
if (_REPOSITORY_ROOT / "setup.py").exists() and (_REPOSITORY_ROOT / "cli").is_dir():
    __path__.append(str(_REPOSITORY_ROOT))


def make_lazy_getattr(package: str, **module_by_name: str) -> Callable[[str], Any]:
    """Create a module-level `__getattr__` that imports exported names on first access.

    Args:
        package: The name of the exporting package.
        **module_by_name: For each exported name, its module path relative to `package`.
    """

    def get_attribute(name: str) -> Any:
        if name not in module_by_name:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{module_by_name[name]}"), name)

    return get_attribute


__getattr__ = make_lazy_getattr(
    __name__,
    Example="data.example",
    GraphToText="graph_to_text.pipeline",
    GrasameError="errors",
    Selection="data.selection",
    Verifier="fact_checking.verifier",
    evaluate="graph_to_text.evaluation",
    open_corpus="data.sources",
    push_to_hub="sharing",
    train="graph_to_text.job",
)

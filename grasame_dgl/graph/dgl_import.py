"""Import DGL beside a current torch. Every other module takes `dgl` from here.

An installed `dgl` takes precedence over the copy that setup.py bundles with this package.
"""

import importlib.util
import os
import platform
import sys
import types
import warnings
from pathlib import Path

import torch

from grasame_dgl.errors import GrasameError

BUNDLE_DIRECTORY = Path(__file__).parent.with_name("bundled-dgl")


def _find_dgl() -> Path:
    """Return the origin of the `dgl` module, adding the bundle to `sys.path` if there is none."""
    if importlib.util.find_spec("dgl") is None:
        sys.path.append(str(BUNDLE_DIRECTORY))
    spec = importlib.util.find_spec("dgl")
    if spec is None or spec.origin is None:
        raise GrasameError(
            f"No DGL is installed or bundled for {platform.system()} {platform.machine()}. "
            "`pip install` bundles it on Linux (x86-64, aarch64), macOS (arm64) and Windows "
            "(x86-64). On any other platform, build DGL 2.1 or later from source and install it."
        )
    return Path(spec.origin)


def _has_graphbolt_library(dgl_directory: Path) -> bool:
    version = torch.__version__.split("+")[0]
    return any(dgl_directory.glob(f"graphbolt/*graphbolt_pytorch_{version}.*"))


_origin = _find_dgl()
# Without DGLBACKEND, DGL prints to standard output and writes to the home directory.
os.environ["DGLBACKEND"] = "pytorch"
# GraphBolt is unused here, and makes `import dgl` fail on any torch that it was not built for.
if "dgl" not in sys.modules and not _has_graphbolt_library(_origin.parent):
    sys.modules["dgl.graphbolt"] = types.ModuleType("dgl.graphbolt")

try:
    with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
        import dgl
        import dgl.nn
except Exception as error:
    remedy = (
        "The bundled DGL is tested on Linux x86-64 with glibc. Install a DGL built from source."
        if _origin.is_relative_to(BUNDLE_DIRECTORY)
        else "Run `pip uninstall dgl` to use the copy that is bundled with grasame-dgl."
    )
    raise GrasameError(
        f"DGL at '{_origin}' does not import beside torch {torch.__version__} ({error}). {remedy}"
    ) from error

__all__ = ["dgl"]

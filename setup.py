"""Maps `cli`, `viz` and `benchmarks` into the package, and bundles DGL's official wheel.

DGL has no build after Python 3.12, so it cannot be a dependency. Its core library does not link
to Python, and its cp312 wheel runs on later versions through ctypes once the Cython module is
left out. The project's metadata is in pyproject.toml.
"""

import platform
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import ClassVar, NamedTuple

from setuptools import Command, find_packages, setup
from setuptools.command.build import build

MAPPED_PACKAGES = ("cli", "viz", "benchmarks")
DATA_DIRECTORIES = (
    "checker_model",
    "default_model",
    "demo",
    "domains",
    "example",
    "graphs",
    "presets",
    "suites",
    "templates",
    "webnlg_model",
)

BUNDLE_DIRECTORY = Path("grasame_dgl", "bundled-dgl")
NATIVE_SUFFIXES = (".so", ".dylib", ".dll", ".pyd")
CORE_LIBRARIES = ("libdgl.so", "libdgl.dylib", "dgl.dll")


class DglWheel(NamedTuple):
    version: str
    platform_tag: str
    sha256: str


DGL_WHEELS = {
    ("linux", "x86_64"): DglWheel(
        "2.1.0",
        "manylinux1_x86_64",
        "af9b5974d667d11b9b2dc153981241c248a314c1a54880d4a2af12a00470b78d",
    ),
    ("linux", "aarch64"): DglWheel(
        "2.1.0",
        "manylinux2014_aarch64",
        "0f8605418e71191f7a4b43a5a6597e655512c7a48171ac042993d77c676f3092",
    ),
    ("darwin", "arm64"): DglWheel(
        "2.2.0",
        "macosx_12_0_arm64",
        "b05d98c1dc8c8cd30de5aaffbca4905dd6426ba3bb17c967cc99317d0c2d5685",
    ),
    ("win32", "AMD64"): DglWheel(
        "2.2.1",
        "win_amd64",
        "2d3d0a6143688a4e89a9eff348411e778d880feec23d6bd6ac727bc257f95435",
    ),
}
# On any other platform nothing is bundled, and graph/dgl_import.py reports the missing DGL.
DGL_WHEEL = DGL_WHEELS.get((sys.platform, platform.machine()))


def download_wheel(wheel: DglWheel, directory: Path) -> Path:
    """Download `wheel` into `directory` from pip's configured index, and verify its hash."""
    requirements = directory / "requirements.txt"
    requirements.write_text(f"dgl=={wheel.version} --hash=sha256:{wheel.sha256}\n")
    command = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
    target = ["--python-version=3.12", f"--platform={wheel.platform_tag}"]
    subprocess.run([*command, *target, "-r", requirements, "--dest", directory], check=True)
    return next(directory.glob("*.whl"))


def is_bundled(member: str) -> bool:
    """Exclude the native modules that link to Python 3.12 or to torch 2.0 to 2.3."""
    path = Path(member)
    return path.suffix not in NATIVE_SUFFIXES or path.name in CORE_LIBRARIES


class BundleDgl(Command):
    """Unpack DGL into the built package, or into the checkout for an editable install."""

    editable_mode = False

    def initialize_options(self) -> None:
        self.build_lib = None

    def finalize_options(self) -> None:
        self.set_undefined_options("build_py", ("build_lib", "build_lib"))

    def run(self) -> None:
        target = Path("." if self.editable_mode else self.build_lib, BUNDLE_DIRECTORY)
        with (
            tempfile.TemporaryDirectory() as directory,
            zipfile.ZipFile(download_wheel(DGL_WHEEL, Path(directory))) as archive,
        ):
            shutil.rmtree(target, ignore_errors=True)
            archive.extractall(target, filter(is_bundled, archive.namelist()))
        shutil.copyfile("licenses/DGL.txt", target / "LICENSE.txt")


class Build(build):
    sub_commands: ClassVar = [*build.sub_commands, ("bundle_dgl", lambda _: bool(DGL_WHEEL))]


setup(
    packages=[
        *find_packages(include=["grasame_dgl*"]),
        *(
            f"grasame_dgl.{name}"
            for name in find_packages(include=[f"{top}*" for top in MAPPED_PACKAGES])
        ),
    ],
    package_dir={"grasame_dgl": "grasame_dgl"}
    | {f"grasame_dgl.{top}": top for top in MAPPED_PACKAGES},
    package_data={
        "": ["py.typed", "*.json", "*.yaml", *(f"{name}/**/*" for name in DATA_DIRECTORIES)]
    },
    include_package_data=False,
    cmdclass={"build": Build, "bundle_dgl": BundleDgl},
    options={"bdist_wheel": {"plat_name": DGL_WHEEL.platform_tag}} if DGL_WHEEL else {},
)

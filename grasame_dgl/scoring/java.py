"""Runs the Java programs distributed with pycocoevalcap: Stanford's tokenizer and METEOR 1.5.

pycocoevalcap's wrappers are not used, because they write into site-packages, print, and hang or
lose lines on unusual input.
"""

import importlib.util
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from grasame_dgl.errors import summarize_error

_JVM_VARIABLES = ("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS")
"""Not inherited: a collector or heap size from these conflicts with `_JVM_OPTIONS`."""
_JVM_OPTIONS = (
    "-Xmx2G",
    "-XX:+UseSerialGC",
    # METEOR reads and writes in the locale's encoding and number format.
    "-Dfile.encoding=UTF-8",
    "-Duser.language=en",
    "-Duser.country=US",
)


class MetricUnavailableError(Exception):
    """A metric cannot be computed on this machine. The message is the reason."""


def run_java(jar: str, arguments: Sequence[str], lines: Sequence[str]) -> list[str]:
    """Run a line-oriented Java program.

    Args:
        jar: Path of the JAR file, relative to the pycocoevalcap package.
        arguments: The main class and its arguments.
        lines: Input lines. Whitespace within each is collapsed.

    Returns:
        One output line for each input line.

    Raises:
        MetricUnavailableError: Java or pycocoevalcap is not installed, or the program fails.
    """
    if shutil.which("java") is None:
        raise MetricUnavailableError("it requires Java: install a runtime, such as default-jre")
    spec = importlib.util.find_spec("pycocoevalcap")
    if spec is None or not spec.submodule_search_locations:
        raise MetricUnavailableError("it requires pycocoevalcap: pip install pycocoevalcap")
    jar_path = Path(next(iter(spec.submodule_search_locations)), jar)
    process = subprocess.run(
        ["java", *_JVM_OPTIONS, "-cp", str(jar_path), *arguments],
        input="".join(" ".join(line.split()) + " \n" for line in lines),
        env={name: value for name, value in os.environ.items() if name not in _JVM_VARIABLES},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    output_lines = process.stdout.split("\n")[:-1]
    if process.returncode or len(output_lines) != len(lines):
        raise MetricUnavailableError(f"Java failed: {summarize_error(process.stderr)}")
    return output_lines

"""Terminal output: log messages, progress bars and tables."""

import io
import logging
import os
import sys
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, NoReturn

from grasame_dgl.observer import Observer, logger

if TYPE_CHECKING:
    from tqdm import tqdm

_LOG_INTERVAL_SECONDS = 30
_LOG_LINE_FORMAT = "{desc}: {n_fmt}/{total_fmt}, {rate_fmt}, {remaining} left{postfix}"


class _TqdmHandler(logging.Handler):
    """Writes to standard error without corrupting an active progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(prefix + record.getMessage(), file=sys.stderr)


def configure_logging(quiet: bool) -> None:
    """Send the library's log to standard error. With `quiet`, omit messages below WARNING."""
    seen_warnings: set[str] = set()

    def is_first_occurrence(record: logging.LogRecord) -> bool:
        # A file that is validated and then read again would log each warning twice.
        if record.levelno < logging.WARNING:
            return True
        is_duplicate = record.getMessage() in seen_warnings
        seen_warnings.add(record.getMessage())
        return not is_duplicate

    # matplotlib's warnings about its font cache and config directory require no action.
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    handler = _TqdmHandler()
    handler.addFilter(is_first_occurrence)
    logger.handlers, logger.propagate = [handler], False
    main_process_level = logging.WARNING if quiet else logging.INFO
    logger.setLevel(main_process_level if is_main_process() else logging.ERROR)


def is_main_process() -> bool:
    """Return whether this is rank 0 under torchrun, or the only process."""
    return os.environ.get("RANK", "0") == "0"


class ProgressBar(Observer):
    """Shows a progress bar on a TTY; otherwise logs one line every 30 seconds."""

    def __init__(self) -> None:
        self._bar: tqdm[NoReturn] | None = None
        self._last_log_time = 0.0

    def begin(self, activity: str, total: int | None, unit: str, done: int = 0) -> None:
        from tqdm import tqdm

        if logger.isEnabledFor(logging.INFO):
            is_tty = sys.stderr.isatty()
            self._last_log_time = time.monotonic()
            self._bar = tqdm(
                desc=activity,
                total=total,
                initial=done,
                unit=unit,
                unit_scale=unit == "B",
                smoothing=0.05,
                leave=False,
                dynamic_ncols=is_tty,
                file=sys.stderr if is_tty else io.StringIO(),
                bar_format=None if is_tty else _LOG_LINE_FORMAT,
            )

    def advance(self, units: int, status: str = "") -> None:
        if self._bar is None:
            return
        self._bar.set_postfix_str(status, refresh=False)
        self._bar.update(units)
        now = time.monotonic()
        if not sys.stderr.isatty() and now - self._last_log_time > _LOG_INTERVAL_SECONDS:
            self._last_log_time = now
            logger.info("%s", self._bar)

    def end(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar = None


def format_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Return a plain-text table with the first column left-aligned and the others right-aligned."""
    from tabulate import tabulate

    alignment = ["left", *["right"] * (len(header) - 1)]
    return tabulate(rows, header, disable_numparse=True, colalign=alignment if rows else None)

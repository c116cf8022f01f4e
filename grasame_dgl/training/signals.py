"""Defers SIGINT and SIGTERM until the current step has been completed and saved."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from grasame_dgl.errors import GrasameError


class TrainingInterruptedError(GrasameError):
    """A signal stopped training. A checkpoint exists, and `exit_code` is 128 + the signal."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.exit_code = 128 + signal_number

    def __str__(self) -> str:
        name = signal.Signals(self.args[0]).name
        return f"Stopped by {name}. The run is saved; repeat the command with --resume to continue."


class DeferredSignalHandler:
    """Records a termination signal for the trainer to act on.

    Attributes:
        signal_number: The last signal received, or 0.
    """

    def __init__(self) -> None:
        self.signal_number = 0
        self._raises_immediately = False

    @contextmanager
    def defer_signals(self) -> Iterator[None]:
        """Install the handler. Does nothing outside the main thread, where Python forbids it."""
        is_main_thread = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if is_main_thread else ()
        previous_handlers = {
            number: signal.signal(number, self._handle_signal) for number in numbers
        }
        try:
            yield
        finally:
            for number, handler in previous_handlers.items():
                signal.signal(number, handler)

    @contextmanager
    def allow_interruption(self) -> Iterator[None]:
        """Raise `TrainingInterruptedError` on a pending or new signal. Save a checkpoint first."""
        self._raises_immediately = True
        try:
            if self.signal_number:
                raise TrainingInterruptedError(self.signal_number)
            yield
        finally:
            self._raises_immediately = False

    def _handle_signal(self, signal_number: int, _frame: FrameType | None) -> None:
        self.signal_number = signal_number
        if self._raises_immediately:
            raise TrainingInterruptedError(signal_number)

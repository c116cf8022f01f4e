"""The library's logger and progress callbacks. The library itself prints nothing."""

import logging

logger = logging.getLogger("grasame_dgl")


class Observer:
    """Receives progress events. Each method does nothing unless a subclass overrides it."""

    def begin(self, activity: str, total: int | None, unit: str, done: int = 0) -> None:
        """Report the start of an activity.

        Args:
            activity: Display name of the activity.
            total: Number of units in the activity, or None if unknown.
            unit: Name of the unit, such as "graph".
            done: Number of units already completed, when resuming.
        """

    def advance(self, units: int, status: str = "") -> None:
        """Report progress of the current activity.

        Args:
            units: Number of units completed since the previous event.
            status: Short text to display beside the progress.
        """

    def end(self) -> None:
        """Report the end of the current activity."""


NULL_OBSERVER = Observer()

"""The training engine, which is independent of any model or task."""

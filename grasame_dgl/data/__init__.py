"""Reads files, datasets and Python objects into `Example`s. Nothing here imports torch."""

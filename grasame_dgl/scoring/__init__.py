"""Evaluation protocols, metrics and significance tests. Nothing here imports torch."""

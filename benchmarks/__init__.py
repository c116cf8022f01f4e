"""Suites that reproduce the paper's tables, human evaluation, and speed benchmarks."""

"""Queries on a finished `embed` run: link prediction, nearest neighbors and exports."""

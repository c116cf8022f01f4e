"""Interprets rows of cells as graphs, independently of the file format."""

"""Checks of whether a text states the triples of a graph."""

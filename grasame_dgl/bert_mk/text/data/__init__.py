"""Annotated documents and their file formats. Nothing here imports torch."""

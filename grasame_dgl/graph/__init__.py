"""Conversion of triples to tokens and typed edges, and packing of token graphs into batches."""

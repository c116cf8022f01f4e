"""Knowledge graph embedding: from triples to entity vectors."""

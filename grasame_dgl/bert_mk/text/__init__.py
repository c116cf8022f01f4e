"""Entity typing and relation extraction with BERT and fused entity vectors."""

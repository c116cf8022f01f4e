"""From text to hidden states: entity linking, tokenization, BERT and fusion."""

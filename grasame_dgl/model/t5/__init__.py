"""Code that depends on the internal structure of the T5 classes of transformers."""

"""The model-written open-domain corpus, and the generator that multiplies it."""

"""Text generation: beam search, and selection among its hypotheses."""

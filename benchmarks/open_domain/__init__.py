"""The open-domain benchmark: its graphs, its measurements, and the built-in model's data recipe."""

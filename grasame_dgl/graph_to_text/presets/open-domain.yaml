# The recipe of the built-in model, for a large mixture of datasets.
linearization: identifiers
epochs: 1
max_source_tokens: 256
max_target_tokens: 192

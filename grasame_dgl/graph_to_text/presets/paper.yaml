# GraSAME-SAGE as Yuan and Färber (2024) describe it: a frozen T5-large, 151M trained parameters.
model: google-t5/t5-large
tuning: frozen
gnn: sage
guide: q
reconstruction_weight: 0.08

# Table 8.
gnn_lr: 5.0e-5
batch_size: 10  # guess: the total over four GPUs
max_source_tokens: 187
max_target_tokens: 120
beams: 3
seed: 123
weight_decay: 0.0  # Adam

# The paper does not specify these.
depth: 3  # guess: reproduces the published parameter counts
start: zero  # guess
epochs: 50  # guess: it trains "until the training process converges"
patience: 3  # guess
schedule: constant  # guess
warmup: 0.0  # guess
adam_beta2: 0.999  # guess: Adam's default
clip: 1.0  # guess
dropout: 0.1  # guess: T5's default
faithful: false  # guess: it mentions only plain beam search

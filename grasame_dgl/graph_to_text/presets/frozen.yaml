# The paper's frozen variant on T5-small, with a learning rate for runs of a few epochs.
tuning: frozen
gnn_lr: 1.0e-3

# GraSAME with LoRA on T5-large, for one GPU. Its score and training time have not been measured.
model: google-t5/t5-large
epochs: 5
batch_size: 107
dropout: 0.1
gnn_lr: 1.0e-4
lora_lr: 1.5e-3
lora_optimiser: adamw
tokens_per_pass: 4096

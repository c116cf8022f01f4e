# GraSAME with LoRA on T5-small. Every value is the default; see docs/training.md.
model: google-t5/t5-small
tuning: lora
gnn: sage

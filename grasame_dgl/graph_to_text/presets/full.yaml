# Baseline: every weight of T5 is fine-tuned, without the graph.
tuning: full
gnn: none

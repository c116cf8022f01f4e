# Baseline: LoRA alone, without the graph.
gnn: none

"""The graph-to-text task: training, inference and evaluation of GraSAME models."""

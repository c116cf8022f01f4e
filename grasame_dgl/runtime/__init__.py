"""Devices, precision, matrix kernels, CUDA graphs, process groups and pretrained checkpoints."""

"""The on-disk format of runs: manifests, settings, tensors and their migrations."""
